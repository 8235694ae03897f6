#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <span>
#include "engine/workloads/workloads.h"
#include "placement/request.h"
#include "placement/view.h"

// Hosts that are suspect, or due to go down. They only decide between room that a group could have
// either way, so nobody waits because of them.
namespace slicepack::engine {

// How far ahead maintenance matters to a gang that has declared no run time.
inline constexpr Duration kSoon = std::chrono::hours(24);

// An index of the hosts that are suspect or due to go down.
class Hazards {
 public:
  explicit Hazards(const Workloads& workloads)
      : facts_(workloads.facts), history_(workloads.hosts) {}

  // The hosts against which the suspicion is strong.
  [[nodiscard]] std::vector<const Host*> suspects() const;
  // Whether a pod without a gang should avoid the host.
  [[nodiscard]] bool is_unsafe(const Host& host, const Terms& terms) const;
  // Changes whenever the HostPreference of a group with these terms may. A pass is made when time
  // alone will change it.
  [[nodiscard]] uint64_t edition_for(const Terms& terms) const;

 private:
  friend class HostPreference;
  using Dated = std::pair<Time, HostId>;

  void refresh() const;

  const Facts& facts_;
  const HostHistory& history_;
  mutable std::pair<uint64_t, uint64_t> editions_;  // The fleet's and the history's.
  mutable std::vector<Dated> dated_;                // Earliest first.
  mutable std::vector<HostId> recorded_;
};

// Which hosts one workload would rather have.
class HostPreference {
 public:
  // Less is better.
  struct Risk {
    bool is_suspect = false;
    Duration cut_short{};  // How much of the workload's run the host's maintenance would cut off.
    bool is_doubted = false;

    // Whether the risk is worth leaving the workload's own room for.
    [[nodiscard]] bool is_serious() const { return is_suspect || cut_short > Duration(0); }
    auto operator<=>(const Risk&) const = default;
  };
  // Plans in a scope that has only `hosts` or `barred`.
  using Plan = std::function<std::optional<Placement>(Scope)>;

  HostPreference(const Hazards& hazards, const GangGroup& group);
  // For a workload that has no pods now.
  HostPreference(const Hazards& hazards, state::Key workload, const Terms& terms);

  [[nodiscard]] Risk risk_of(const Placement& placement) const;
  [[nodiscard]] std::set<HostId> suspects() const { return hosts_from({.is_suspect = true}); }

  // A placement whose worst host is better, or that has fewer hosts of the worst risk. The result
  // is the last placement that `plan` gave. A fallback selector or a larger slice is never taken
  // for this.
  [[nodiscard]] std::optional<Placement> safer_than(const Placement& placement,
                                                    const Plan& plan) const;
  // Like safer_than, but prefers a placement that fills the gap before maintenance, and so leaves
  // lasting room to others.
  [[nodiscard]] std::optional<Placement> better_than(const Placement& placement,
                                                     const Plan& plan) const;

 private:
  [[nodiscard]] Risk risk_of(std::span<const Host* const> hosts) const;
  [[nodiscard]] std::set<HostId> hosts_from(Risk least) const;

  std::map<HostId, Risk> risks_;  // Only the hosts that have some risk.
  std::set<HostId> gaps_;         // Hosts that go down soon, but after the workload's declared end.
};

// Whether `other` needs no later fallback option than `placement`, and no more hosts in slices.
bool is_as_good_a_fit(const Placement& other, const Placement& placement);

}  // namespace slicepack::engine
