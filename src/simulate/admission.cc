#include "simulate/admission.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "kube/decoding/decode.h"
#include "kube/decoding/decode_catalog.h"
#include "kube/decoding/field_reader.h"
#include "simulate/schema.h"

namespace slicepack::simulate {
namespace {

using document::Field;
using document::string_value;
using document::Value;

// A placeholder for the pod's own value of a label, until the pod's labels are final. Not a valid
// label value.
constexpr std::string_view kOwnValue = "(own)";
// The decoder wants a name, which a template lacks. The caller sets the real name.
constexpr std::string_view kDraftName = "draft";

// Copies each limit for which `wanted` holds to the requests, unless that request is already set.
template <typename Wanted>
void request_limits(Value& holder, Wanted wanted) {
  const Value limits = holder["resources"]["limits"];
  for (const Value::Entry& limit : limits.entries) {
    if (!wanted(limit.key)) continue;
    Value& request = holder.ensure("resources").ensure("requests").ensure(limit.key);
    if (request.is_null()) request = limit.value;
  }
}

void default_requests(Value& spec) {
  std::vector<std::string> requested;
  for (const std::string_view key : {"containers", "initContainers"}) {
    for (Value& container : spec.ensure(key).items) {
      request_limits(container, [](const std::string&) { return true; });
      for (const auto& entry : container["resources"]["requests"].entries) {
        requested.push_back(entry.key);
      }
    }
  }
  // Where containers ask for a resource, the pod's request is their sum.
  request_limits(spec, [&](const auto& name) { return !std::ranges::contains(requested, name); });
}

void expand_label_keys(Value& term) {
  if (term["labelSelector"].is_null()) return;
  for (const auto& [field, op] :
       {std::pair("matchLabelKeys", "In"), {"mismatchLabelKeys", "NotIn"}}) {
    const Value keys = std::exchange(term.ensure(field), {});
    for (const Value& key : keys.items) {
      Value& expressions = term.ensure("labelSelector").ensure("matchExpressions");
      expressions.kind = Value::Kind::kList;
      Value& expression = expressions.items.emplace_back();
      expression.ensure("key") = key;
      expression.ensure("operator") = string_value(op);
      expression.ensure("values") = {.kind = Value::Kind::kList,
                                     .items = {string_value(kOwnValue)}};
    }
  }
}

std::vector<std::string_view> unevaluated_in(const Value& spec) {
  std::vector<std::string_view> found;

  if (!spec["runtimeClassName"].is_null()) found.emplace_back("runtime class");
  return found;
}

}  // namespace

Draft read_pod(const Field& pod) {
  Value object = checked_pod(pod);
  object.ensure("metadata").ensure("name") = string_value(kDraftName);
  const std::string uid = object["metadata"]["uid"].text;
  Value& spec = object.ensure("spec");
  default_requests(spec);
  for (const std::string_view rules : {"podAffinity", "podAntiAffinity"}) {
    if (spec["affinity"][rules].is_null()) continue;
    for (Value& term : spec.ensure("affinity").ensure(rules).ensure(kRequiredAffinity).items) {
      expand_label_keys(term);
    }
  }
  for (Value& constraint : spec.ensure("topologySpreadConstraints").items)
    expand_label_keys(constraint);

  const std::string json = to_json(object);
  auto decoded = decode_pod(json);
  if (!decoded) pod.fail("cannot be read: " + decoded.error());
  if (!decoded->decode_fault.empty()) pod.fail("cannot be read: " + decoded->decode_fault);
  decoded->ref.uid = uid;
  decoded->tolerate_extended_resources();
  // The simulation plays kube-scheduler, which judges each pod anew.
  decoded->nominated_node.clear();
  decoded->unschedulable_message.clear();
  return {.pod = std::move(*decoded),
          .has_priority = !spec["priority"].is_null(),
          .priority_class = spec["priorityClassName"].text,
          .unevaluated = unevaluated_in(pod.value()["spec"]),
          .bytes = sizeof(Pod) + json.size()};
}

Node read_node(const Field& node) {
  auto decoded = decode_node(to_json(checked_node(node)));
  if (!decoded) node.fail("cannot be read: " + decoded.error());
  return std::move(*decoded);
}

DisruptionBudget read_budget(const Field& budget, const std::string& ns, const std::string& name) {
  Value object = checked_budget(budget);
  object.ensure("metadata").ensure("namespace") = string_value(ns);
  object.ensure("metadata").ensure("name") = string_value(name);
  auto decoded = decode_budget(to_json(object));
  if (!decoded) budget.fail("cannot be read: " + decoded.error());
  return std::move(*decoded);
}

CatalogObject read_catalog_object(CatalogKind kind, const Field& object) {
  JsonParser parser;
  auto decoded =
      parser.parse(to_json(checked_catalog_object(kind, object))).and_then([kind](Json json) {
        return decode_catalog_object(kind, json);
      });
  if (!decoded) object.fail("cannot be read: " + decoded.error());
  return std::move(*decoded);
}

void finish_rules(Pod& pod) {
  const auto is_open = [](const Requirement& requirement) {
    return requirement.values.size() == 1 && requirement.values[0] == kOwnValue;
  };
  const auto fill = [&](PodSelector& selector) {
    for (Requirement& requirement : selector) {
      const auto own = pod.labels.find(requirement.key);
      if (own && is_open(requirement)) requirement.values[0] = *own;
    }
    std::erase_if(selector, is_open);
  };
  PodRules rules = *pod.rules;
  for (PodAffinityTerm& term : rules.affinity) fill(term.selector);
  for (PodAffinityTerm& term : rules.anti_affinity) fill(term.selector);
  for (SpreadConstraint& constraint : rules.spread) fill(constraint.selector);
  for (ClaimUse& claim : rules.claims) {
    if (!claim.owner.empty())
      claim = {pod.ref.name + claim.name.substr(kDraftName.size()), pod.ref.uid};
  }
  if (rules != *pod.rules) pod.rules.edit() = std::move(rules);
}

void PriorityClasses::add(const Field& priority_class) {
  const int value = priority_class["value"]
                        .integer(std::numeric_limits<int32_t>::min(), 2'000'001'000)
                        .value_or(0);
  const Class added{value, priority_class["preemptionPolicy"].text() != "Never"};
  classes_[priority_class["metadata"]["name"].text()] = added;
  if (priority_class["globalDefault"].boolean(false) &&
      (!global_default_ || value < global_default_->value))
    global_default_ = added;
}

void PriorityClasses::learn_from(const Draft& admitted) {
  if (admitted.has_priority && !admitted.priority_class.empty()) {
    classes_.emplace(admitted.priority_class,
                     Class{admitted.pod.priority, admitted.pod.may_preempt});
  }
}

bool PriorityClasses::apply(Draft& draft) const {
  if (draft.has_priority) return true;
  std::optional<Class> own = global_default_.value_or(Class());
  if (!draft.priority_class.empty()) {
    const auto found = classes_.find(draft.priority_class);
    own = found != classes_.end() ? std::optional(found->second) : std::nullopt;
  }
  if (!own) return false;
  draft.pod.priority = own->value;
  draft.pod.may_preempt &= own->may_preempt;
  return true;
}

}  // namespace slicepack::simulate
