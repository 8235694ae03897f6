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

// Until stopped, keeps the tenants' reports and the events on waiting workloads fresh, and tells
// the engine what those workloads' controllers say. Runs outside the engine, so that changes in the
// queue cost the engine no extra work.
void report_to_workloads(const ServingParts& parts, const Config& config,
                         const std::stop_token& stop);

}  // namespace slicepack
