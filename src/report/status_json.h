#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "report/snapshot.h"
#include "report/tenant_report.h"

// The format of /api/v1/slices and /api/v1/gangs, which docs/operating.md describes. Keys are only
// ever added. What does not apply is null, and invalid UTF-8 becomes U+FFFD.
namespace slicepack {

// {"slices": [...], "shapes": [...], "bookings": [...]}
std::string slices_json(const Snapshot& snapshot);

// {"mode": "active", "gangs": [...], "pods": [...], "usage": [...], "teams": [...],
// "bookings": [...], "remarks": [...], "workloads": [...]}. The mode tells a reader that has
// reached a standby or stale replica that decisions are made elsewhere. The mode is null if no
// scheduler was asked, and the usage is null if it is not known.
std::string gangs_json(const Snapshot& snapshot);

// {"usage": [...], "teams": [...], "bookings": [...]}
std::string usage_json(const Snapshot& snapshot);

std::string to_json(const TenantReport& report);

// The inverses. Unknown keys are ignored.
std::expected<Snapshot, std::string> parse_slices(std::string_view json);
std::expected<Snapshot, std::string> parse_gangs(std::string_view json);
std::expected<TenantReport, std::string> parse_tenant_report(std::string_view json);

}  // namespace slicepack
