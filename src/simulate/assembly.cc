#include "simulate/assembly.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <unordered_set>

#include "kube/decoding/decode_workload.h"
#include "simulate/claims.h"
#include "simulate/decoded_fields.h"
#include "simulate/remarks.h"
#include "simulate/storage.h"

namespace slicepack::simulate {
namespace {

using document::Field;
using document::Value;

bool has_ended(const Value& workload) {
  const Value& status = workload["status"];
  return std::ranges::any_of(status["conditions"].items, [](const Value& condition) {
    const std::string& type = condition["type"].text;
    return condition["status"].as_bool() == true &&
           (type == "Complete" || type == "Completed" || type == "Succeeded" || type == "Failed");
  });
}

// "NAMESPACE/KIND/NAME" of the workload's controller; empty if it has none.
std::string controller_id(const std::string& ns, const Value& workload) {
  for (const Value& owner : workload["metadata"]["ownerReferences"].items) {
    if (owner["controller"].as_bool() == true)
      return fmt::format("{}/{}/{}", ns, owner["kind"].text, owner["name"].text);
  }
  return "";
}

// Turns objects into a scenario, in input order.
class Builder {
 public:
  Builder(const std::vector<Object>& objects, const PriorityClasses& priorities,
          Allowance allowance)
      : priorities_(priorities), storage_(objects), claims_(objects), allowance_(allowance) {
    for (const Object& object : objects) {
      if (!std::holds_alternative<UnknownWorkload>(object.content)) ids_.insert(object.id());
      if (const auto* workload = std::get_if<Workload>(&object.content))
        controllers_.insert(controller_id(object.ns, workload->value));
      const auto* draft = std::get_if<Draft>(&object.content);
      if (draft == nullptr) continue;
      clock_ = std::max(clock_, draft->pod.created);
      names_.insert(object.ns + "/" + object.name);
      for (std::string& origin : origins_of(draft->pod)) origins_.insert(std::move(origin));
    }
  }

  void add(Object& object) {
    const std::string subject = fmt::format("{} {}", object.kind, object.name);
    if (auto* node = std::get_if<Node>(&object.content)) {
      if (node->allocatable.get(kPods) == 0) add_slots(*node, subject);
      scenario_.nodes.push_back(std::move(*node));
    } else if (auto* draft = std::get_if<Draft>(&object.content)) {
      admit({draft, 1}, subject);
    } else if (std::holds_alternative<Workload>(object.content)) {
      expand(object, subject);
    } else if (std::holds_alternative<UnknownWorkload>(object.content)) {
      if (origins_.contains(object.id()) || controllers_.contains(object.id())) return;
      remarks_.add(
          "skipped, as the pods of its kind are unknown; give the pods or Jobs that it makes",
          subject);
      scenario_.has_skipped_workload = true;
    } else if (auto* budget = std::get_if<DisruptionBudget>(&object.content)) {
      scenario_.budgets.push_back(std::move(*budget));
    }
    scenario_.origins.resize(scenario_.arrivals.size(), {object.kind, object.name});
  }

  Scenario finish() && {
    scenario_.catalog = storage_.snapshot();
    scenario_.catalog.workloads = std::move(owners_);
    for (const WorkloadResource& resource : kWorkloadResources)
      scenario_.catalog.complete_workloads.push_back(resource.id);
    scenario_.catalog.complete.append_range(claims_.complete());
    scenario_.notes.append_range(remarks_.notes());
    if (scenario_.nodes.empty()) {
      scenario_.notes.emplace_back(
          "the input has no Node; add `kubectl get nodes,pods -A -o yaml`");
    }
    return std::move(scenario_);
  }

 private:
  // A node written by hand often leaves out allocatable pods, and would then take no pod at all.
  void add_slots(Node& node, const std::string& subject) {
    node.allocatable.set(kPods, 110);
    remarks_.add("no allocatable pods given, so 110 are assumed", subject);
  }

  // Adds a workload's object, which the real scheduler would get from its watch.
  void add_owner(const std::string& ns, const Controller& owner, Value value) {
    const auto kind = workload_kind(owner.api_version, owner.kind);
    if (!kind) return;
    for (const auto& [key, text] :
         {std::pair("namespace", ns), {"name", owner.name}, {"uid", owner.uid}})
      value.ensure("metadata").ensure(key) = document::string_value(text);
    JsonParser parser;
    if (auto object = decode_workload(*kind, parser.parse(to_json(value)).value_or(Json())))
      owners_.push_back(*std::move(object));
  }

  void expand(Object& object, const std::string& subject) {
    auto& [kind, value] = std::get<Workload>(object.content);
    const bool has_pods = origins_.contains(object.id());
    // The workload's owner, if it is in the input, expands to the same pods.
    const bool is_owned = ids_.contains(controller_id(object.ns, value));
    if (has_pods) {
      add_owner(object.ns,
                {object.kind, object.name, value["metadata"]["uid"].text, std::string(kind->group)},
                as_typed(value));
    }
    if (is_owned) return;
    if (has_pods)
      return remarks_.add("not expanded, as its pods are already in the input", subject);
    if (has_ended(value)) return remarks_.add("not expanded, as it has ended", subject);

    Expansion expansion(Field(value), object.kind, object.ns, object.name, allowance_);
    kind->expand(expansion);
    // The workload's status is left out, as all its pods are new.
    const auto [owner, spec] = expansion.pods_owner();
    Value fresh;
    fresh.ensure("metadata").ensure("annotations") = as_typed(value["metadata"]["annotations"]);
    fresh.ensure("spec") = as_typed(spec.value());
    add_owner(object.ns, owner, std::move(fresh));
    if (expansion.pods().empty()) expansion.note("makes no pods");
    for (const Value::Entry& annotation : value["metadata"]["annotations"].entries) {
      if (!annotation.key.starts_with("slicepack.io/")) continue;
      expansion.note(fmt::format("has the annotation {}, which counts only on its pod template",
                                 annotation.key));
    }
    for (const std::string& note : expansion.notes()) {
      scenario_.notes.push_back(fmt::format("{} {}", subject, note));
    }
    for (Draft& draft : expansion.pods()) {
      // Real controllers add random letters, so their names do not clash.
      PodRef& ref = draft.pod.ref;
      const std::string plain = ref.name;
      while (!names_.insert(ref.ns + "/" + ref.name).second) {
        ref.name = fmt::format("{}-x{}", plain, ++clashes_);
      }
    }
    admit(expansion.pods(), subject);
  }

  void admit(std::span<Draft> drafts, const std::string& subject) {
    std::vector<Pod> arriving;
    std::vector<std::string> uids;
    for (Draft& draft : drafts) {
      const bool known_class = priorities_.apply(draft);
      Pod& pod = draft.pod;
      if (pod.ref.uid.empty()) pod.ref.uid = pod.ref.ns + "/" + pod.ref.name;
      // A pod that was copied from another may still have its UID.
      while (!uids_.insert(pod.ref.uid).second) pod.ref.uid += fmt::format("+{}", ++clashes_);
      uids.push_back(pod.ref.uid);
      if (draft.behind_leader > 0) {
        scenario_.leaders[pod.ref.uid] = uids[uids.size() - 1 - draft.behind_leader];
      }
      if (pod.created == Time()) pod.created = clock_ += Duration(1);
      finish_rules(pod);
      claims_.settle(pod);
      if (!claims_.are_evaluated(pod))
        draft.unevaluated.insert(draft.unevaluated.begin(), "resource claims");
      claims_.leave_out_unknown_devices(pod);
      if (!storage_.settle_claims(pod))
        draft.unevaluated.insert(draft.unevaluated.begin(), "volumes");
      if (storage_.lacks_namespaces_for(pod))
        draft.unevaluated.emplace_back("the labels of namespaces that are not in the input");
      if (!pod.node.empty() || pod.terminating || pod.phase != PodPhase::kActive) {
        scenario_.settled.push_back(std::move(pod));
        continue;
      }
      if (!known_class) {
        remarks_.add(fmt::format("PriorityClass {} is not in the input, so priority 0 is assumed",
                                 draft.priority_class),
                     subject);
      }
      for (const std::string_view constraint : draft.unevaluated) {
        remarks_.add(fmt::format("uses {}, which the simulation does not evaluate", constraint),
                     subject);
      }
      arriving.push_back(std::move(pod));
    }
    if (!arriving.empty()) scenario_.arrivals.push_back(std::move(arriving));
  }

  const PriorityClasses& priorities_;
  const Storage storage_;
  const Claims claims_;
  std::unordered_set<std::string> ids_;
  std::unordered_set<std::string> origins_;
  std::unordered_set<std::string> controllers_;  // Of workloads.
  std::vector<WorkloadObject> owners_;
  std::unordered_set<std::string> names_;
  std::unordered_set<std::string> uids_;
  Remarks remarks_;
  Allowance allowance_;
  Time clock_;
  int clashes_ = 0;
  Scenario scenario_;
};

}  // namespace

std::expected<Scenario, std::string> assemble(std::vector<Object> objects,
                                              const PriorityClasses& priorities,
                                              Allowance allowance) {
  Builder builder(objects, priorities, allowance);
  for (Object& object : objects) {
    try {
      builder.add(object);
    } catch (document::Error& error) {
      error.cause = fmt::format("{} {}: {}", object.kind, object.name, error.cause);
      return std::unexpected(error.in(object.source));
    }
  }
  return std::move(builder).finish();
}

}  // namespace slicepack::simulate
