#include "kube/decoding/decode.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/effects.h"
#include "kube/decoding/annotations.h"
#include "kube/decoding/field_reader.h"
#include "kube/decoding/pod_requests.h"
#include "kube/decoding/pod_rules.h"
#include "kube/decoding/protobuf_schema.h"
#include "kube/decoding/timestamp.h"
#include "model/digest.h"
#include "model/keys.h"
#include "model/text.h"

namespace slicepack {
namespace {

constexpr std::string_view kNoName = "metadata.name is missing";

std::string namespace_of(FieldReader& read, Json metadata) {
  std::string ns = read.text(metadata, "namespace");
  return ns.empty() ? "default" : ns;
}

std::optional<Time> read_time(FieldReader& read, Json parent, std::string_view key) {
  const std::string text = read.text(parent, key);
  const auto time = parse_timestamp(text);
  if (!time && !text.empty()) read.fail(key, quote(text) + " is not an RFC 3339 time");
  return time;
}

void read_metadata(FieldReader& read, Json metadata, Pod& pod) {
  pod.ref.ns = namespace_of(read, metadata);
  pod.ref.uid = read.text(metadata, "uid");
  if (pod.ref.uid.empty()) pod.ref.uid = pod.ref.ns + "/" + pod.ref.name;
  pod.created = read_time(read, metadata, "creationTimestamp").value_or(Time());
  pod.terminating = !metadata["deletionTimestamp"].is_null();
  pod.grace_ends = parse_timestamp(metadata["deletionTimestamp"].text());
  pod.labels = read.labels(metadata, "labels");
  pod.annotations = read.labels(metadata, "annotations", keys::is_relevant_annotation);
  for (const Json owner : read.objects(metadata, "ownerReferences")) {
    if (!read.flag(owner, "controller")) continue;
    pod.controller = {.kind = read.text(owner, "kind"),
                      .name = read.text(owner, "name"),
                      .uid = read.text(owner, "uid"),
                      .api_version = read.text(owner, "apiVersion")};
  }
  pod.permanent = (pod.controller && pod.controller->kind == "DaemonSet") ||
                  !metadata["annotations"][kMirrorAnnotation].is_null();
}

Toleration read_toleration(FieldReader& read, Json entry) {
  Toleration toleration{.key = read.text(entry, "key"),
                        .value = read.text(entry, "value"),
                        .effect = read.text(entry, "effect")};
  const std::string op = read.text(entry, "operator");
  if (op == "Gt" || op == "Lt") {
    toleration.comparison = op == "Gt" ? Toleration::Comparison::kGt : Toleration::Comparison::kLt;
  } else if (!op.empty() && op != "Equal") {
    toleration.any_value = true;
    if (op != "Exists") read.note_unknown_operator(op);
  }
  return toleration;
}

// As in the kubelet, a container's last value of a variable counts. Among containers, the first
// that sets it wins.
void read_environment(FieldReader& read, Json spec, Pod& pod) {
  for (const Json container : read.objects(spec, "containers") | std::views::reverse) {
    for (const Json variable : container["env"].elements()) {
      const std::string_view name = variable["name"].text();
      if (!keys::is_relevant_variable(name)) continue;
      const std::string value = read.text(variable, "value");
      if (!value.empty()) pod.environment.set(name, value);
    }
  }
}

void read_resource_claims(FieldReader& read, Json spec, Json status, Pod& pod) {
  const std::vector<Json> generated = read.objects(status, "resourceClaimStatuses");
  for (const Json entry : read.objects(spec, "resourceClaims")) {
    PodResourceClaim use{read.text(entry, "resourceClaimName"),
                         read.text(entry, "resourceClaimTemplateName")};
    const auto made = std::ranges::find(generated, entry["name"].text(),
                                        [](Json each) { return each["name"].text(); });
    if (made != generated.end()) use.claim = read.text(*made, "resourceClaimName");
    // A status without a name says that no claim is needed.
    if (made == generated.end() || !use.claim.empty())
      pod.resource_claims.push_back(std::move(use));
  }
}

// The API server accepts any 64-bit number, and takes a negative number for 1.
void read_grace_period(FieldReader& read, Json spec, Pod& pod) {
  constexpr std::string_view kKey = "terminationGracePeriodSeconds";
  constexpr std::chrono::seconds kLongest = std::chrono::years(10);
  const std::string text = read.text(spec, kKey);
  if (const auto seconds = parse_integer(text)) {
    pod.grace_period = std::min(std::chrono::seconds(*seconds < 0 ? 1 : *seconds), kLongest);
  } else if (!text.empty()) {
    read.fail(kKey, quote(text) + " is not a 64-bit whole number");
  }
}

void read_spec(FieldReader& read, Json spec, Pod& pod) {
  pod.scheduler_name = read.text(spec, "schedulerName");
  if (pod.scheduler_name.empty()) pod.scheduler_name = "default-scheduler";
  pod.node = read.text(spec, "nodeName");
  pod.node_selector = read.labels(spec, "nodeSelector");
  pod.node_affinity = read.node_selector(read.object(read.object(spec, "affinity"), "nodeAffinity"),
                                         kRequiredAffinity);
  for (const Json entry : read.objects(spec, "tolerations")) {
    pod.tolerations.push_back(read_toleration(read, entry));
  }
  pod.priority = read.integer(spec, "priority");
  if (const int32_t seconds = read.integer(spec, "activeDeadlineSeconds"); seconds > 0) {
    pod.active_deadline = std::chrono::seconds(seconds);
  }
  read_grace_period(read, spec, pod);
  pod.may_preempt = read.text(spec, "preemptionPolicy") != "Never";

  pod.gated = !read.objects(spec, "schedulingGates").empty();
  if (PodRules rules = read_pod_rules(read, spec, pod); rules != *pod.rules) {
    pod.rules.edit() = std::move(rules);
  }
}

std::optional<EvictionCause> our_mark(Json condition) {
  const std::string_view message = condition["message"].text();
  // kube-scheduler's own mark starts with the profile's name, which looks like our prefix.
  if (!message.starts_with(kMessagePrefix) ||
      message.substr(kMessagePrefix.size()).starts_with("preempting to accommodate")) {
    return std::nullopt;
  }
  for (const auto cause : kEvictionCauses) {
    if (condition["reason"].text() == disruption_reason(cause)) return cause;
  }
  return std::nullopt;
}

// YAML turns an unquoted True into a boolean.
bool has_status(FieldReader& read, Json condition, bool wanted) {
  const std::string status = read.text(condition, "status");
  return wanted ? status == "True" || status == "true" : status == "False" || status == "false";
}

void read_status(FieldReader& read, Json status, Pod& pod) {
  pod.nominated_node = read.text(status, "nominatedNodeName");
  const std::string phase = read.text(status, "phase");
  if (phase == "Succeeded") pod.phase = PodPhase::kSucceeded;
  if (phase == "Failed") pod.phase = PodPhase::kFailed;
  pod.started = parse_timestamp(status["startTime"].text());
  for (const Json condition : read.objects(status, "conditions")) {
    const std::string_view type = condition["type"].text();
    if (type == "PodScheduled" && has_status(read, condition, true)) {
      if (!pod.started) pod.started = parse_timestamp(condition["lastTransitionTime"].text());
    } else if (type == "PodScheduled" && has_status(read, condition, false)) {
      pod.said_unscheduled = true;
      if (condition["reason"].text() == "Unschedulable") {
        pod.unschedulable_message = read.text(condition, "message");
      }
    } else if (type == "DisruptionTarget" && has_status(read, condition, true)) {
      pod.marked_for_eviction = our_mark(condition);
      if (pod.marked_for_eviction) pod.eviction_message = condition["message"].text();
    }
  }
}

// A repair can give a node's name to another machine, or another name to its machine.
uint64_t machine_of(const Labels& labels, Json metadata, Json status) {
  if (const auto host = labels.find(keys::kPhysicalHost))
    return Digest()
        .add(labels.get(keys::kBlock))
        .add(labels.get(keys::kSubBlock))
        .add(*host)
        .value();
  const std::string_view system = status["nodeInfo"]["systemUUID"].text();
  const std::string_view id = system.empty() ? metadata["uid"].text() : system;
  return id.empty() ? 0 : Digest().add(id).value();
}

std::expected<Json, std::string> parse(std::string_view json) {
  thread_local JsonParser parser;
  return parser.parse(json);
}

}  // namespace

std::expected<Pod, std::string> decode_pod(Json object) {
  FieldReader read;
  Pod pod;
  const Json metadata = read.object(object, "metadata");
  pod.ref.name = read.text(metadata, "name");
  if (pod.ref.name.empty()) return std::unexpected(std::string(kNoName));
  const Json spec = read.object(object, "spec");
  const Json status = read.object(object, "status");
  read_metadata(read, metadata, pod);
  read_resource_claims(read, spec, status, pod);
  read_spec(read, spec, pod);
  read_environment(read, spec, pod);
  read_status(read, status, pod);
  pod.requests = read_pod_requests(read, spec, status);
  pod.decode_fault = read.fault();
  return pod;
}

Pod decode_template(Json object) {
  FieldReader read;
  Pod pod;
  const Json spec = read.object(object, "spec");
  read_metadata(read, read.object(object, "metadata"), pod);
  read_resource_claims(read, spec, Json(), pod);
  read_spec(read, spec, pod);
  pod.requests = read_template_requests(read, spec);
  pod.tolerate_extended_resources();
  pod.decode_fault = read.fault();
  return pod;
}

std::expected<Node, std::string> decode_node(Json object) {
  FieldReader read;
  const Json metadata = read.object(object, "metadata");
  const Json spec = read.object(object, "spec");
  const Json status = read.object(object, "status");
  // The API server makes a missing allocatable equal to the capacity.
  Node node{.name = read.text(metadata, "name"),
            .labels = read.labels(metadata, "labels"),
            .allocatable = read.resources(
                status, status["allocatable"].is_null() ? "capacity" : "allocatable"),
            .cordoned = read.flag(spec, "unschedulable")};
  if (node.name.empty()) return std::unexpected(std::string(kNoName));
  node.scale_down_disabled = metadata["annotations"][keys::kScaleDownDisabled].string();
  node.kept_by = metadata["annotations"][keys::kKeptBy].text();
  node.removed_at = parse_timestamp(metadata["annotations"][keys::kTerminationTime].text());
  node.machine = machine_of(node.labels, metadata, status);
  node.declared_features = read.texts(status, "declaredFeatures");
  node.unknown_field = protobuf::unknown_field(spec, protobuf::node_spec_schema()).value_or("");
  for (const Json entry : read.objects(spec, "taints")) {
    Taint taint{.key = read.text(entry, "key"),
                .value = read.text(entry, "value"),
                .effect = read.text(entry, "effect")};
    if (taint.effect == "NoSchedule" || taint.effect == "NoExecute") {
      node.taints.push_back(std::move(taint));
    } else if (taint.effect == "PreferNoSchedule") {
      node.discouraged = true;
    } else {
      read.fail("taints", fmt::format("the effect {} is not NoSchedule, NoExecute or "
                                      "PreferNoSchedule",
                                      quote(taint.effect)));
    }
  }
  for (const Json condition : read.objects(status, "conditions")) {
    if (condition["type"].text() == "Ready") node.ready = has_status(read, condition, true);
  }
  if (!read.fault().empty()) return std::unexpected(read.fault());
  return node;
}

std::expected<DisruptionBudget, std::string> decode_budget(Json object) {
  FieldReader read;
  const Json metadata = read.object(object, "metadata");
  DisruptionBudget budget{
      .ns = namespace_of(read, metadata),
      .name = read.text(metadata, "name"),
      .disruptions_allowed = read.integer(read.object(object, "status"), "disruptionsAllowed")};
  if (budget.name.empty()) return std::unexpected(std::string(kNoName));
  const Json selector = read.object(read.object(object, "spec"), "selector");
  if (!selector.is_null()) budget.selector = read.selector(selector);
  for (const std::string& word : read.unknown_operators()) {
    read.fail("selector", fmt::format("the operator {} is unknown", quote(word)));
  }
  if (!read.fault().empty()) return std::unexpected(read.fault());
  return budget;
}

std::expected<Pod, std::string> decode_pod(std::string_view json) {
  return parse(json).and_then([](Json object) { return decode_pod(object); });
}

std::expected<Node, std::string> decode_node(std::string_view json) {
  return parse(json).and_then([](Json object) { return decode_node(object); });
}

std::expected<DisruptionBudget, std::string> decode_budget(std::string_view json) {
  return parse(json).and_then([](Json object) { return decode_budget(object); });
}

std::string_view disruption_reason(EvictionCause cause) {
  constexpr std::array<std::string_view, kEvictionCauses.size()> kReasons{
      "PreemptionByScheduler", "RelocationBySlicepack", "ReclaimBySlicepack",
      "BackfillBySlicepack",   "MoveBySlicepack",       "IncompleteBySlicepack",
      "DeadlockBySlicepack",   "BookingBySlicepack",    "MaxRuntimeBySlicepack"};
  return kReasons[std::to_underlying(cause)];
}

}  // namespace slicepack
