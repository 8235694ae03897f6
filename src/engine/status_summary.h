#pragma once

#include <string>
#include <string_view>

#include "engine/status.h"

namespace slicepack {

// What an incomplete gang's reason says until its controller has been asked. Its pods cannot tell a
// workload that is too small from one whose other pods are on their way.
inline constexpr std::string_view kAwaitingPods = "waiting for the other pods";

// A gang without its members, and what leads to its workload.
struct StatusSummary {
  GangStatus status;
  Pod first;                 // Only its name, labels and controller.
  Time newest;               // When the last member was created.
  std::string size_advice;   // As in Membership. It is right only if the workload is too small.
  bool has_too_few = false;  // Its workload's own spec shows that.

  [[nodiscard]] bool lacks_pods() const {
    return status.state != Phase::kRunning && status.present < status.size;
  }
};

}  // namespace slicepack
