#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "engine/core/changed_hosts.h"
#include "engine/core/changed_pods.h"
#include "engine/handoff/modules.h"
#include "engine/handoff/nominator.h"

namespace slicepack::engine {

// Single pods that we have rejected. kube-scheduler does not see reservations end, so it would not
// try them again by itself.
class Sleepers {
 public:
  Sleepers(const HandoffModules& modules, Nominator& nominator)
      : modules_(modules), nominator_(nominator) {}

  void add(const PodRecord& record);
  void remove(PodId pod);
  [[nodiscard]] bool contains(PodId pod) const { return keys_.contains(pod); }
  [[nodiscard]] size_t size() const { return keys_.size(); }
  // Smaller goes first: the higher priority, then the older pod. The order is the same in every
  // process.
  using Place = std::tuple<int64_t, Time, std::string_view, PodId>;
  static Place place_of(const PodRecord& record) {
    return {-int64_t{record.pod.priority}, record.pod.created, record.pod.ref.name, record.id};
  }
  // Pods of one kind have room on the same hosts.
  static std::string kind_of(const PodRecord& record);
  [[nodiscard]] std::set<PodId> of_kind(const std::string& kind) const;

  void on(const RoomFreed& event) {
    if (!by_need_.empty()) freed_.add(event.host);
  }
  void on(const NeighbourChanged& event) {
    if (!by_need_.empty()) neighbours_.add(event.pod);
  }
  void on(const LikenessChanged& event);
  void note_any_room_may_be_free() { freed_.all = true; }
  [[nodiscard]] bool has_changes() const {
    return !freed_.empty() || !neighbours_.empty() || is_backlog_due();
  }
  // Wakes the sleepers that now have room. Once a namespace has spent a quantum of steps, its other
  // kinds are put off for a moment.
  void wake();

 private:
  [[nodiscard]] bool is_backlog_due() const {
    return !backlog_.empty() && modules_.now() >= backlog_due_;
  }
  [[nodiscard]] bool has_room(const PodRecord& record, const ChangedHosts& freed) const;

  const HandoffModules& modules_;
  Nominator& nominator_;
  std::map<std::string, std::set<PodId>> by_need_;  // The key is empty for invalid pods.
  Table<PodId, std::string> keys_;
  ChangedHosts freed_;
  ChangedPods neighbours_;
  std::deque<std::string> backlog_;  // Kinds that may have room anywhere.
  std::set<std::string> in_backlog_;
  Time backlog_due_;
};

}  // namespace slicepack::engine
