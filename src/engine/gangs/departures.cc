#include "engine/gangs/departures.h"

#include <utility>

namespace slicepack::engine {
namespace {

// A gang goes in about this many batches, whatever its size.
constexpr size_t kBatches = 32;
constexpr Duration kLongestDelay = std::chrono::milliseconds(50);

}  // namespace

bool Departures::may_hold(const PodRecord* record) const {
  const Gang* gang = record != nullptr && !record->pending ? gangs_.gang_of(*record) : nullptr;
  if (gang == nullptr || (!held_.empty() && gang->id != gang_)) return false;
  // The last member never waits, as its going frees the slice.
  const size_t with_this = held_.size() + 1;
  return with_this < static_cast<size_t>(gang->summary.spec.size) / kBatches &&
         with_this < gang->members.size();
}

void Departures::hold(const PodRecord& record, News news) {
  if (held_.empty()) due_at_ = context_.now() + kLongestDelay;
  gang_ = gangs_.gang_of(record)->id;
  held_.push_back(std::move(news));
}

bool Departures::is_due() { return !held_.empty() && context_.agenda.due(SettleDue(), due_at_); }

std::vector<Departures::News> Departures::take() { return std::exchange(held_, {}); }

}  // namespace slicepack::engine
