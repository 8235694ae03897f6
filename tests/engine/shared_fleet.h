#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>

#include "support/builders.h"
#include "support/rig.h"

namespace slicepack::test {

// Its UID stays its name.
inline Pod in(const std::string& ns, Pod pod) {
  pod.ref.ns = ns;
  return pod;
}

inline constexpr int64_t kSliceChips = 8;

// Its numbers are in slices.
inline Team team(const std::string& name, int guaranteed, std::optional<int> limit = {},
                 double weight = 1) {
  Team made{.name = name, .namespaces = {name, name + "-*"}, .weight = weight};
  made.guaranteed[std::string(kV6e)] = guaranteed * kSliceChips;
  if (limit) made.limit[std::string(kV6e)] = *limit * kSliceChips;
  return made;
}

// Jobs in several namespaces, on slices of two hosts unless they say otherwise.
class SharedFleet : public Rig {
 public:
  struct Job {
    std::string ns = "default";
    int priority = 0;
    int slices = 1;
    std::map<std::string, std::string> terms;  // Annotations, without "slicepack.io/".
    std::string topology = "2x4";
    int hosts = 2;
    bool never_preempts = false;
  };

  explicit SharedFleet(Config config, int slices) : Rig(std::move(config)) {
    for (int i = 0; i < slices; ++i) add(tpu_pool("pool" + std::to_string(i), "2x4"));
  }

  static Pod pod_of(const std::string& name, int index, const Job& job) {
    PodBuilder pod(name + "-" + std::to_string(index));
    pod.job(name, index).tpu(job.topology).priority(job.priority);
    if (job.slices > 1) pod.annotate("slicepack.io/gang-set-size", std::to_string(job.slices));
    for (const auto& [key, value] : job.terms) pod.annotate("slicepack.io/" + key, value);
    Pod made = in(job.ns, pod);
    made.may_preempt = !job.never_preempts;
    return made;
  }

  // Each comes a second after the last.
  void submit(const std::string& name, const Job& job) {
    advance(std::chrono::seconds(1));
    for (int i = 0; i < job.hosts * job.slices; ++i) add(pod_of(name, i, job));
    schedule();
  }

  void finish(const std::string& name) {
    remove_all(name + "-");
    schedule();
  }

  void pass(Duration time) {
    advance(time);
    schedule();
  }

  void let_victims_go() {
    drain();
    schedule();
  }

  // The names of the jobs that have a bound pod which is not terminating.
  [[nodiscard]] std::set<std::string> running() const {
    std::set<std::string> names;
    for (const auto& [uid, pod] : pods) {
      if (!pod.node.empty() && !pod.terminating) names.insert(uid.substr(0, uid.rfind('-')));
    }
    return names;
  }

  [[nodiscard]] std::map<std::string, EvictionCause> victims() const {
    std::map<std::string, EvictionCause> causes;
    for (const auto& [uid, pod] : pods) {
      if (pod.marked_for_eviction) causes[uid.substr(0, uid.rfind('-'))] = *pod.marked_for_eviction;
    }
    return causes;
  }
};

}  // namespace slicepack::test
