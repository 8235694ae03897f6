#pragma once

#include <string>
#include <vector>

#include "engine/cache/cache.h"
#include "engine/gangs/gang.h"
#include "engine/ledger/ledger.h"
#include "model/team.h"

// Room, counted in chips.
namespace slicepack::engine {

struct ChipCount {
  std::string resource;
  // The nodes' accelerator label: one for room that is had, and each that would do for room that
  // is wanted. None if the nodes have no such label, or it cannot be told.
  std::vector<std::string> accelerators;
  int64_t chips = 0;

  // What people call it.
  [[nodiscard]] const std::string& name() const {
    return accelerators.empty() ? resource : accelerators.front();
  }
  bool operator==(const ChipCount&) const = default;
};

class ChipCounts {
 public:
  void add(ChipCount count);
  // For one pod's requests on that host, which may be null.
  void add_room(const Cache& cache, const Host* host, const Resources& requests);
  // For all that is left of it: a slice counts whole, however few of its hosts have a member.
  void add_room(const Cache& cache, Room room);
  // For that many pods, wherever the need would take them.
  void add_wish(const Cache& cache, const Need& need, const Resources& requests, int64_t pods = 1);
  // For a request's members. A gang that names its topology counts as the whole slice.
  void add_wishes(const Cache& cache, const Request& request);
  // For the pods that the gang has yet to get room for.
  void add_wishes(const Cache& cache, const Gang& gang);

  [[nodiscard]] const std::vector<ChipCount>& all() const { return counts_; }
  [[nodiscard]] bool empty() const { return counts_.empty(); }
  // Each count is added under its resource, and under each of its accelerators.
  void tally(Chips& into, int sign = 1) const;
  // What that would add under one name.
  [[nodiscard]] int64_t of(const std::string& name) const;

  bool operator==(const ChipCounts&) const = default;

 private:
  std::vector<ChipCount> counts_;
};

struct GroupChips {
  ChipCounts used;
  ChipCounts reserved;
  ChipCounts wanted;      // By members, present or to come, that have no room.
  int64_t kept_tpus = 0;  // Of those wanted: the idle ones that its slices keep from others.

  // What it lacks is taken to be of the accelerator that it has.
  [[nodiscard]] ChipCounts whole() const;
  // The same, but with no more of what it lacks than it has or keeps idle: an annotation can ask
  // for any number.
  [[nodiscard]] ChipCounts backed() const;
};

// A group is charged for all that it keeps from others, so the idle hosts of its slices count. Pods
// that are being evicted do not.
GroupChips count_chips(const Cache& cache, const Ledger& ledger, const GangGroup& group);

// The node label that names the resource's accelerator; empty if there is none.
std::string_view accelerator_key(std::string_view resource);
// Those that the need lists, or for TPUs those of its shapes. None if any may do.
std::vector<std::string> accelerators_for(const Fleet& fleet, const Need& need,
                                          std::string_view resource);

}  // namespace slicepack::engine
