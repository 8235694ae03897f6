#include "simulate/schema.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <limits>

#include "kube/decoding/annotations.h"
#include "kube/decoding/field_reader.h"
#include "kube/decoding/in_tree.h"
#include "kube/decoding/timestamp.h"
#include "model/quantity.h"
#include "model/text.h"
#include "simulate/decoded_fields.h"

namespace slicepack::simulate {
namespace {

using document::Field;
using document::string_value;
using document::Value;

// Checks a field that is present, and returns what to keep of it.
using Check = std::function<Value(const Field&)>;
using Members = std::vector<std::pair<std::string_view, Check>>;

Value text(const Field& field) { return string_value(field.text()); }
Value boolean(const Field& field) { return string_value(field.boolean(false) ? "true" : "false"); }
Value ignored(const Field& /*field*/) { return {}; }

Value integer(const Field& field) {
  using Range = std::numeric_limits<int32_t>;
  return string_value(std::to_string(field.integer(Range::min(), Range::max()).value_or(0)));
}

Value grace_seconds(const Field& field) {
  if (!field) return text(field);
  const auto seconds = field.value().as_integer();
  if (!seconds) field.expected("a whole number of seconds");
  return string_value(std::to_string(*seconds));
}

Value timestamp(const Field& field) {
  if (!parse_timestamp(field.text())) field.expected("a time such as 2025-01-02T03:04:05Z");
  return text(field);
}

Value quantity(const Field& field) {
  const auto amount = parse_amount(field.key(), field.text("0"));
  if (!amount) field.fail("is wrong: " + amount.error());
  const std::string& typed = field.value().text;
  // Kubernetes' YAML reads an unquoted 010 as 8.
  if (!field.value().quoted && parse_integer(typed) && !field.value().as_integer()) {
    field.expected("written without a leading zero");
  }
  return string_value(field.text("0"));
}

Value annotation(const Field& field) {
  if (!reads_annotation(field.key())) return {};
  if (field && !field.value().is_scalar()) field.expected("text (put it in quotes, or after '|')");
  return text(field);
}

// Of a catalog object's annotations, only those that name a Slice's owner matter here.
Value slice_mark(const Field& field) {
  const bool is_read = field.key().starts_with("accelerator.gke.io/") ||
                       field.key().starts_with("cloud.google.com/");
  return is_read ? text(field) : Value();
}

Value misplaced_amounts(const Field& field) {
  field.fail("belongs under resources; check its indentation");
}

Value pod_level_quantity(const Field& field) {
  if (field.key().contains('/')) field.fail("belongs in a container's resources, not the pod's");
  return quantity(field);
}

// For a map next to a pod's spec, where that spec's keys end up when they are indented wrongly.
Check near_pod_spec(Check check) {
  return [check = std::move(check)](const Field& field) {
    refuse_pod_spec_keys(field);
    return check(field);
  };
}

Check one_of(std::vector<std::string_view> words) {
  return [words = std::move(words)](const Field& field) {
    if (!field.text().empty() && !std::ranges::contains(words, field.text())) {
      field.expected(fmt::format("one of {}", fmt::join(words, ", ")));
    }
    return text(field);
  };
}

Check list_of(Check check) {
  return [check = std::move(check)](const Field& field) {
    Value list{.kind = Value::Kind::kList};
    for (const Field& item : field.items()) list.items.push_back(check(item));
    return list;
  };
}

Check map_of(Check check) {
  return [check = std::move(check)](const Field& field) {
    Value map{.kind = Value::Kind::kMap};
    for (const Field& member : field.members()) {
      Value value = check(member);
      if (!value.is_null()) map.entries.emplace_back(member.key(), 0, std::move(value));
    }
    return map;
  };
}

using KeyCheck = void (Field::*)(const std::vector<std::string_view>&) const;

Check object(Members members, KeyCheck check_keys) {
  std::vector<std::string_view> keys;
  for (const auto& [key, check] : members) keys.push_back(key);
  return [members = std::move(members), keys = std::move(keys), check_keys](const Field& field) {
    if (field && !field.value().is_map()) field.expected("a map");
    if (check_keys != nullptr) (field.*check_keys)(keys);
    Value map{.kind = Value::Kind::kMap};
    for (const auto& [key, check] : members) {
      if (field.value().find(key) == nullptr) continue;
      const Field member = field[key];
      if (member) map.entries.emplace_back(std::string(key), 0, check(member));
    }
    return map;
  };
}

// For a map whose Kubernetes keys are all in `members`. Any other key is refused.
Check exactly(Members members) { return object(std::move(members), &Field::allow_only); }
// For a map that people type, and that has further keys in Kubernetes. Only typos are refused.
Check among(Members members) { return object(std::move(members), &Field::refuse_slips); }
// For a map that a program writes. Other keys are not checked.
Check picked(Members members) { return object(std::move(members), nullptr); }

Check metadata(const Check& annotations = map_of(annotation)) {
  const Check owner =
      picked({{"kind", text}, {"name", text}, {"uid", text}, {"controller", boolean}});
  return among({{"name", text},
                {"namespace", text},
                {"uid", text},
                {"creationTimestamp", timestamp},
                {"deletionTimestamp", text},
                {"labels", map_of(text)},
                {"annotations", annotations},
                {"ownerReferences", list_of(owner)}});
}

Check effect() { return one_of({"NoSchedule", "PreferNoSchedule", "NoExecute"}); }

Check conditions() {
  return list_of(
      picked({{"type", text}, {"status", text}, {"reason", text}, {"lastTransitionTime", text}}));
}

Check requirements() {
  return list_of(
      exactly({{"key", text},
               {"operator", one_of({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"})},
               {"values", list_of(text)}}));
}

Check node_selector() {
  const Check term =
      exactly({{"matchExpressions", requirements()}, {"matchFields", requirements()}});
  return exactly({{"nodeSelectorTerms", list_of(term)}});
}

Check label_selector() {
  return exactly({{"matchLabels", map_of(text)}, {"matchExpressions", requirements()}});
}

Check affinity() {
  const Check selector = label_selector();
  const Check pod_term = exactly({{"labelSelector", selector},
                                  {"namespaceSelector", selector},
                                  {"namespaces", list_of(text)},
                                  {"topologyKey", text},
                                  {"matchLabelKeys", list_of(text)},
                                  {"mismatchLabelKeys", list_of(text)}});
  const Check pod_rules =
      exactly({{kRequiredAffinity, list_of(pod_term)}, {kPreferredAffinity, ignored}});
  const Check node_rules =
      exactly({{kRequiredAffinity, node_selector()}, {kPreferredAffinity, ignored}});
  return exactly(
      {{"nodeAffinity", node_rules}, {"podAffinity", pod_rules}, {"podAntiAffinity", pod_rules}});
}

Check spread_constraint() {
  const Check keys = exactly({{"maxSkew", integer},
                              {"minDomains", integer},
                              {"topologyKey", text},
                              {"whenUnsatisfiable", one_of({"DoNotSchedule", "ScheduleAnyway"})},
                              {"labelSelector", label_selector()},
                              {"matchLabelKeys", list_of(text)},
                              {"nodeAffinityPolicy", one_of({"Honor", "Ignore"})},
                              {"nodeTaintsPolicy", one_of({"Honor", "Ignore"})}});
  return [keys](const Field& field) {
    Value kept = keys(field);
    if (!field["maxSkew"].integer(1, std::numeric_limits<int32_t>::max()))
      field["maxSkew"].fail("is missing");
    if (field["topologyKey"].text().empty()) field["topologyKey"].fail("is missing");
    return kept;
  };
}

Members with_in_tree_types(Members members) {
  for (const InTreeType& type : kInTreeTypes)
    members.emplace_back(type.field, picked({{type.id_field, text}}));
  return members;
}

Check pod_volume() {
  return picked(with_in_tree_types({{"name", text},
                                    {"persistentVolumeClaim", among({{"claimName", text}})},
                                    {"ephemeral", picked({})}}));
}

Value port_number(const Field& field) {
  return string_value(std::to_string(field.integer(0, 65535).value_or(0)));
}

Check pod() {
  const Check amounts = map_of(quantity);
  const Check resources =
      exactly({{"requests", amounts}, {"limits", amounts}, {"claims", ignored}});
  const Check port = among(
      {{"containerPort", text}, {"hostPort", port_number}, {"hostIP", text}, {"protocol", text}});
  const Check containers = list_of(near_pod_spec(among({{"name", text},
                                                        {"resources", resources},
                                                        {"restartPolicy", text},
                                                        {"ports", list_of(port)},
                                                        {"requests", misplaced_amounts},
                                                        {"limits", misplaced_amounts}})));
  const Check pod_resources =
      exactly({{"requests", map_of(pod_level_quantity)}, {"limits", map_of(pod_level_quantity)}});
  const Check toleration = exactly({{"key", text},
                                    {"operator", one_of({"Equal", "Exists", "Gt", "Lt"})},
                                    {"value", text},
                                    {"effect", effect()},
                                    {"tolerationSeconds", ignored}});
  const Check named = list_of(picked({{"name", text}}));
  const Check claims = list_of(
      among({{"name", text}, {"resourceClaimName", text}, {"resourceClaimTemplateName", text}}));
  const Check statuses =
      list_of(picked({{"name", text}, {"resources", resources}, {"allocatedResources", amounts}}));
  return among({{"metadata", near_pod_spec(metadata())},
                {"spec", among({{"schedulerName", text},
                                {"nodeName", text},
                                {"nodeSelector", map_of(text)},
                                {"affinity", affinity()},
                                {"tolerations", list_of(toleration)},
                                {"priority", integer},
                                {"priorityClassName", text},
                                {"preemptionPolicy", text},
                                {"activeDeadlineSeconds", text},
                                {"terminationGracePeriodSeconds", grace_seconds},
                                {"resourceClaims", claims},
                                {"schedulingGates", named},
                                {"containers", containers},
                                {"initContainers", containers},
                                {"resources", pod_resources},
                                {"overhead", amounts},
                                {"hostNetwork", boolean},
                                {"volumes", list_of(pod_volume())},
                                {"topologySpreadConstraints", list_of(spread_constraint())}})},
                {"status", picked({{"phase", text},
                                   {"startTime", text},
                                   {"conditions", conditions()},
                                   {"resourceClaimStatuses", claims},
                                   {"containerStatuses", statuses},
                                   {"initContainerStatuses", statuses},
                                   {"resources", resources},
                                   {"allocatedResources", amounts}})}});
}

Check node() {
  const Check taint =
      exactly({{"key", text}, {"value", text}, {"effect", effect()}, {"timeAdded", ignored}});
  return among({{"metadata", metadata()},
                {"spec", among({{"unschedulable", boolean}, {"taints", list_of(taint)}})},
                {"status", among({{"allocatable", map_of(quantity)},
                                  {"capacity", map_of(quantity)},
                                  {"conditions", conditions()},
                                  {"declaredFeatures", list_of(text)}})}});
}

// Also keeps the keys that `check` does not know, for the decoder to notice.
Check open(Check check) {
  return [check = std::move(check)](const Field& field) {
    Value kept = check(field);
    for (const Value::Entry& entry : field.value().entries) {
      if (kept.find(entry.key) == nullptr && !entry.value.is_null())
        kept.ensure(entry.key) = as_typed(entry.value);
    }
    return kept;
  };
}

Check device_selectors() { return list_of(picked({{"cel", picked({{"expression", text}})}})); }

Check claim_spec() {
  Members request{{"deviceClassName", text},
                  {"allocationMode", one_of({"All", "ExactCount"})},
                  {"count", integer},
                  {"adminAccess", boolean},
                  {"selectors", device_selectors()}};
  const Check exact = open(among(request));
  request.append_range(Members{{"exactly", exact}, {"firstAvailable", list_of(exact)}});
  return among({{"devices", open(among({{"requests", list_of(open(among(request)))},
                                        {"constraints", list_of(picked({}))}}))}});
}

Check catalog_status() {
  return picked({{"phase", text},
                 {"conditions", conditions()},
                 {"allocation", open(picked({{"nodeSelector", node_selector()}}))},
                 {"reservedFor", list_of(picked({{"uid", text}}))}});
}

Check catalog_spec(CatalogKind kind) {
  if (kind == CatalogKind::kSlice)
    return among({{"type", text}, {"topology", text}, {"partitionIds", list_of(text)}});
  if (kind == CatalogKind::kResourceClaim) return claim_spec();
  if (kind == CatalogKind::kClaimTemplate) return among({{"spec", claim_spec()}});
  if (kind == CatalogKind::kResourceSlice) {
    return among({{"driver", text},
                  {"nodeName", text},
                  {"pool", among({{"name", text}, {"generation", text}})},
                  {"devices", list_of(open(picked({{"name", text}})))}});
  }
  if (kind == CatalogKind::kDeviceClass)
    return among({{"extendedResourceName", text}, {"selectors", device_selectors()}});
  if (kind == CatalogKind::kDeviceTaintRule)
    return among({{"deviceSelector", open(picked({}))}, {"taint", open(picked({}))}});
  if (kind == CatalogKind::kCsiDriver) return among({{"preventPodSchedulingIfMissing", boolean}});
  if (kind == CatalogKind::kClaim)
    return among({{"volumeName", text}, {"accessModes", list_of(text)}});
  if (kind == CatalogKind::kVolume) {
    return among(with_in_tree_types({{"nodeAffinity", exactly({{"required", node_selector()}})},
                                     {"csi", among({{"driver", text}, {"volumeHandle", text}})}}));
  }
  if (kind == CatalogKind::kCsiNode) {
    return among({{"drivers", list_of(among({{"name", text},
                                             {"allocatable", among({{"count", integer}})}}))}});
  }
  if (kind == CatalogKind::kAttachment) {
    return among({{"nodeName", text},
                  {"attacher", text},
                  {"source", picked({{"persistentVolumeName", text}})}});
  }
  return picked({});
}

}  // namespace

void refuse_pod_spec_keys(const Field& field) {
  for (const std::string_view key :
       {"nodeSelector", "affinity", "tolerations", "priorityClassName", "schedulerName"}) {
    if (field.value().find(key) == nullptr) continue;
    field[key].fail("belongs in the pod's spec; check its indentation");
  }
}

Value checked_pod(const Field& pod_field) {
  static const Check kCheck = near_pod_spec(pod());
  Value kept = kCheck(pod_field);
  add_decoded_fields(pod_field.value(), protobuf::schema_of("Pod"), kept);
  return kept;
}

Value checked_node(const Field& node_field) {
  static const Check kCheck = node();
  Value kept = kCheck(node_field);
  add_decoded_fields(node_field.value(), protobuf::schema_of("Node"), kept);
  return kept;
}

Value checked_budget(const Field& budget) {
  static const Check kCheck = among({{"spec", among({{"selector", label_selector()}})},
                                     {"status", picked({{"disruptionsAllowed", integer}})}});
  return kCheck(budget);
}

Value checked_catalog_object(CatalogKind kind, const Field& object) {
  static const std::vector<Check> kChecks = [] {
    std::vector<Check> checks;
    checks.reserve(kCatalogResources.size());
    for (const CatalogResource& resource : kCatalogResources) {
      checks.push_back(among({{"metadata", metadata(map_of(slice_mark))},
                              {"spec", open(catalog_spec(resource.id))},
                              {"status", catalog_status()}}));
    }
    return checks;
  }();
  return kChecks[static_cast<size_t>(kind)](object);
}

}  // namespace slicepack::simulate
