#include <fmt/format.h>

#include "simulate/kinds/expansion.h"
#include "workload/kinds/labels.h"

namespace slicepack::simulate {

using document::Field;

namespace {

void add_replicated_job(Expansion& out, const Field& replicated) {
  replicated.refuse_slips({"name", "replicas", "template"});
  const std::string name = replicated["name"].required().text();
  const Field job = replicated["template"].required();
  const int replicas = count(replicated["replicas"], 1);
  if (!replicated["dependsOn"].items().empty()) {
    out.note("has jobs that depend on others; all are simulated as running at once");
  }

  Draft common = out.draft(job["spec"].required()["template"]);
  Labels& labels = common.pod.labels;
  labels.set(keys::jobset::kName, out.name());
  labels.set(keys::jobset::kUid, out.self().uid);
  labels.set(keys::jobset::kReplicatedJob, name);
  labels.set(keys::jobset::kReplicas, std::to_string(replicas));
  labels.set(keys::jobset::kRestart, "0");
  // The replicated job's setting wins over the JobSet's.
  for (const Field& holder : {out.object(), job}) {
    if (const Field key = holder["metadata"]["annotations"][keys::jobset::kExclusive]) {
      common.pod.annotations.set(keys::jobset::kExclusive, key.text());
    }
  }

  for (int i = 0; i < replicas; ++i) {
    out.spend();
    const std::string job_name = fmt::format("{}-{}-{}", out.name(), name, i);
    Draft draft = common;
    draft.pod.labels.set(keys::jobset::kJobIndex, std::to_string(i));
    draft.pod.labels.set(keys::jobset::kJobKey, job_name);
    make_exclusive(draft.pod, keys::jobset::kJobKey,
                   common.pod.annotations.get(keys::jobset::kExclusive));
    add_job(out, job["spec"], draft, job_name, /*indexed=*/true);
  }
}

}  // namespace

void expand_job_set(Expansion& out) {
  const Field spec = out.spec();
  spec.refuse_slips({"replicatedJobs", "suspend"});
  note_if_suspended(out, spec["suspend"]);
  for (const Field& replicated : spec["replicatedJobs"].items())
    add_replicated_job(out, replicated);
}

}  // namespace slicepack::simulate
