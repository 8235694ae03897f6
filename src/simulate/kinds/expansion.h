#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "document/field.h"
#include "model/pod.h"
#include "simulate/admission.h"

// An expander makes the pods that one kind's controller and webhooks would. Faults in the manifest
// throw document::Error.
namespace slicepack::simulate {

inline constexpr int kMaxExpandedPods = 250'000;

// What all the workloads of one run may still expand to.
struct Allowance {
  int pods = kMaxExpandedPods;
  size_t bytes = size_t{1} << 30;
};

// One workload, and the pods that it has given so far.
class Expansion {
 public:
  Expansion(const document::Field& workload, std::string kind, std::string ns, std::string name,
            Allowance& allowance);

  [[nodiscard]] const document::Field& object() const { return object_; }
  [[nodiscard]] document::Field spec() const { return object_["spec"].required(); }
  [[nodiscard]] const std::string& kind() const { return kind_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  // A reference to this workload, or to an object that its controller makes. UIDs are made up.
  [[nodiscard]] Controller self() const { return owner(kind_, name_); }
  [[nodiscard]] Controller owner(std::string_view kind, std::string_view name) const;

  // For a workload that does not own its pods directly: their owner, and that owner's spec.
  void set_owner(Controller owner, const document::Field& spec) {
    owner_ = {std::move(owner), spec};
  }
  [[nodiscard]] std::pair<Controller, document::Field> pods_owner() const {
    return owner_.value_or(std::pair(self(), spec()));
  }

  // Reads a pod template, which must be present.
  [[nodiscard]] Draft draft(const document::Field& pod_template) const;
  // Adds a copy. The reference lasts until the next call.
  Pod& add(const Draft& draft, std::string name, Controller controller);
  // The pod just added is created only once the one `distance` places before it is bound.
  void follow(int distance) { pods_.back().behind_leader = distance; }
  // Counts a step that may add no pod, so that no input keeps an expander busy.
  void spend();
  void note(std::string text) { notes_.insert(std::move(text)); }

  [[nodiscard]] std::vector<Draft>& pods() { return pods_; }
  [[nodiscard]] const std::set<std::string>& notes() const { return notes_; }

 private:
  document::Field object_;
  std::string kind_;
  std::string ns_;
  std::string name_;
  Allowance& allowance_;
  std::optional<std::pair<Controller, document::Field>> owner_;
  std::vector<Draft> pods_;
  std::set<std::string> notes_;
};

struct Kind {
  std::string_view group;
  std::string_view name;
  void (*expand)(Expansion&);
};

// Every kind that expands to pods.
const std::vector<Kind>& workload_kinds();

// "NAMESPACE/KIND/NAME" for each workload that the pod shows it comes from.
std::vector<std::string> origins_of(const Pod& pod);

void expand_job(Expansion& out);
void expand_replicas(Expansion& out);
void expand_stateful_set(Expansion& out);
void expand_job_set(Expansion& out);
void expand_leader_worker_set(Expansion& out);
void expand_ray(Expansion& out);
void expand_kubeflow(Expansion& out);

// The pods of a Job called `name`. `indexed` is the default completion mode.
void add_job(Expansion& out, const document::Field& spec, const Draft& draft,
             const std::string& name, bool indexed);

// A count of replicas or pods.
int count(const document::Field& field, int absent);
// Notes a `suspend` field that is true.
void note_if_suspended(Expansion& out, const document::Field& suspend);
// What exclusive placement injects: stay with the pods that have the same value of `label`, and
// away from those that have another.
void make_exclusive(Pod& pod, std::string_view label, std::string_view topology_key);

}  // namespace slicepack::simulate
