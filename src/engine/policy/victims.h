#pragma once

#include <optional>

#include "engine/policy/precedence.h"
#include "engine/policy/rooms.h"
#include "placement/victims.h"

namespace slicepack::engine {

// Who may be a victim, and at what cost.
class Victims {
 public:
  explicit Victims(const PolicyRooms& rooms) : rooms_(rooms) {}

  // Whether any pod at all could be a victim of this one.
  [[nodiscard]] bool could_evict_anyone(Contender taker) const;
  // The pods that would be evicted. A group that has only a reservation loses none.
  [[nodiscard]] Pods pods_of(OwnerId owner) const;
  // Nothing for an owner that must stay.
  [[nodiscard]] std::optional<Cost> cost_of(const GangGroup& preemptor, OwnerId owner) const;

 private:
  [[nodiscard]] bool may_evict(const GangGroup& preemptor, const PodRecord& record) const;
  [[nodiscard]] Cost cost_of(const PodRecord& record) const;

  const PolicyRooms& rooms_;
};

}  // namespace slicepack::engine
