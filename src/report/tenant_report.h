#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "report/totals.h"

namespace slicepack {

// The scheduler rewrites an unchanged report this often. That mends a lost write, and lets a reader
// tell a quiet fleet from a scheduler that has stopped.
inline constexpr Duration kReportRenewalTime = std::chrono::minutes(5);

// The annotation that carries a TenantReport, as JSON.
inline constexpr std::string_view kTenantReportKey = "status.slicepack.io/report";

// What the scheduler tells the users of one namespace, who may read no node and no other namespace.
// The report travels in an event, which those users can already read, and names no other namespace
// or team.
struct TenantReport {
  std::string scheduler;
  std::vector<ChipUsage> usage;  // The namespace's own.
  std::vector<TeamTotal> teams;  // Only the namespace's team.
  std::vector<ShapeTotal> shapes;
  std::map<std::string, std::string> standings;  // Of each gang, by the UID of a member.
};

}  // namespace slicepack
