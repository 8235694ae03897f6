#include "engine/handoff/overtaker.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace slicepack::engine {
namespace {

constexpr Duration kLongestWait = std::chrono::seconds(1);
constexpr Duration kPauseAfterRefusal = std::chrono::seconds(10);

}  // namespace

// A pod that a filter reply has allowed somewhere is about to get its bind call.
bool Overtaker::may_overtake(const PodRecord& record) const {
  return modules_.direct.could_take(record) && record.pending->confirmed &&
         !permits_.allows_any(record.id);
}

void Overtaker::review(const PodRecord& record) {
  if (!may_overtake(record) || sleepers_.contains(record.id)) return forget(record.id);
  if (!waiting_since_.contains(record.id)) waiting_since_[record.id] = modules_.now();
  if (modules_.context.agenda.due(record.id, waiting_since_.get(record.id) + kLongestWait)) {
    overdue_.push_back(record.id);
  }
}

void Overtaker::restart(PodId pod) {
  if (Time* since = waiting_since_.find(pod)) *since = std::max(*since, modules_.now());
}

void Overtaker::note_refusal(PodId pod) {
  waiting_since_[pod] = modules_.now() + kPauseAfterRefusal;
}

void Overtaker::bind_overdue() {
  std::set<Sleepers::Place> line;
  const auto add = [&](PodId id) {
    if (const PodRecord* pod = modules_.cache.find(id)) line.insert(Sleepers::place_of(*pod));
  };
  std::ranges::for_each(std::exchange(overdue_, {}), add);
  std::map<std::string, bool> has_room;  // By kind.
  while (!line.empty()) {
    const PodRecord& record =
        *modules_.cache.find(std::get<PodId>(line.extract(line.begin()).value()));
    forget(record.id);
    if (!may_overtake(record)) continue;
    const auto [kind, is_first] = has_room.try_emplace(Sleepers::kind_of(record), true);
    kind->second = kind->second && modules_.direct.bind(record) != nullptr;
    if (!kind->second) {
      sleepers_.add(record);
    } else if (is_first) {
      // Only one sleeper of each kind is ever woken, so the others are tried along with it.
      std::ranges::for_each(sleepers_.of_kind(kind->first), add);
    }
  }
}

}  // namespace slicepack::engine
