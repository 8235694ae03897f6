#pragma once

#include <set>

#include "placement/host.h"

namespace slicepack::engine {

// Hosts on which room has changed. Beyond kFew, it is quicker to assume that all have.
struct ChangedHosts {
  static constexpr size_t kFew = 64;

  std::set<HostId> hosts;
  bool all = false;

  void add(HostId host) {
    if (!all) hosts.insert(host);
    if (hosts.size() > kFew) *this = {.all = true};
  }
  void add(const ChangedHosts& other) {
    all |= other.all;
    for (const HostId host : other.hosts) add(host);
  }
  [[nodiscard]] bool empty() const { return !all && hosts.empty(); }
};

}  // namespace slicepack::engine
