#pragma once

#include <optional>

#include "engine/schedule/turn.h"
#include "engine/workloads/stragglers.h"

// Holds for a long wait. A starving waiter keeps all the room that it needs as it frees up, so
// that two never have half each. A hold that gains nothing for long enough passes to the next.
namespace slicepack::engine {

// The room that is likely to be free first. A hold moves only to room that is strictly better.
std::optional<Verdict> hold_room(const Turn& turn);

// How long a hold may last without gain.
Duration patience_of(const Config& config, const state::Patience& patience);

// To whom a hold's room is lent: those that will not delay the holder.
class Lender {
 public:
  Lender(const Facts& facts, const Hold& hold, Contender holder);

  [[nodiscard]] bool lends_to(const GangGroup& waiter, Contender guest) const;
  [[nodiscard]] uint64_t digest() const;

 private:
  const Facts& facts_;
  Contender holder_;
  Time needed_at_;  // No sooner, if those in the way run as long as they have said.
  bool is_needed_soon_ = true;
};

}  // namespace slicepack::engine
