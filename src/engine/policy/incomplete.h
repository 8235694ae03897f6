#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "engine/policy/queue.h"
#include "engine/policy/rooms.h"

namespace slicepack::engine {

// Started groups that lack pods, and keep room for them. After incompleteTimeout, any waiter may
// evict one for that room.
class Incomplete {
 public:
  Incomplete(const PolicyRooms& rooms, Queue& queue) : rooms_(rooms), queue_(queue) {}

  void review(const GangGroup& group);
  void forget(GroupId group);
  void note_eviction(const GangGroup& group);

  [[nodiscard]] bool is_overdue(GroupId group) const { return overdue_.contains(group); }
  [[nodiscard]] bool any_overdue() const { return !overdue_.empty(); }
  // The workload's new pods would only take the room back, and lack the same pods again. So while
  // they are incomplete they first rest for one timeout, and then for a day take only free room.
  [[nodiscard]] bool must_rest(const GangGroup& group) const;
  [[nodiscard]] bool is_distrusted(const GangGroup& group) const;

  // One that keeps empty room which the request could use.
  [[nodiscard]] std::optional<why::PodInTheWay> in_the_way(const GangGroup& waiter,
                                                           const Request& request) const;
  // The earliest time since which one has been in any waiter's way.
  [[nodiscard]] std::optional<Time> oldest() const;

 private:
  [[nodiscard]] bool keeps_room_from(GroupId group, const Request& request) const;
  [[nodiscard]] std::optional<Time> evicted_at(const GangGroup& group) const;

  const PolicyRooms& rooms_;
  Queue& queue_;
  Table<GroupId, Time> since_;
  std::set<GroupId> named_;  // To waiters.
  std::set<GroupId> overdue_;
  std::map<std::string, Time> evicted_;  // By lineage.
};

}  // namespace slicepack::engine
