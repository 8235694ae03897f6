#pragma once

#include <map>
#include <set>

#include "engine/policy/holds.h"

namespace slicepack::engine {

// A waiter that is marked `expedite` swaps places with the first of its namespace and priority. The
// other keeps the later place after the first has started, or a namespace could send any number of
// gangs through its oldest place, ahead of everyone else.
class Expediter {
 public:
  Expediter(Queue& queue, Holds& holds) : queue_(queue), holds_(holds) {}

  // Taking the mark off a waiter undoes its swap.
  void review(const GangGroup& group);
  void forget(GroupId group);
  // Once every waiter is in its place.
  void swap_places();

 private:
  void swap(const GangGroup& one, const GangGroup& other);
  [[nodiscard]] bool waits(GroupId group) const;

  Queue& queue_;
  Holds& holds_;
  std::set<GroupId> asking_;
  std::map<GroupId, GroupId> partners_;  // Its own id, for one that was first already.
};

}  // namespace slicepack::engine
