#include "placement/solver/sequence.h"

#include "placement/solver/trail.h"

namespace slicepack::solver {
namespace {

using Choice = Bookmark::Choice;

// Moves `choice` on to the first allowed choice. Returns how many choices it looked at.
int64_t advance(const Board& board, const Scope& scope, Choice& choice) {
  int64_t looks = 0;
  for (; choice.kind < board.kind_count(); choice = {choice.kind + 1, 0}) {
    if (board.kinds[choice.kind].waiting().empty()) continue;
    for (; choice.index < scope[choice.kind].size(); ++choice.index) {
      ++looks;
      if (board.may_come(choice.kind, scope[choice.kind][choice.index])) return looks;
    }
  }
  return looks;
}

// A hash of one move. The sum over a placement's moves does not depend on their order.
uint64_t mark_of(int kind, int site) {
  uint64_t bits = ((static_cast<uint64_t>(kind) << 32U) + site + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  return bits ^ (bits >> 27U);
}

}  // namespace

Found<void> search_in_sequence(Board& board, const Scope& scope, int64_t& steps) {
  // A look at the rules costs more than a look at a site's room.
  constexpr int64_t kStepsPerLook = 4;
  Trail trail(board, scope, steps);
  if (trail->miss) return std::unexpected(*trail->miss);
  std::vector<Choice>& path = trail->path;
  Choice& next = trail->next;
  uint64_t mark = 0;
  const auto place = [&](Choice choice) {
    mark += mark_of(choice.kind, scope[choice.kind][choice.index]);
    board.place(choice.kind, scope[choice.kind][choice.index]);
  };
  for (const auto [kind, index] : path) {
    if (kind >= board.kind_count() || board.kinds[kind].waiting().empty() ||
        index >= scope[kind].size() || !board.may_come(kind, scope[kind][index])) {
      break;
    }
    place({kind, index});
  }
  trail.cut(board.moves.size());

  bool backtracking = trail->steps > 0;
  while (true) {
    const bool full = path.size() == board.member_count();
    if (full && board.holds_up()) return {};
    const int64_t looks = full ? std::ssize(path) : advance(board, scope, next);
    const int64_t cost = kStepsPerLook * (looks + 1);
    if (!(backtracking ? trail.spend(cost) : board.budget->spend(cost))) {
      board.undo_to(0);
      return trail.fail(Miss::kUndecided);
    }
    if (!full && next.kind < board.kind_count()) {
      const int site = scope[next.kind][next.index];
      if (trail->tried.insert(mark + mark_of(next.kind, site)).second) {
        place(next);
        path.push_back(next);
        next = {};
      } else {
        ++next.index;
      }
      continue;
    }
    if (path.empty()) {
      if (trail.start_over()) continue;
      return trail.fail(Miss::kNoFit);
    }
    backtracking = true;
    mark -= mark_of(board.moves.back().kind, board.moves.back().site);
    board.undo_to(board.moves.size() - 1);
    next = {path.back().kind, path.back().index + 1};
    path.pop_back();
  }
}

void fill_in_sequence(Board& board, const Scope& scope) {
  while (true) {
    Choice choice;
    if (!board.budget->spend(advance(board, scope, choice)) || choice.kind == board.kind_count())
      return;
    board.place(choice.kind, scope[choice.kind][choice.index]);
  }
}

}  // namespace slicepack::solver
