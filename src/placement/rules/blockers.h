#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "placement/view.h"

namespace slicepack::rules {

// For choosing victims: the owners whose pods affect some waiting pods from nodes other than those
// that the waiting pods would use. The constructor visits every such pod in the cluster.
class Blockers {
 public:
  Blockers(const View& view, std::span<const Footprint* const> pods);

  // The owners whose eviction might let a pod onto one of the hosts: by anti-affinity, spread, or a
  // ReadWriteOncePod claim. There may be repeats.
  [[nodiscard]] std::vector<OwnerId> of(std::span<const Host* const> hosts) const;
  // Whether the pods' affinity asks for a pod of this owner.
  [[nodiscard]] bool is_wanted(OwnerId owner) const { return wanted_.contains(owner); }

 private:
  std::map<std::string_view, std::map<std::string_view, Owners>> by_key_and_domain_;
  Owners everywhere_;
  Owners wanted_;
};

}  // namespace slicepack::rules
