#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "placement/reason.h"
#include "placement/request.h"
#include "placement/rules/peers.h"

// Helpers for explaining both a shortage of nodes and a shortage of slices.
namespace slicepack::shortage {

using Values = std::vector<std::string>;
// Hosts, each with the number of members that it has room for.
using Rooms = std::vector<std::pair<const Host*, int64_t>>;

std::string shape_text(const Values& accelerators, const Values& topologies);
Values allowed(const Need& need, size_t option, std::string_view key);
// What the members' rules ask of each other.
Values rules_among(const rules::Peers& peers);

// The rules among the members, and the strict strategies, each with what the hosts that have room
// offer it.
std::string strategies_of(const GangRequest& gang, const rules::Peers& peers, const Rooms& rooms);

// What keeps the member off the host, in words. Empty if nothing but room could keep the member off
// the host.
std::string barrier(const Host& host, const Want& want, size_t option);

std::string objection_to(rules::Peers& peers, int member, const Host& host);
Reason no_match(const Need& need, size_t option);
// Set if the pod names a topology that no slice has.
std::optional<Reason> missing_shape(const Fleet& fleet, const Need& need, size_t option,
                                    const Values& topologies, bool sub_slice);

// Set if every host that the pod selects has another number of chips.
std::optional<Reason> wrong_chips(const std::vector<const Host*>& hosts, int64_t chips);

}  // namespace slicepack::shortage
