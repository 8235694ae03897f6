#pragma once

#include <optional>
#include <span>
#include <vector>

#include "placement/rules/peers.h"

// Questions about members that each have a host. A null host leaves its member out. Each function
// starts and ends with no member placed.
namespace slicepack::rules {

struct Breach {
  int member = 0;
  Objection objection;
};

// The first member that would break a rule if it were the last to come.
std::optional<Breach> find_breach(Peers& peers, std::span<const Host* const> hosts);

// Like find_breach, without affinity and spread.
std::optional<Breach> find_conflict(Peers& peers, std::span<const Host* const> hosts);

// kube-scheduler takes pods one at a time, and affinity or spread among them can make it refuse one
// until others have come. So each member gets a wave, numbered from 0. Once the earlier waves have
// come, the members of one wave may come in any order.
struct Waves {
  std::vector<int> of_member;
  bool complete = true;  // False if some members got no wave; they then share the last.
};
Waves assign_waves(Peers& peers, std::span<const Host* const> hosts);

}  // namespace slicepack::rules
