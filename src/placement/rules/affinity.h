#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "placement/objection.h"
#include "placement/rules/residents.h"
#include "placement/rules/tally.h"

namespace slicepack::rules {

// Whether `other` is what the pod's required affinity asks for: it must match every term.
bool attracts(const Catalog& catalog, const Footprint& other, const Footprint& pod);

// Visits the pods that attract this one.
void for_each_attractor(const View& view, const Footprint& pod,
                        const std::function<void(const Resident&)>& visit);

// Required pod affinity. For each term, the node's domain must have a pod that attracts this one.
// If there is none anywhere and the pod would attract itself, it may be the first, in any domain.
class Affinity {
 public:
  Affinity(const View& view, const Footprint& pod);

  // The part that no other pod can change: the node must have every topology key.
  [[nodiscard]] std::optional<Objection> check_keys(const Host& host) const;
  [[nodiscard]] std::optional<Objection> check(const Host& host) const;
  // As Check::next_candidate.
  [[nodiscard]] HostId next_candidate(const Host& host) const;

  // Adds, or with -1 takes away, a pod that attracts this one.
  void count(const Host& host, Presence presence, int change);
  // Whether a placed pod attracts this one.
  [[nodiscard]] bool anchored() const { return has_any(&Tallies::placed); }
  // For when a pod that attracts this one may be placed at any moment, so that this one cannot rely
  // on being the first.
  void forbid_first() { may_be_first_ = false; }
  // Takes the affinity as met, except for check_keys.
  void waive() { waived_ = true; }
  [[nodiscard]] bool waived() const { return waived_; }

 private:
  // Whether the pod needs no attractor among these pods, because there is none.
  [[nodiscard]] bool is_first_among(Tally Tallies::* pods) const;
  [[nodiscard]] bool has_any(Tally Tallies::* pods) const;

  const Fleet& fleet_;
  const std::vector<PodAffinityTerm>& terms_;
  bool may_be_first_;
  bool waived_;
  std::vector<Tallies> by_term_;
};

}  // namespace slicepack::rules
