#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "kube/access/discovery.h"
#include "kube/access/url.h"
#include "kube/reading/cluster_watch.h"
#include "kube/state/config_map.h"
#include "model/config.h"

namespace slicepack {

// The flags of `slicepack serve`; docs/reference.md explains each.
struct ServeOptions {
  std::string config_file;
  AccessChoice access;
  Address listen;
  Address metrics_listen;
  ClusterWatch::Options watch;
  std::optional<state::Location> state;
  std::optional<int> kube_scheduler_minor;
  std::chrono::seconds shutdown_grace{20};
  // Within Linux's defaults for loopback ports (28,232) and memory maps (65,530, two a thread).
  int max_barrier = Config().barrier_capacity;
  int api_connections = 32;
};

// Runs the extender until SIGTERM or SIGINT. Returns the exit code.
int serve(const ServeOptions& options);

}  // namespace slicepack
