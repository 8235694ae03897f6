#pragma once

#include <optional>

#include "engine/gangs/gang.h"

namespace slicepack::engine {

// A limit, other than room, on how many members can be on their way to a start at once. Whoever
// sets the limit calls Policy::retry_gated when it eases.
class Gate {
 public:
  virtual ~Gate() = default;

  // Why the group cannot be given room for that many members now; nothing if it can.
  [[nodiscard]] virtual std::optional<Reason> objection(const GangGroup& group,
                                                        size_t members) const = 0;
  // Whether it could be, were it the only one.
  [[nodiscard]] virtual bool could_pass(const GangGroup& group, size_t members) const = 0;
};

}  // namespace slicepack::engine
