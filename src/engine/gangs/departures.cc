#include "engine/gangs/departures.h"

#include <algorithm>
#include <utility>

namespace slicepack::engine {
namespace {

// A gang or set is removed in about this many batches, whatever its size.
constexpr size_t kBatches = 32;
constexpr Duration kLongestDelay = std::chrono::milliseconds(50);

// The last member is never held back, as its departure frees the room.
size_t batch_size(const GangGroup& group) {
  size_t whole = 0;
  size_t live = 0;
  for (const Gang* gang : group.gangs) {
    whole = std::max(whole, static_cast<size_t>(gang->summary.spec.size) * group.summary.size);
    live += gang->members.size();
  }
  return std::min(whole / kBatches, live);
}

}  // namespace

bool Departures::may_hold(const PodRecord* record) const {
  const Gang* gang = record != nullptr && !record->pending ? gangs_.gang_of(*record) : nullptr;
  if (gang == nullptr || (!held_.empty() && gang->group->id != group_)) return false;
  return held_.size() + 1 < batch_size(*gang->group);
}

void Departures::hold(const PodRecord& record, Change change) {
  if (held_.empty()) due_at_ = context_.now() + kLongestDelay;
  group_ = gangs_.gang_of(record)->group->id;
  held_.push_back(std::move(change));
}

bool Departures::is_due() {
  return !held_.empty() && context_.agenda.due(SettleDue::kDepartures, due_at_);
}

std::vector<Departures::Change> Departures::take() { return std::exchange(held_, {}); }

}  // namespace slicepack::engine
