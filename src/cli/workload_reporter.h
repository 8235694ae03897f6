#pragma once

#include <stop_token>

#include "extender/runtime.h"
#include "kube/reading/cluster_watch.h"
#include "kube/writing/writer.h"

namespace slicepack {

struct ServingParts {
  Client& client;
  Inbox& inbox;
  ClusterWatch& watch;
  Writer& writer;
  Runtime& runtime;
};

// Until it is stopped, keeps the events on waiting workloads and the tenants' reports fresh, and
// tells the engine what their controllers say. It works beside the engine, so that a queue that
// moves costs that nothing.
void report_to_workloads(const ServingParts& parts, const Config& config,
                         const std::stop_token& stop);

}  // namespace slicepack
