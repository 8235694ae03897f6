#pragma once

#include <gmock/gmock.h>

#include <set>
#include <string>

#include "model/keys.h"
#include "shared_fleet.h"

namespace slicepack::test {

// Jobs whose controllers can be read, on hardware that fails.
class FailingFleet : public SharedFleet {
 public:
  using Slices = std::set<std::string>;

  explicit FailingFleet(int slices, Config config = {}) : SharedFleet(std::move(config), slices) {
    grace = std::chrono::seconds(30);
  }

  void run(const std::string& name, const Job& job) {
    jobs_[name] = job;
    WorkloadObject object = job_object(name, job.hosts * job.slices);
    object.ref.ns = job.ns;
    put(object);
    submit(name, job);
  }

  // As its controller would: the pods that have ended go, and each missing index gets a new one.
  void replace_pods(const std::string& name) {
    const Job& job = jobs_.at(name);
    std::set<int> live;
    for (const auto& [uid, pod] : std::map(pods)) {
      if (!uid.starts_with(name + "-")) continue;
      if (pod.terminating || pod.phase != PodPhase::kActive) {
        remove(uid);
      } else {
        live.insert(std::stoi(uid.substr(name.size() + 1)));
      }
    }
    for (int index = 0; index < job.hosts * job.slices; ++index) {
      if (live.contains(index)) continue;
      Pod pod = pod_of(name, index, job);
      pod.ref.uid += "." + std::to_string(++replacements_);
      add(pod);
    }
    schedule();
  }

  [[nodiscard]] Pod pod_on(const std::string& node) const {
    for (const auto& [uid, pod] : pods) {
      if (pod.node == node && pod.phase == PodPhase::kActive) return pod;
    }
    throw std::out_of_range("no pod on " + node);
  }

  void fail_pod_on(const std::string& node) {
    Pod pod = pod_on(node);
    pod.phase = PodPhase::kFailed;
    add(pod);
  }

  // The pod on that node fails after 2 s, and the workload starts again with new pods.
  void crash(const std::string& name, const std::string& node) {
    pass(std::chrono::seconds(2));
    fail_pod_on(node);
    remove_all(name + "-");
    replace_pods(name);
  }

  void set_ready(const std::string& name, bool ready) {
    Node node = nodes.at(name);
    node.ready = ready;
    add(node);
  }

  // An empty value takes the label off.
  void label(const std::string& pool, std::string_view key, const std::string& value) {
    for (auto [name, node] : std::map(nodes)) {
      if (!name.starts_with(pool)) continue;
      node.labels.erase(key);
      if (!value.empty()) node.labels.set(key, value);
      add(node);
    }
  }

  [[nodiscard]] Slices slices_of(const std::string& name) const {
    Slices names;
    for (const auto& [uid, pod] : pods) {
      if (uid.starts_with(name + "-") && !pod.node.empty() && !pod.terminating)
        names.emplace(pod.annotations.get(keys::kAssignedSlice));
    }
    return names;
  }

 private:
  std::map<std::string, Job> jobs_;
  int replacements_ = 0;
};

}  // namespace slicepack::test
