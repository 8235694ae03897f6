#include "engine/handoff/overtaker.h"

#include <algorithm>
#include <set>
#include <utility>

namespace slicepack::engine {
namespace {

constexpr Duration kLongestWait = std::chrono::seconds(1);
constexpr Duration kPauseAfterRefusal = std::chrono::seconds(10);

}  // namespace

// A pod that a filter reply has allowed somewhere is about to get its bind call.
bool Overtaker::may_overtake(const PodRecord& record) const {
  return rooms_.direct.could_take(record) && record.pending->confirmed && !permits_.allows_any(record.id);
}

void Overtaker::review(const PodRecord& record) {
  if (!may_overtake(record) || sleepers_.contains(record.id)) return forget(record.id);
  if (!waiting_since_.contains(record.id)) waiting_since_[record.id] = rooms_.now();
  if (rooms_.context.agenda.due(record.id, waiting_since_.get(record.id) + kLongestWait)) {
    overdue_.push_back(record.id);
  }
}

void Overtaker::restart(PodId pod) {
  if (Time* since = waiting_since_.find(pod)) *since = std::max(*since, rooms_.now());
}

void Overtaker::note_refusal(PodId pod) {
  waiting_since_[pod] = rooms_.now() + kPauseAfterRefusal;
}

void Overtaker::bind_overdue() {
  // Only one of the sleepers that are alike is ever woken, so the others come along with it.
  std::set<std::pair<int64_t, PodId>> line;
  std::set<std::string> kinds;
  const auto add = [&](PodId id) { line.emplace(-int64_t{rooms_.cache.find(id)->pod.priority}, id); };
  for (const PodId id : std::exchange(overdue_, {})) {
    const PodRecord* record = rooms_.cache.find(id);
    if (record == nullptr) continue;
    add(id);
    const auto [kind, is_new] = kinds.insert(Sleepers::kind_of(*record));
    if (is_new) std::ranges::for_each(sleepers_.of_kind(*kind), add);
  }
  std::set<std::string> without_room;
  for (const auto& [minus_priority, id] : line) {
    const PodRecord& record = *rooms_.cache.find(id);
    forget(id);
    if (!may_overtake(record)) continue;
    std::string kind = Sleepers::kind_of(record);
    if (!without_room.contains(kind) && rooms_.direct.bind(record) != nullptr) continue;
    without_room.insert(std::move(kind));
    sleepers_.add(record);
  }
}

}  // namespace slicepack::engine
