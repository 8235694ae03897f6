#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "report/snapshot.h"

// The format of /api/v1/slices and /api/v1/gangs, which docs/operating.md describes. Keys are only
// ever added. What does not apply is null, and invalid UTF-8 becomes U+FFFD.
namespace slicepack {

// {"slices": [...], "bookings": [...]}
std::string slices_json(const std::vector<SliceStatus>& slices,
                        const std::vector<BookingStatus>& bookings = {});

// {"mode": "active", "gangs": [...], "pods": [...], "usage": [...], "bookings": [...]}. The mode
// tells a reader that has reached a standby or stale replica that this is not where decisions are
// made.
std::string gangs_json(const std::vector<GangStatus>& gangs, const std::vector<PodStatus>& singles,
                       Mode mode = Mode::kActive, const std::vector<ChipUsage>& usage = {},
                       const std::vector<BookingStatus>& bookings = {});

// {"usage": [...], "bookings": [...]}
std::string usage_json(const std::vector<ChipUsage>& usage,
                       const std::vector<BookingStatus>& bookings = {});

// The same with "remarks" and "workloads", for the commands. The mode is null if no scheduler was
// asked, and the usage if it is not known.
std::string gangs_json(const Snapshot& snapshot);

// The inverses. Unknown keys are ignored.
std::expected<Snapshot, std::string> parse_slices(std::string_view json);
std::expected<Snapshot, std::string> parse_gangs(std::string_view json);

}  // namespace slicepack
