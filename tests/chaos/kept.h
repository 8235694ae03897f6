#pragma once

#include <functional>
#include <string>
#include <vector>

#include "chaos/picture.h"
#include "engine/status.h"

// The room that an engine keeps for unbound pods.
namespace slicepack::chaos {

struct Kept {
  using Kind = KeptRoom::Kind;

  Kind kind = Kind::kReservation;
  std::string owner;
  const Workload* workload = nullptr;
  int pod = kNone;         // One of the owner's pods.
  std::vector<int> sites;  // One for each member, in order.
  Tier tier;

  [[nodiscard]] int size() const { return static_cast<int>(sites.size()); }
  [[nodiscard]] bool is_hold() const { return kind != Kind::kReservation; }
  [[nodiscard]] bool is_for(const Picture& picture, const Placed& member) const;
  bool operator==(const Kept&) const = default;
};

// For any NAMESPACE/NAME that the engine derives from a workload.
const Workload& workload_named(const World& world, const std::string& name);

std::vector<Kept> read_kept(const World& world, const std::vector<KeptRoom>& rooms);

// The picture, with the room that `counts` accepts set aside.
Picture setting_aside(Picture picture, const std::vector<Kept>& kept,
                      const std::function<bool(const Kept&)>& counts);

}  // namespace slicepack::chaos
