#pragma once

#include <cstddef>
#include <expected>
#include <string>
#include <string_view>

#include "engine/state.h"

// The State as JSON, by the tables in fields.h. Times and durations are milliseconds, and keys are
// hexadecimal strings.
namespace slicepack::state {

// The largest input that decode() accepts.
inline constexpr size_t kMaxJsonBytes = size_t{8} << 20;
inline constexpr size_t kMaxMemoryBytes = size_t{64} << 20;

struct Encoded {
  std::string json;
  size_t memory = 0;  // What its lists and maps take once decoded.
};

// Within the two limits, decode() takes whatever this gives: a number that is out of range becomes
// the nearest that is not, and bytes that are not UTF-8 become U+FFFD.
Encoded encode(const State& state);

// Safe on any bytes. The error names the first field that is unknown, repeated, of the wrong type
// or out of range.
std::expected<State, std::string> decode(std::string_view json);

// What one part adds to the JSON.
size_t json_size(const WorkloadOwner& owner);
size_t json_size(const Run& run);
size_t json_size(const Group& group);
size_t json_size(const Restart& restart);
size_t json_size(const Eviction& eviction);
size_t json_size(const Proofs& proofs);
size_t json_size(const FailedPartition& partition);
size_t json_size(const UsageRow& row);
size_t json_size(const UsageDay& day);
size_t json_size(const RecentUse& use);
size_t json_size(const ChipsInUse& use);
size_t json_size(const std::pair<Key, Machine>& entry);
size_t json_size(const std::pair<Key, Time>& entry);

}  // namespace slicepack::state
