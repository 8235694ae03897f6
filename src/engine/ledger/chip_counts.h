#pragma once

#include <string>
#include <vector>

#include "engine/cache/cache.h"
#include "engine/gangs/gang.h"
#include "engine/ledger/reservations.h"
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
  // For that many pods, wherever the need would take them.
  void add_wish(const Cache& cache, const Need& need, const Resources& requests, int64_t pods = 1);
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
  ChipCounts wanted;  // By members, present or to come, that have no room.

  // What it lacks is taken to be of the accelerator that it has.
  [[nodiscard]] ChipCounts whole() const;
  // The same, but with no more of what it lacks than it has: an annotation can ask for any number.
  [[nodiscard]] ChipCounts backed() const;
};

// Pods that are being evicted do not count.
GroupChips count_chips(const Cache& cache, const Reservations& reservations,
                       const GangGroup& group);

}  // namespace slicepack::engine
