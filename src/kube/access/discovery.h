#pragma once

#include <expected>
#include <string>

#include "kube/access/access.h"

namespace slicepack {

// The flags --kubeconfig and --context. Either may be empty.
struct AccessChoice {
  std::string kubeconfig;
  std::string context;
};

// Looks where kubectl does: the flag, the files in $KUBECONFIG, ~/.kube/config, and last the pod's
// service account. An error names the file, the line and the cause.
std::expected<Access, std::string> find_access(const AccessChoice& choice);

}  // namespace slicepack
