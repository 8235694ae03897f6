#include "kube/decoding/pod_requests.h"

#include <algorithm>

#include "model/quantity.h"

namespace slicepack {
namespace {

// Clamps, so that no number of containers can overflow the sum.
void add(Resources& sum, const Resources& more) {
  more.for_each([&sum](std::string_view name, int64_t amount) {
    sum.set(name, std::min(sum.get(name) + amount, kMaxAmount));
  });
}

bool resize_is_infeasible(Json status) {
  return std::ranges::any_of(status["conditions"].elements(), [](Json condition) {
    return condition["type"].text() == "PodResizePending" &&
           condition["reason"].text() == "Infeasible";
  });
}

bool is_pod_level(std::string_view resource) {
  return resource == kCpu || resource == kMemory || resource.starts_with("hugepages-");
}

Resources asked_by(FieldReader& read, Json container) {
  return read.resources(read.object(container, "resources"), "requests");
}

// While a container or pod is resized in place, it may hold more than its spec asks for.
class Resizes {
 public:
  Resizes(FieldReader& read, Json status) : infeasible_(resize_is_infeasible(status)) {
    for (const std::string_view key : {"containerStatuses", "initContainerStatuses"}) {
      for (const Json entry : read.objects(status, key)) {
        if (!entry["resources"].is_null()) statuses_.emplace_back(entry["name"].text(), entry);
      }
    }
    std::ranges::sort(statuses_, {}, &Json::Member::first);
  }

  Resources held_by(FieldReader& read, Json container) const {
    const auto found =
        std::ranges::equal_range(statuses_, container["name"].text(), {}, &Json::Member::first);
    return held(read, container, found.empty() ? Json() : found.front().second);
  }

  // `asker` is a container or the pod's spec, and `status` its status.
  Resources held(FieldReader& read, Json asker, Json status) const {
    if (status["resources"].is_null()) return asked_by(read, asker);
    Resources most = asked_by(read, status);
    most.raise_to(read.resources(status, "allocatedResources"));
    if (!infeasible_) most.raise_to(asked_by(read, asker));
    return most;
  }

 private:
  bool infeasible_;
  std::vector<Json::Member> statuses_;  // By container name.
};

}  // namespace

Resources read_pod_requests(FieldReader& read, Json spec, Json status) {
  const Resizes resizes(read, status);

  // Each init container runs beside the sidecars that come before it.
  Resources running;
  Resources peak_of_init;
  for (const Json container : read.objects(spec, "initContainers")) {
    if (container["restartPolicy"].text() == "Always") {
      add(running, resizes.held_by(read, container));
    } else {
      Resources step = running;
      add(step, asked_by(read, container));
      peak_of_init.raise_to(step);
    }
  }
  for (const Json container : read.objects(spec, "containers")) {
    add(running, resizes.held_by(read, container));
  }
  running.raise_to(peak_of_init);

  const Resources pod_level = resizes.held(read, spec, status);
  for (const auto& [name, value] : spec["resources"]["requests"].members()) {
    if (is_pod_level(name) && !value.is_null()) running.set(name, pod_level.get(name));
  }
  add(running, read.resources(spec, "overhead"));
  running.set(kPods, 1);
  return running;
}

}  // namespace slicepack
