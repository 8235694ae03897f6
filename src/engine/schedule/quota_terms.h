#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/ledger/chip_counts.h"
#include "workload/workload_owner.h"

// The keys and sums that Quota uses both to count chips and to answer questions.
namespace slicepack::engine {

int64_t chips_in(const Chips& chips, const std::string& name);

// Every chip must be of a kind that the guarantee names, and every count that it names must hold.
bool is_within_guarantee(const Team& team, const Chips& taken, const ChipCounts& chips);

// The name under which a booked shape's chips are counted. No accelerator or resource has it.
inline std::string booking_key(const std::string& accelerator, const std::string& topology) {
  return accelerator + " " + topology;
}

// Empty unless all the chips are of one shape.
std::string booking_key_for(const std::string& topology, const ChipCounts& chips);

std::string owner_path_of(const std::optional<WorkloadOwner>& owner);

// The key that a spare gang or worker shares with the gangs that its workload cannot do without.
std::string elastic_set_of(const GangGroup& group);

std::string_view namespace_of(std::string_view name);

}  // namespace slicepack::engine
