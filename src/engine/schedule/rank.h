#pragma once

#include <compare>
#include <cstdint>
#include <tuple>

#include "engine/state.h"
#include "engine/tier.h"
#include "model/team.h"

// The scheduling order. No other file decides who goes before whom, or who may take whose room.
namespace slicepack::engine {

struct Contender {
  Tier tier;
  const Team* team = nullptr;

  bool operator==(const Contender&) const = default;
};

// Whether a guarantee or a booking keeps the holder safe even where it has agreed to go.
inline bool is_shielded(Contender holder, Contender taker) {
  if (holder.tier.booked) return holder.team != taker.team || !taker.tier.booked;
  if (taker.tier.booked) return false;
  return holder.tier.guaranteed && (holder.team != taker.team || !taker.tier.guaranteed);
}

// Room is taken only from a lower tier. The other conditions only forbid more, so they cannot make
// a preemption cycle.
inline bool may_take(Contender taker, Contender holder) {
  const bool is_senior_teammate = holder.team == taker.team &&
                                  holder.tier.priority >= taker.tier.priority &&
                                  holder.tier.booked == taker.tier.booked;
  return holder.tier < taker.tier && !is_shielded(holder, taker) && !is_senior_teammate;
}

// How much a waiter's team, and its namespace in that team, have had of the fleet. Less is earlier.
struct Share {
  int team = 0;          // How many waiting teams have lately used less, by weight.
  int64_t borrowed = 0;  // Chips that the team borrows now, scaled by its weight.
  int ns = 0;            // How many of its team's waiting namespaces have used less.

  auto operator<=>(const Share&) const = default;
};

// A place in the pass. Less is earlier.
struct Rank {
  enum class Stage : uint8_t { kStarted, kHolding, kWaiting };

  // A started group whose room is not known, as after a crash. It finds that room before anyone
  // else can take it.
  bool recovers = false;
  Tier tier;
  Stage stage = Stage::kWaiting;
  Share share;
  state::Place place;  // A holder's is that of its hold.
  state::Key key = 0;  // Decides between a workload's gangs that have inherited one place.

  std::strong_ordering operator<=>(const Rank& other) const {
    return std::tie(other.recovers, other.tier, stage, share, place, key) <=>
           std::tie(recovers, tier, other.stage, other.share, other.place, other.key);
  }
  bool operator==(const Rank&) const = default;
};

}  // namespace slicepack::engine
