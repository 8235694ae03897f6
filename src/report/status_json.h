#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "engine/status.h"

// The format of /api/v1/slices and /api/v1/gangs, which docs/operating.md describes. Keys are only
// ever added. What does not apply is null, and invalid UTF-8 becomes U+FFFD.
namespace slicepack {

// {"slices": [...]}
std::string slices_json(const std::vector<SliceStatus>& slices);

// {"mode": "active", "gangs": [...], "pods": [...]}. The mode tells a reader that has reached a
// standby or stale replica that this is not where decisions are made.
std::string gangs_json(const std::vector<GangStatus>& gangs, const std::vector<PodStatus>& singles,
                       Mode mode = Mode::kActive);

struct Queue {
  std::vector<GangStatus> gangs;
  std::vector<PodStatus> singles;
  Mode mode = Mode::kActive;
};

// The inverses. Unknown keys are ignored.
std::expected<std::vector<SliceStatus>, std::string> parse_slices(std::string_view json);
std::expected<Queue, std::string> parse_queue(std::string_view json);

}  // namespace slicepack
