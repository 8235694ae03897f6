#include <fmt/format.h>

#include "simulate/kinds/expansion.h"
#include "workload/kinds/labels.h"

namespace slicepack::simulate {

using document::Field;

namespace {

std::string lower(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  return text;
}

}  // namespace

void expand_kubeflow(Expansion& out) {
  const Field spec = out.spec();
  note_if_suspended(out, spec["runPolicy"]["suspend"]);
  const std::string kind = lower(out.kind());
  const std::string framework = kind == "xgboostjob" ? "xgb" : kind.substr(0, kind.size() - 3);
  for (const Field& role : spec[framework + "ReplicaSpecs"].required().members()) {
    role.refuse_slips({"replicas", "template"});
    const std::string type = lower(role.key());
    Draft draft = out.draft(role["template"]);
    draft.pod.labels.set(keys::kubeflow::kName, out.name());
    if (kind == "mpijob") {
      draft.pod.labels.set(keys::kubeflow::kOperator, keys::kubeflow::kMpiOperator);
      draft.pod.labels.set(keys::kubeflow::kRole, type);
    } else {
      draft.pod.labels.set(keys::kubeflow::kOperator, kind + "-controller");
    }
    draft.pod.labels.set(keys::kubeflow::kType, type);
    const int replicas = count(role["replicas"], 1);
    for (int i = 0; i < replicas; ++i) {
      Pod& pod = out.add(draft, fmt::format("{}-{}-{}", out.name(), type, i), out.self());
      pod.labels.set(keys::kubeflow::kIndex, std::to_string(i));
    }
  }
}

}  // namespace slicepack::simulate
