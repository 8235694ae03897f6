#include <fmt/format.h>

#include <algorithm>

#include "simulate/kinds/expansion.h"
#include "simulate/schema.h"
#include "workload/kinds/labels.h"

namespace slicepack::simulate {

using document::Field;

void add_job(Expansion& out, const Field& spec, const Draft& draft, const std::string& name,
             bool indexed) {
  refuse_pod_spec_keys(spec);
  spec.refuse_slips({"parallelism", "completions", "completionMode", "suspend", "template"});
  const Field mode = spec["completionMode"];
  if (mode && mode.text() != "Indexed" && mode.text() != "NonIndexed") {
    mode.expected("Indexed or NonIndexed");
  }
  if (mode) indexed = mode.text() == "Indexed";
  const int parallelism = count(spec["parallelism"], 1);
  const int completions = spec["completions"].integer(0, INT32_MAX).value_or(parallelism);
  const Controller job = out.owner("Job", name);
  for (int i = 0; i < std::min(parallelism, completions); ++i) {
    Pod& pod = out.add(draft, fmt::format("{}-{}", name, i), job);
    pod.labels.set(keys::job::kUid, job.uid);
    pod.labels.set(keys::job::kName, name);
    pod.labels.set("job-name", name);
    if (indexed) pod.labels.set(keys::job::kIndex, std::to_string(i));
    if (indexed && pod.annotations.contains(keys::jobset::kExclusive)) out.follow(i);
  }
}

void expand_job(Expansion& out) {
  const Field spec = out.spec();
  note_if_suspended(out, spec["suspend"]);
  add_job(out, spec, out.draft(spec["template"]), out.name(), /*indexed=*/false);
}

}  // namespace slicepack::simulate
