#pragma once

#include <string>
#include <vector>

#include "kube/access/client.h"
#include "report/snapshot.h"

namespace slicepack {

// The story of each workload of that name and kind that exists, or has left events. An empty
// namespace or kind is any. What the user may not read is left out.
std::vector<Story> read_stories(Client& client, const std::string& ns, const WorkloadName& wanted);

}  // namespace slicepack
