#pragma once

#include <optional>

#include "engine/schedule/turn.h"
#include "engine/workloads/stragglers.h"

// Holds for a long wait. A starving waiter keeps all the room that it needs as it frees up, so that
// two waiters never have half each. A hold that gains nothing for long enough passes to the next
// waiter.
namespace slicepack::engine {

// A hold on the room that is likely to be free first. A hold moves only to room that is strictly
// better.
std::optional<Verdict> hold_room(const Turn& turn);

// How long a hold may last without gain.
Duration patience_of(const Config& config, const state::Patience& patience);

// Decides who may be a guest in a hold's room: groups that will not delay the holder.
class Lender {
 public:
  Lender(const Facts& facts, const Hold& hold, Contender holder);

  [[nodiscard]] bool lends_to(const GangGroup& waiter, Contender guest) const;
  [[nodiscard]] uint64_t digest() const;

 private:
  const Facts& facts_;
  Contender holder_;
  // The holder starts no sooner, if the groups in its way run for as long as they have declared.
  Time needed_at_;
  bool is_needed_soon_ = true;
};

}  // namespace slicepack::engine
