#pragma once

#include <string>
#include <string_view>

#include "engine/status.h"

namespace slicepack {

// What an incomplete gang's reason says until its controller has been asked. The pods alone do not
// show whether the workload is too small, or its other pods are on their way.
inline constexpr std::string_view kAwaitingPods = "waiting for the other pods";

// A gang's status without its members, and the facts needed to find its workload.
struct StatusSummary {
  GangStatus status;
  Pod first;                 // The first member's name, labels and controller only.
  Time newest;               // When the last member was created.
  std::string size_advice;   // As in Membership. Applies only if the workload is too small.
  bool has_too_few = false;  // The workload's own spec asks for too few pods.

  [[nodiscard]] bool lacks_pods() const {
    return status.state != Phase::kRunning && status.present < status.size;
  }
};

}  // namespace slicepack
