#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "document/field.h"
#include "model/catalog_objects.h"
#include "model/node.h"
#include "model/pod.h"

// What the API server does to objects as it admits them. The readers throw document::Error.
namespace slicepack::simulate {

// A pod, or a pod template, whose name, labels and priority may still change.
struct Draft {
  Pod pod;
  bool has_priority = false;
  std::string priority_class;
  // The pod's constraints that only kube-scheduler evaluates: "runtime class".
  std::vector<std::string_view> unevaluated;
  // If not 0, this pod is created only once the pod that many places before it is bound.
  int behind_leader = 0;
  size_t bytes = 0;  // Roughly what a copy costs.
};

// Gives containers requests from their limits, and tolerations for their extended resources.
Draft read_pod(const document::Field& pod);
Node read_node(const document::Field& node);
DisruptionBudget read_budget(const document::Field& budget, const std::string& ns,
                             const std::string& name);
// The object's metadata must have a name, and for a claim a namespace.
CatalogObject read_catalog_object(CatalogKind kind, const document::Field& object);

// Once the pod's name, UID and labels are final, fills them into the pod's rules: matchLabelKeys,
// mismatchLabelKeys, and the claims of ephemeral volumes.
void finish_rules(Pod& pod);

class PriorityClasses {
 public:
  void add(const document::Field& priority_class);
  // A snapshot has no PriorityClass objects, but its pods show the values.
  void learn_from(const Draft& admitted);
  // Sets the priority if the draft has none. False if the draft's PriorityClass is unknown.
  bool apply(Draft& draft) const;

 private:
  struct Class {
    int32_t value = 0;
    bool may_preempt = true;
  };

  std::map<std::string, Class> classes_{{"system-cluster-critical", {2'000'000'000}},
                                        {"system-node-critical", {2'000'001'000}}};
  std::optional<Class> global_default_;
};

}  // namespace slicepack::simulate
