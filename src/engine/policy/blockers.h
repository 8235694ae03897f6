#pragma once

#include <optional>

#include "engine/policy/incomplete.h"
#include "engine/policy/rooms.h"
#include "engine/policy/shortfall.h"

namespace slicepack::engine {

// Names a pod that keeps a waiter out, and that the numbers in its reason would not explain: one
// that does not end, that may not be deleted, or that is another scheduler's. Or else a gang
// that keeps room for pods that do not exist.
class Blockers {
 public:
  Blockers(const PolicyRooms& rooms, const Incomplete& incomplete)
      : rooms_(rooms), incomplete_(incomplete) {}

  [[nodiscard]] std::optional<why::PodInTheWay> find(const Shortfall& shortfall,
                                                     const Reason& reason) const;

 private:
  [[nodiscard]] bool is_on_wanted_host(const Request& request, const PodRecord& record) const;
  [[nodiscard]] bool may_be_other_schedulers(const GangGroup& group, const Reason& reason) const;
  [[nodiscard]] std::optional<why::PodInTheWay> of_other_scheduler(
      const Shortfall& shortfall) const;

  const PolicyRooms& rooms_;
  const Incomplete& incomplete_;
};

// For a pod that is stuck.
why::PodInTheWay stuck_in_the_way(const PodRecord& record);

}  // namespace slicepack::engine
