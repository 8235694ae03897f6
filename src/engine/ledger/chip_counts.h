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
  // Values of the nodes' accelerator label: one for room that is in use or kept, and each
  // acceptable value for room that is wanted. Empty if the nodes have no such label, or the value
  // is unknown.
  std::vector<std::string> accelerators;
  int64_t chips = 0;

  // The name to show to users.
  [[nodiscard]] const std::string& name() const {
    return accelerators.empty() ? resource : accelerators.front();
  }
  bool operator==(const ChipCount&) const = default;
};

class ChipCounts {
 public:
  void add(ChipCount count);
  // Adds one pod's requests on `host`, which may be null.
  void add_room(const Cache& cache, const Host* host, const Resources& requests);
  // Adds the part of `room` whose hosts still exist. A slice counts whole, however few of its hosts
  // have a member.
  void add_room(const Cache& cache, Room room);
  // Adds `pods` pods without room, under each accelerator that `need` accepts.
  void add_wish(const Cache& cache, const Need& need, const Resources& requests, int64_t pods = 1);
  // Adds a request's members. A gang that names its topology counts as the whole slice.
  void add_wishes(const Cache& cache, const Request& request);
  // Adds the gang's unbound and missing pods.
  void add_wishes(const Cache& cache, const Gang& gang);

  [[nodiscard]] const std::vector<ChipCount>& all() const { return counts_; }
  [[nodiscard]] bool empty() const { return counts_.empty(); }
  // Each count is added under its resource, and under each of its accelerators.
  void tally(Chips& into, int sign = 1) const;
  // What tally() would add under `name`.
  [[nodiscard]] int64_t of(const std::string& name) const;

  bool operator==(const ChipCounts&) const = default;

 private:
  std::vector<ChipCount> counts_;
};

struct GroupChips {
  ChipCounts used;
  ChipCounts reserved;
  ChipCounts wanted;      // By members, present or to come, that have no room.
  int64_t kept_tpus = 0;  // The part of `wanted` that lies idle in the group's own slices.

  // Used, reserved and wanted chips together. The wanted chips are assumed to be of the accelerator
  // that the group already has.
  [[nodiscard]] ChipCounts whole() const;
  // Like whole(), but counts no more wanted chips than the group has or keeps idle, as an
  // annotation can ask for any number.
  [[nodiscard]] ChipCounts backed() const;
};

// A group is charged for all that it keeps from others, so the idle hosts of its slices count. Pods
// that are being evicted do not.
GroupChips count_chips(const Cache& cache, const Ledger& ledger, const GangGroup& group);

// The node label that names the resource's accelerator; empty if there is none.
std::string_view accelerator_key(std::string_view resource);
// The accelerators that the need lists, or for TPUs those of the slice shapes that it accepts.
// Empty if any will do.
std::vector<std::string> accelerators_for(const Fleet& fleet, const Need& need,
                                          std::string_view resource);

}  // namespace slicepack::engine
