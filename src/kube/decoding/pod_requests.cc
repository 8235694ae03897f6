#include "kube/decoding/pod_requests.h"

#include <algorithm>
#include <functional>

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

// The API server gives a new pod's containers these requests.
Resources asked_or_limited(FieldReader& read, Json container) {
  const Json resources = read.object(container, "resources");
  Resources amounts = read.resources(resources, "limits");
  const Resources asked = asked_by(read, container);
  for (const auto& [name, value] : resources["requests"].members())
    amounts.set(name, asked.get(name));
  return amounts;
}

// Each init container runs beside the sidecars that come before it.
Resources of_containers(FieldReader& read, Json spec, const auto& of_running, const auto& of_init) {
  Resources running;
  Resources peak_of_init;
  for (const Json container : read.objects(spec, "initContainers")) {
    if (container["restartPolicy"].text() == "Always") {
      add(running, of_running(read, container));
    } else {
      Resources step = running;
      add(step, of_init(read, container));
      peak_of_init.raise_to(step);
    }
  }
  for (const Json container : read.objects(spec, "containers"))
    add(running, of_running(read, container));
  running.raise_to(peak_of_init);
  return running;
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
  Resources running =
      of_containers(read, spec, std::bind_front(&Resizes::held_by, &resizes), asked_by);
  const Resources pod_level = resizes.held(read, spec, status);
  for (const auto& [name, value] : spec["resources"]["requests"].members()) {
    if (is_pod_level(name) && !value.is_null()) running.set(name, pod_level.get(name));
  }
  add(running, read.resources(spec, "overhead"));
  running.set(kPods, 1);
  return running;
}

Resources read_template_requests(FieldReader& read, Json spec) {
  Resources requests = read_pod_requests(read, spec, Json());
  requests.raise_to(of_containers(read, spec, asked_or_limited, asked_or_limited));
  return requests;
}

}  // namespace slicepack
