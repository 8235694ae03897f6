#include <fmt/format.h>

#include "simulate/kinds/expansion.h"
#include "simulate/schema.h"
#include "workload/kinds/labels.h"

namespace slicepack::simulate {

using document::Field;

void expand_stateful_set(Expansion& out) {
  const Field spec = out.spec();
  refuse_pod_spec_keys(spec);
  spec.refuse_slips({"replicas", "template", "ordinals"});
  const Draft draft = out.draft(spec["template"]);
  const int first = count(spec["ordinals"]["start"], 0);
  const int end = first + count(spec["replicas"], 1);
  for (int i = first; i < end; ++i) {
    Pod& pod = out.add(draft, fmt::format("{}-{}", out.name(), i), out.self());
    pod.labels.set(keys::apps::kPodIndex, std::to_string(i));
    pod.labels.set("statefulset.kubernetes.io/pod-name", pod.ref.name);
    for (const Field& claim : spec["volumeClaimTemplates"].items()) {
      pod.rules.edit().claims.push_back(
          {.name = fmt::format("{}-{}", claim["metadata"]["name"].text(), pod.ref.name)});
    }
  }
}

}  // namespace slicepack::simulate
