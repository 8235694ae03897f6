#pragma once

#include <stop_token>
#include <string>

#include "engine/status_summary.h"
#include "kube/access/client.h"

namespace slicepack {

// What a gang's controller knows, and its pods do not. Each field is empty if there is nothing to
// say, or the controller cannot be read.
struct ControllerReport {
  std::string holdup;   // Why pods are missing.
  std::string warning;  // From deadline_warning.
};

ControllerReport ask_controller(Client& client, const StatusSummary& gang,
                                const std::stop_token& stop = {});

}  // namespace slicepack
