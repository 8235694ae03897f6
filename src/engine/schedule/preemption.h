#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/schedule/turn.h"

namespace slicepack::engine {

// Finds the cheapest victims for a group in one part of the fleet. It must not outlive the turn.
class Preemption {
 public:
  Preemption(const Turn& turn, Scope scope) : turn_(turn), facts_(turn.facts), scope_(scope) {}

  [[nodiscard]] std::optional<VictimSet> within_limit(const Request& request) const;
  // For a waiter at its team's limit: the victims include enough of that team's gangs to bring the
  // waiter within the limit.
  [[nodiscard]] std::optional<VictimSet> for_quota() const;

  [[nodiscard]] std::vector<Victim> victims_of(const VictimSet& victim_set) const;
  [[nodiscard]] Cost cost_of(std::span<const OwnerId> victims) const;
  // The verdict that evicts `victims` and holds their room. Nothing if the group may not do so now.
  [[nodiscard]] std::optional<Verdict> verdict_on(const Request& request,
                                                  std::span<const Draft> drafts,
                                                  const Placement& placement,
                                                  std::vector<Victim> victims) const;

 private:
  using OwnerList = std::vector<OwnerId>;

  void put_off_victims(Verdict& verdict) const;
  void add_dependants(std::vector<Victim>& victims) const;
  [[nodiscard]] bool is_allowed(const Request& request, const VictimSet& victim_set) const;
  [[nodiscard]] bool fits_beside(const Request& request, const VictimSet& victim_set) const;
  [[nodiscard]] OwnerList evictable_teammates() const;
  bool add_for_quota(const Request& request, const OwnerList& mates, VictimSet& victim_set) const;
  [[nodiscard]] std::optional<VictimSet> search(const Request& request, const OwnerList& gone,
                                                const OwnerList* among) const;
  [[nodiscard]] std::optional<VictimSet> choose(const Request& request, const OwnerList& gone = {},
                                                const OwnerList* among = nullptr) const;

  const Turn& turn_;
  const Facts& facts_;
  const Scope scope_;
};

}  // namespace slicepack::engine
