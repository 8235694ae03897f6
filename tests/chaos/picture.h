#pragma once

#include <fmt/format.h>

#include <functional>
#include <stdexcept>
#include <vector>

#include "chaos/world.h"

// The checker's arithmetic. It works from the scenario's own numbers, and uses nothing of the
// engine, the classifier or the planner.
namespace slicepack::chaos {

// what() starts with the promise that was broken: "G3: ...".
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Args>
void require(bool holds, std::string_view promise, fmt::format_string<Args...> format,
             Args&&... args) {
  if (holds) return;
  throw Violation(fmt::format("{}: {}", promise, fmt::format(format, std::forward<Args>(args)...)));
}

// A pod, and where someone takes it to be.
struct Placed {
  PodPtr pod;
  int site = kNone;
  std::string assigned;  // Its assigned-gang, which alone tells a Deployment's gangs apart.
  bool evicted = false;
  bool deleted = false;  // By an eviction that has been answered, which the watch may not show yet.

  static Placed of(const PodPtr& pod);
  [[nodiscard]] const Workload& workload() const { return *pod->workload; }
  [[nodiscard]] const Workload& part() const { return pod->part(); }
  [[nodiscard]] bool uses_room() const { return site != kNone && pod->active(); }
  [[nodiscard]] bool runs() const { return site != kNone && pod->live(); }
  [[nodiscard]] bool waits() const { return site == kNone && pod->live() && !pod->object.gated; }
  [[nodiscard]] bool succeeded() const { return pod->object.phase == PodPhase::kSucceeded; }
  // Whether the pod is neither gated nor invalid, and so counts towards its gang.
  [[nodiscard]] bool is_member() const;
  [[nodiscard]] bool in_gang_of(const Placed& other) const;
  // Whether the pod is in `other`'s gang or set.
  [[nodiscard]] bool in_unit_of(const Placed& other) const;
};

using PodTest = std::function<bool(const Placed&)>;

inline bool anyone(const Placed& /*placed*/) { return true; }
inline bool stays(const Placed& placed) {
  return (placed.pod->live() && !placed.evicted) || placed.pod->stuck();
}

// The cluster as it is, or as an engine has been shown it.
struct Picture {
  const World* world = nullptr;
  Cluster cluster;  // Only its nodes.
  std::map<int, Placed> pods;
  std::map<std::string, DynamicSlice> slices;
  // Room that counts as used, each entry for one pod of that workload on that site.
  std::vector<std::pair<const Workload*, int>> set_aside;

  static Picture of_truth(const World& world);

  // Makes the running members of that gang wait again. `member` must be of another picture.
  void unplace_gang_of(const Placed& member);

  // Null if unknown.
  [[nodiscard]] const Placed* find(int id) const;
  [[nodiscard]] int count(const PodTest& test) const;
  // These two are about the member's gang or set.
  [[nodiscard]] bool has_started(const Placed& member) const;
  [[nodiscard]] int lacks(const Placed& member) const;
  // The Slice whose labels the node has; null if there is none.
  [[nodiscard]] const DynamicSlice* slice_at(int site) const;
  [[nodiscard]] bool is_on_lost_node(const Placed& pod) const;
  // Whether the member's gang or set lacks a pod, or has one on a lost node.
  [[nodiscard]] bool is_stopped(const Placed& member) const;
  // Like is_stopped, but an elastic set is short only below its minimum.
  [[nodiscard]] bool is_short(const Placed& member) const;
  // For a member of an elastic set's first gangs: how many of those gangs have an extra gang in
  // their place.
  [[nodiscard]] int gangs_stood_in_for(const Placed& member) const;
  // Whether the member's elastic set has its minimum without the member's gang.
  [[nodiscard]] bool is_spare(const Placed& member) const;
  // Whether the member is a head whose workers have all succeeded, so that its set has no chips.
  [[nodiscard]] bool has_outlived_workers(const Placed& member) const;
  // When the member's gang or set began to wait, at the latest: the creation of its oldest live
  // pod. For a Deployment, the newest pod counts, as only the engine knows which pods are in one
  // gang.
  [[nodiscard]] Time waits_since(const Placed& member) const;

  // By site, with only the pods that `present` accepts.
  [[nodiscard]] std::vector<Amount> room(const PodTest& present) const;
  // How many more of the workload's pods the site takes.
  [[nodiscard]] int seats(const Workload& workload, int site,
                          const std::vector<Amount>& room) const;
  // The whole slices that a new gang of the workload could have, with room for that many members.
  [[nodiscard]] std::vector<int> open_slices(const Workload& workload, int members,
                                             const PodTest& present) const;
  // How many of the pods that the member's gang or set needs are done, or pass the test. A gang
  // that has only succeeded pods left is done: nobody can tell that more were to come.
  [[nodiscard]] int arrived(const Placed& member, const PodTest& test) const;
  // Whether the unbound part of the member's gang or set has room, all at once.
  [[nodiscard]] bool has_room_for_unit(const Placed& member, const PodTest& present) const;
  // G1 and G3, for a pod that has just been placed.
  void check_neighbours(const Placed& placed) const;
};

}  // namespace slicepack::chaos
