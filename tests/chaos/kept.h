#pragma once

#include <set>
#include <utility>
#include <vector>

#include "chaos/picture.h"
#include "engine/engine.h"

// The room that an engine keeps for unbound pods, and whom the rules of the queue let it keep out.
namespace slicepack::chaos {

struct Kept {
  using Kind = KeptRoom::Kind;

  Kind kind = Kind::kReservation;
  std::string owner;
  const Workload* workload = nullptr;
  int pod = kNone;         // One of the owner's.
  std::vector<int> sites;  // One for each member, in order.

  [[nodiscard]] int size() const { return static_cast<int>(sites.size()); }
  [[nodiscard]] bool is_hold() const { return kind != Kind::kReservation; }
  [[nodiscard]] bool is_for(const Picture& picture, const Placed& member) const;
  // Whether it is a restart's or a relocation's hold, and the member replaces the pods that left.
  [[nodiscard]] bool awaits(const Picture& picture, const Placed& member) const;
  [[nodiscard]] bool same_as(const Kept& other) const {
    return kind == other.kind && owner == other.owner && sites == other.sites;
  }
};

std::vector<Kept> read_kept(const World& world, const std::vector<KeptRoom>& rooms);

// Direct bindings use up a reservation in the settle that makes it. This gives the picture and the
// kept room as they were in between, for those of the pods that are in gangs.
std::pair<Picture, std::vector<Kept>> as_reservations(const Picture& picture,
                                                      std::vector<Kept> kept,
                                                      const std::set<int>& pods);

// Whether the first pod's gang or set is served before the second's: a started one first, then a
// guaranteed one, then by priority, then by age. Where that cannot be told, neither is.
bool is_ahead(const Picture& picture, const Placed& first, const Placed& second);

// Whether the waiter must leave that room alone, short of preempting.
bool binds(const Picture& picture, const Kept& kept, const Placed& waiter);

// The picture, with the room that `counts` accepts set aside.
Picture setting_aside(Picture picture, const std::vector<Kept>& kept,
                      const std::function<bool(const Kept&)>& counts);

}  // namespace slicepack::chaos
