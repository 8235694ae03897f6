#include <fmt/format.h>

#include <algorithm>

#include "simulate/kinds/expansion.h"
#include "simulate/schema.h"
#include "workload/kinds/labels.h"

namespace slicepack::simulate {

using document::Field;

void expand_stateful_set(Expansion& out) {
  const Field spec = out.spec();
  refuse_pod_spec_keys(spec);
  spec.refuse_slips({"replicas", "template", "ordinals"});
  Draft draft = out.draft(spec["template"]);
  if (!spec["volumeClaimTemplates"].items().empty() &&
      !std::ranges::contains(draft.unevaluated, "volumes")) {
    draft.unevaluated.emplace_back("volumes");
  }
  const int first = count(spec["ordinals"]["start"], 0);
  const int end = first + count(spec["replicas"], 1);
  for (int i = first; i < end; ++i) {
    Pod& pod = out.add(draft, fmt::format("{}-{}", out.name(), i), out.self());
    pod.labels.set(keys::apps::kPodIndex, std::to_string(i));
    pod.labels.set("statefulset.kubernetes.io/pod-name", pod.ref.name);
  }
}

}  // namespace slicepack::simulate
