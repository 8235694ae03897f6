#include <fmt/format.h>

#include "simulate/kinds/expansion.h"
#include "simulate/schema.h"
#include "workload/kinds/labels.h"

namespace slicepack::simulate {

using document::Field;

// A Deployment or a ReplicaSet.
void expand_replicas(Expansion& out) {
  const Field spec = out.spec();
  refuse_pod_spec_keys(spec);
  spec.refuse_slips({"replicas", "template"});
  Draft draft = out.draft(spec["template"]);
  Controller owner = out.self();
  if (out.kind() == "Deployment") {
    draft.pod.labels.set(keys::apps::kTemplateHash, "new");
    owner = out.owner("ReplicaSet", out.name() + "-new");
    out.set_owner(owner, spec);
  }
  const int replicas = count(spec["replicas"], 1);
  for (int i = 0; i < replicas; ++i) out.add(draft, fmt::format("{}-{}", out.name(), i), owner);
}

}  // namespace slicepack::simulate
