#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "placement/host.h"
#include "workload/intent.h"

namespace slicepack {

// A pod's demand with its bundle selector folded in. Equal needs are one object, so comparing
// pointers tells which pods are interchangeable.
struct Need : Demand {
  std::string key;  // Orders needs by content, whatever order the pods came in.

  // A cache of this need as judged on hosts that are yet to be formed into a slice, by that slice's
  // topology.
  mutable std::map<std::string, std::shared_ptr<const Need>> before_forming;

  // A pod with fewer fallbacks than its gang keeps its last selector.
  [[nodiscard]] const Selector& selector(size_t option) const {
    return options[std::min(option, options.size() - 1)];
  }
};

using NeedPtr = std::shared_ptr<const Need>;

// Interns needs, so that equal needs are one object.
class NeedPool {
 public:
  // `bundle` may be null.
  NeedPtr intern(Demand demand, const Selector::Term* bundle);

 private:
  std::unordered_map<std::string, std::weak_ptr<const Need>> needs_;
  size_t sweep_at_ = 64;
};

// What keeps a pod off a host however empty the host is.
enum class Obstacle {
  kNone,
  kSelector,
  kCordon,
  kMaintenance,
  kTaint,
  kChips,
  kTpuSource,
  kSliceOwner
};

Obstacle obstacle(const Host& host, const Need& need, size_t option);
bool tolerates(const Need& need, const Taint& taint);

// The first taint of the host that the pod does not tolerate, or null.
const Taint* untolerated(const Host& host, const Need& need);

}  // namespace slicepack
