#pragma once

#include <expected>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "placement/effort.h"
#include "placement/fleet.h"
#include "placement/need.h"

// What the planner is asked, and what it answers.
namespace slicepack {

// One member to place: a pod, or a stand-in for one that does not exist yet.
struct Want {
  NeedPtr need;
  std::vector<HostId> refused;  // Sorted: hosts that kube-scheduler has refused this pod.
  bool outside = false;         // A member of a TPU gang that need not sit in the slice.
  FootprintPtr footprint;       // Null for a pod that no rule can see.

  // Footprints need only be alike, so the answer can change with FootprintIndex::edition.
  bool operator==(const Want& other) const {
    return need == other.need && refused == other.refused && outside == other.outside &&
           alike(footprint.get(), other.footprint.get());
  }
};

// One entry of a topology strategy: a node label, and how to pack or spread over its values.
struct Level {
  std::string key;  // As stored; kNodeNameKey for nodes.
  Strategy strategy = Strategy::kPack;

  bool operator==(const Level&) const = default;
};

// Which slices a gang can have to itself.
struct SliceRule {
  std::vector<std::string> topologies;  // Empty accepts any.
  bool sub_slice = false;
  int chips_per_host = 0;
  int hosts = 0;
  bool exact = true;  // False accepts slices with more hosts.
  std::vector<Shape> barred_shapes;

  [[nodiscard]] bool accepts(const Shape& shape) const;
  bool operator==(const SliceRule&) const = default;
};

struct GangRequest {
  std::vector<Want> members;  // The members that are not bound.
  std::vector<Level> levels;  // Without the slice level, if there is a slice rule.
  std::optional<SliceRule> slice;
  // The gang has TPU pods and a strategy that lets them span multi-host slices.
  bool spans_slices = false;

  // Where its bound members are. These fix its domains.
  std::vector<const Host*> bound;
  // Set once the gang has a slice: its name, and the slice if it still exists.
  std::string home_name;
  const Slice* home = nullptr;
  uint32_t barred_options = 0;  // A bit for each fallback that a bound member's host fails.
  // Place whoever fits, earlier members first, instead of all or none.
  bool partial = false;
  std::set<std::string> avoided_slices;  // By key.

  // Whether a strict level depends on a bound member's node that had vanished before we could read
  // its labels. No member can be placed then, until the node returns or that pod goes.
  [[nodiscard]] bool has_lost_track(const Level& level) const;
  // The same gang, as if its members had no rules.
  [[nodiscard]] GangRequest without_rules() const;
  bool operator==(const GangRequest&) const = default;
};

struct Request {
  std::vector<GangRequest> gangs;
  OwnerId owner;
  std::vector<const Host*> near;  // A host of each other gang of the set.

  // A cache of the findings of diagnose() that depend on the nodes alone. A waiter is diagnosed at
  // every change of room, and these findings need a scan of the whole fleet.
  struct Census {
    std::vector<const Slice*> whole;
    std::vector<const Slice*> broken;
  };
  struct Outlook {
    uint64_t edition = 0;   // The fleet's, plus the catalog's if the request has rules.
    bool feasible = false;  // In an empty fleet.
    size_t option = 0;
    std::map<size_t, Census> slices;  // The slices that match, by the gang's index.
  };
  mutable Outlook outlook;

  // How many selectors the gangs can fall back through.
  [[nodiscard]] size_t options() const;
  [[nodiscard]] size_t members() const;
  // Whether any rule can see any member.
  [[nodiscard]] bool has_rules() const;
};

struct GangPlacement {
  std::vector<const Host*> hosts;    // For each member; null only if the request is partial.
  std::vector<const Slice*> slices;  // The slices that would be exclusive to the gang.
};

struct Placement {
  std::vector<GangPlacement> gangs;
  size_t option = 0;
};

}  // namespace slicepack
