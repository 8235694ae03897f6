#include "placement/solver/trail.h"

#include <utility>

#include "model/digest.h"

namespace slicepack::solver {
namespace {

uint64_t digest_of(const Board& board, const Scope& scope) {
  Digest digest;
  const auto add_all = [&digest](const Resources& resources) {
    resources.for_each(
        [&digest](std::string_view name, int64_t amount) { digest.add(name.size()).add(amount); });
  };
  digest.add(board.rules_edition).add(board.ordered() ? 1 : 0);
  for (int kind = 0; kind < board.kind_count(); ++kind) {
    add_all(board.kinds[kind].request());
    digest.add(board.kinds[kind].count()).add(scope[kind].size());
    for (const int site : scope[kind]) {
      digest.add(board.sites[site].host->id);
      add_all(board.sites[site].free);
      for (const Board::Tier& tier : board.tiers)
        digest.add(tier.domain[site]).add(std::to_underlying(tier.strategy));
    }
  }
  return digest.value();
}

}  // namespace

Trail::Trail(const Board& board, const Scope& scope, int64_t& steps)
    : effort_(board.budget->effort),
      steps_(steps),
      mark_(effort_ != nullptr ? effort_->next_bookmark() : nullptr) {
  if (mark_ == nullptr) {
    mark_ = &unkept_;
    return;
  }
  // Steps spent on an earlier problem count too, so a fleet that keeps changing still gets an
  // answer.
  steps_ -= mark_->steps;
  const uint64_t problem = digest_of(board, scope);
  if (std::exchange(mark_->problem, problem) == problem) return;
  mark_->has_gaps = !mark_->miss && mark_->steps > 0;
  mark_->miss.reset();
  mark_->tried.clear();
}

void Trail::cut(size_t depth) {
  if (depth == mark_->path.size()) return;
  mark_->path.resize(depth);
  mark_->next = {};
  mark_->has_gaps = true;
}

bool Trail::start_over() {
  mark_->next = {};
  mark_->tried.clear();
  return std::exchange(mark_->has_gaps, false);
}

std::unexpected<Miss> Trail::fail(Miss miss) {
  *mark_ = {.problem = mark_->problem, .steps = mark_->steps, .miss = miss};
  return std::unexpected(miss);
}

}  // namespace slicepack::solver
