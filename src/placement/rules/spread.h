#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "placement/objection.h"
#include "placement/rules/residents.h"
#include "placement/rules/tally.h"

namespace slicepack::rules {

// Whether a constraint of `pod` counts `other`. An empty selector counts nobody.
bool counts_for(const SpreadConstraint& constraint, const Footprint& pod, const Footprint& other);
bool counts_for_any(const Footprint& pod, const Footprint& other);

// Visits the pods that the constraint may count.
void for_each_counted(const View& view, const SpreadConstraint& constraint, const Footprint& pod,
                      const std::function<void(const Resident&)>& visit);

// DoNotSchedule topology spread. With the pod, its domain may have at most maxSkew more counted
// pods than the emptiest domain has.
class Spread {
 public:
  struct Room {
    const Host* host;
    int64_t pods;
  };

  Spread(const View& view, const Footprint& pod);

  // The part that no other pod can change: the node must have every topology key.
  [[nodiscard]] std::optional<Objection> check_keys(const Host& host) const;
  std::optional<Objection> check(const Host& host);
  // As Check::next_candidate.
  [[nodiscard]] HostId next_candidate(const Host& host) const;

  // Adds a placed pod, or with -1 takes it away.
  void count(const Footprint& other, const Host& host, int change);
  // Like count(), for a pod that kube-scheduler may try before or after this one. It crowds its own
  // domain, but cannot be relied on to fill the emptiest.
  void count_rival(const Footprint& other, const Host& host, int change);

  // At most how many pods like this one could be added, given the room for them.
  [[nodiscard]] int64_t capacity(std::span<const Room> rooms) const;

 private:
  struct State {
    const SpreadConstraint* constraint = nullptr;
    size_t domains = 0;  // SIZE_MAX while there are fewer than minDomains.
    int self = 0;
    Tallies pods;
    Tally rivals;
  };

  // Whether the domain would have too many pods with this one.
  static bool is_crowded(const State& state, const Tally& tally, std::string_view domain);
  // The node's domain, if the constraint counts pods there.
  [[nodiscard]] std::optional<std::string_view> domain_of(const SpreadConstraint& constraint,
                                                          const Host& host) const;
  [[nodiscard]] const std::vector<size_t>& domain_counts() const;
  [[nodiscard]] int nominated_on(const SpreadConstraint& constraint, const Host& host) const;

  const View& view_;
  const Footprint& pod_;
  std::vector<State> states_;
};

}  // namespace slicepack::rules
