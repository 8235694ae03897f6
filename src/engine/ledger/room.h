#pragma once

#include <set>
#include <vector>

#include "engine/state.h"
#include "placement/request.h"

namespace slicepack::engine {

// Room on hosts, without saying which pod goes where. Its hosts may have vanished since.
struct Room {
  // Room for one member.
  struct Spot {
    HostId host = 0;
    Resources amount;
    FootprintPtr footprint;

    bool operator==(const Spot& other) const {
      return host == other.host && amount == other.amount &&
             alike(footprint.get(), other.footprint.get());
    }
  };

  std::vector<Spot> spots;
  std::vector<HostId> exclusive;  // Sorted: the hosts of the slices that are exclusive.

  static Room of(const Request& request, const Placement& placement);
  // Leaves out the nodes that are not known. The spots have no footprints.
  static Room of(const Fleet& fleet, const state::Room& stored);

  [[nodiscard]] state::Room stored(const Fleet& fleet) const;
  [[nodiscard]] std::set<HostId> hosts() const;
  // This room minus `other`. Each spot of `other` removes one spot on the same host.
  [[nodiscard]] Room without(const Room& other) const;
  bool operator==(const Room&) const = default;
};

}  // namespace slicepack::engine
