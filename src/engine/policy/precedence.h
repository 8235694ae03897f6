#pragma once

#include <compare>
#include <cstdint>
#include <tuple>

#include "engine/gangs/gang.h"

// Who goes before whom. No other file compares priorities.
namespace slicepack::engine {

// All that counts when one wants another's room.
struct Contender {
  int32_t priority = 0;
};

inline Contender contender(const PodRecord& record) { return {record.pod.priority}; }
// A group takes room by force only as far as its weakest member could. It keeps its room, and its
// place in the queue, by its strongest.
inline Contender weakest(const GangGroup& group) { return {group.summary.least_priority}; }
inline Contender strongest(const GangGroup& group) { return {group.summary.top_priority}; }

inline bool may_displace(Contender taker, Contender holder) {
  return taker.priority > holder.priority;
}

// The order of the queue: started groups, then by priority, then by age. Less is earlier.
struct QueueKey {
  bool started = false;
  Contender contender;
  Time created;
  GroupId group{};

  static QueueKey of(const GangGroup& of) {
    return {of.summary.started, strongest(of), of.summary.created, of.id};
  }

  std::strong_ordering operator<=>(const QueueKey& other) const {
    return std::tie(other.started, other.contender.priority, created, group) <=>
           std::tie(started, contender.priority, other.created, other.group);
  }
  bool operator==(const QueueKey& other) const { return (*this <=> other) == 0; }
};

}  // namespace slicepack::engine
