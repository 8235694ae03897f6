#pragma once

#include <optional>

#include "engine/gangs/gang.h"
#include "placement/reason.h"

namespace slicepack::engine {

// A limit, other than room, on how many members can be on their way to a start at once.
class Gate {
 public:
  virtual ~Gate() = default;

  // How much of the limit the group would use with room for that many members.
  [[nodiscard]] virtual int demand_of(const GangGroup& group, size_t members) const = 0;
  // Why the limit cannot admit `demand` now; nothing if it can.
  [[nodiscard]] virtual std::optional<Reason> objection(int demand) const = 0;
  // Whether the limit would admit `demand` if no other group used any of it.
  [[nodiscard]] virtual bool could_pass(int demand) const = 0;
};

}  // namespace slicepack::engine
