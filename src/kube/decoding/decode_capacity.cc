#include "kube/decoding/decode_capacity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "model/keys.h"
#include "model/text.h"

namespace slicepack {
namespace {

constexpr std::array<std::string_view, 4> kPlainRequestFields{"name", "deviceClassName",
                                                              "allocationMode", "count"};

// Selectors and constraints only narrow the choice of devices. Any other field may widen it.
void note_fields(Json object, std::string_view path, std::span<const std::string_view> plain,
                 ResourceClaimTemplate& asked) {
  for (const auto& [name, value] : object.members()) {
    const bool is_empty = value.is_null() || (value.is_array() && value.elements().empty());
    if (is_empty || name == "adminAccess" || std::ranges::contains(plain, name)) continue;
    if (asked.unmodelled_field.empty()) asked.unmodelled_field = fmt::format("{}{}", path, name);
    asked.is_flexible |= name != "selectors" && name != "constraints";
  }
}

ResourceClaimTemplate read_claim_spec(FieldReader& read, Json spec) {
  using Names = std::initializer_list<std::string_view>;
  const Json devices = read.object(spec, "devices");
  ResourceClaimTemplate asked;
  note_fields(spec, "spec.", Names{"devices"}, asked);
  note_fields(devices, "spec.devices.", Names{"requests", "config"}, asked);
  for (const Json request : read.objects(devices, "requests")) {
    const std::vector<Json> alternatives = read.objects(request, "firstAvailable");
    Json exact = read.object(request, "exactly");
    // v1beta1 has these fields in the request itself.
    if (exact.is_null()) {
      note_fields(request, "spec.devices.requests.", kPlainRequestFields, asked);
      exact = alternatives.empty() ? request : alternatives.front();
    } else {
      note_fields(request, "spec.devices.requests.", Names{"name", "exactly"}, asked);
      note_fields(exact, "spec.devices.requests.exactly.", kPlainRequestFields, asked);
    }
    // Access for monitoring takes the devices from nobody.
    if (read.flag(exact, "adminAccess")) continue;
    DeviceRequest& added = asked.requests.emplace_back(read.text(exact, "deviceClassName"));
    if (read.text(exact, "allocationMode") != "All")
      added.count = std::max(1, read.integer(exact, "count"));
  }
  return asked;
}

// kube-scheduler ignores any other effect.
bool bars_claims(Json taint) {
  return taint["effect"].text() == "NoSchedule" || taint["effect"].text() == "NoExecute";
}

std::string attribute_value(FieldReader& read, Json value) {
  for (const auto& [key, type] :
       {std::pair("string", Device::kString), {"bool", Device::kBool}, {"int", Device::kInt}}) {
    if (!value[key].is_null()) return static_cast<char>(type) + read.text(value, key);
  }
  return {Device::kOther};
}

// With counters, sharing and the like, whether a device is free depends on more than who has it.
std::string unmodelled_field_of_device(Json device) {
  constexpr auto kPlain =
      std::to_array<std::string_view>({"name", "attributes", "capacity", "taints", "bindsToNode",
                                       "bindingConditions", "bindingFailureConditions"});
  for (const auto& [name, value] : device.members()) {
    if (!value.is_null() && value.dump() != "false" && !std::ranges::contains(kPlain, name))
      return "has the field " + quote(fmt::format("spec.devices.{}", name));
  }
  return "";
}

void add_device(FieldReader& read, Json entry, ResourceSlice& slice) {
  // v1beta1 has all but the name in `basic`.
  const Json fields = entry["basic"].is_null() ? entry : read.object(entry, "basic");
  Device& device = slice.devices.emplace_back(read.text(entry, "name"));
  for (const auto& [name, value] : read.object(fields, "attributes").members()) {
    device.attributes.set(
        name.contains('/') ? std::string(name) : fmt::format("{}/{}", slice.driver, name),
        attribute_value(read, value));
  }
  device.attributes.shrink_to_fit();
  device.tainted = std::ranges::any_of(read.objects(fields, "taints"), bars_claims);
  if (slice.unmodelled.empty()) slice.unmodelled = unmodelled_field_of_device(fields);
}

// A selector that is not in CEL comes out empty, which is no expression.
std::vector<std::string> read_selectors(FieldReader& read, Json parent) {
  std::vector<std::string> expressions;
  for (const Json selector : read.objects(parent, "selectors"))
    expressions.emplace_back(selector["cel"]["expression"].text());
  return expressions;
}

// Reads the owner labels or annotations of xpk's controller for Kueue, of its successor, and of
// GKE's slice provisioner.
std::optional<SliceOwner> read_owner(Json metadata) {
  const auto mark = [&metadata](std::string_view key) {
    return metadata["annotations"][key].string().or_else(
        [&] { return metadata["labels"][key].string(); });
  };
  for (const auto& [name, ns] :
       {std::pair("accelerator.gke.io/owner-workload-name",
                  "accelerator.gke.io/owner-workload-namespace"),
        {"kueue.gke.io/tpu-slice-used-by-workload", "kueue.gke.io/tpu-slice-used-by-namespace"},
        {"cloud.google.com/slice-owner-name", "cloud.google.com/slice-owner-namespace"}}) {
    if (const auto workload = mark(name); workload && !workload->empty())
      return SliceOwner{std::string(mark(ns).value_or("")), std::string(*workload)};
  }
  return mark("cloud.google.com/managed-by") ? std::optional(SliceOwner()) : std::nullopt;
}

void read_readiness(FieldReader& read, Json condition, DynamicSlice& slice) {
  const std::string status = read.text(condition, "status");
  const std::string_view reason = condition["reason"].text();
  if (reason == "FAILED" || reason == "SliceCreationFailed") {
    const std::string_view message = condition["message"].text();
    slice.failure = fmt::format("{}{}{}", reason, message.empty() ? "" : ": ", message);
    return;
  }
  slice.ready = status == "True" || status == "true";
  // A failed probe comes as False or as Unknown.
  slice.in_doubt = !slice.ready && (status == "Unknown" || reason == "SliceHealthProbeFailed");
}

// The X of `device.driver == "X"`, which is how drivers' own classes begin.
std::string driver_in(std::string_view expression) {
  constexpr std::string_view kField = "device.driver";
  const size_t at = expression.find(kField);
  if (at == std::string_view::npos || expression.contains("||")) return "";
  std::string_view rest = trim(expression.substr(at + kField.size()));
  if (!rest.starts_with("==")) return "";
  rest = trim(rest.substr(2));
  if (!rest.starts_with('"') && !rest.starts_with('\'')) return "";
  return std::string(rest.substr(1, rest.find(rest.front(), 1) - 1));
}

}  // namespace

DynamicSlice read_dynamic_slice(Json object) {
  FieldReader read;
  const Json metadata = object["metadata"];
  const Json spec = read.object(object, "spec");
  DynamicSlice slice{.uid = read.text(metadata, "uid"),
                     .formed_by = read.text(metadata["labels"], keys::kFormedBy),
                     .accelerator = read.text(spec, "type"),
                     .topology = read.text(spec, "topology"),
                     .partitions = read.texts(spec, "partitionIds"),
                     .terminating = !metadata["deletionTimestamp"].is_null(),
                     .owner = read_owner(metadata)};
  for (const Json condition : read.objects(read.object(object, "status"), "conditions")) {
    if (condition["type"].text() == "Ready") read_readiness(read, condition, slice);
  }
  if (!read.fault().empty()) {
    slice.ready = false;
    slice.in_doubt = slice.failure.empty();
  }
  return slice;
}

ResourceClaim read_resource_claim(FieldReader& read, Json object) {
  const Json status = read.object(object, "status");
  const Json allocation = read.object(status, "allocation");
  ResourceClaim claim{read_claim_spec(read, read.object(object, "spec"))};
  claim.version = read.text(object["metadata"], "resourceVersion");
  claim.allocated = !allocation.is_null();
  for (const NodeSelectorTerm& term :
       read.node_selector(allocation, "nodeSelector").value_or(std::vector<NodeSelectorTerm>())) {
    if (term.fields.size() == 1 && term.fields[0].values.size() == 1)
      claim.node = term.fields[0].values[0];
  }
  for (const Json consumer : read.objects(status, "reservedFor"))
    claim.reserved_for.push_back(read.text(consumer, "uid"));
  for (const Json result : read.objects(read.object(allocation, "devices"), "results")) {
    if (!read.flag(result, "adminAccess"))
      claim.devices.push_back(
          {read.text(result, "driver"), read.text(result, "pool"), read.text(result, "device")});
  }
  return claim;
}

ResourceClaimTemplate read_claim_template(FieldReader& read, Json object) {
  return read_claim_spec(read, read.object(read.object(object, "spec"), "spec"));
}

ResourceSlice read_resource_slice(FieldReader& read, Json object) {
  const Json spec = read.object(object, "spec");
  const Json pool = read.object(spec, "pool");
  ResourceSlice slice{
      .driver = read.text(spec, "driver"),
      .node = read.text(spec, "nodeName"),
      .pool = read.text(pool, "name"),
      .generation = parse_integer(read.text(pool, "generation")).value_or(0),
      .unmodelled = unknown_field_in(
          spec, "spec.",
          {"allNodes", "devices", "driver", "nodeName", "nodeSelector", "partitionTypeAttribute",
           "perDeviceNodeSelection", "pool", "sharedCounters"})};
  if (slice.node.empty()) slice.unmodelled = "has no spec.nodeName";
  for (const Json device : read.objects(spec, "devices")) add_device(read, device, slice);
  return slice;
}

DeviceClass read_device_class(FieldReader& read, Json object) {
  const Json spec = read.object(object, "spec");
  DeviceClass device_class{.extended_resource = read.text(spec, "extendedResourceName"),
                           .selectors = read_selectors(read, spec),
                           .unmodelled = unknown_field_in(
                               spec, "spec.", {"config", "extendedResourceName", "selectors"})};
  for (const std::string& expression : device_class.selectors) {
    if (device_class.driver.empty()) device_class.driver = driver_in(expression);
  }
  return device_class;
}

DeviceTaintRule read_device_taint_rule(FieldReader& read, Json object) {
  const Json spec = read.object(object, "spec");
  const Json selector = read.object(spec, "deviceSelector");
  DeviceTaintRule rule{.bars = !selector.is_null() && bars_claims(spec["taint"]),
                       .devices = {read.text(selector, "driver"), read.text(selector, "pool"),
                                   read.text(selector, "device")},
                       .device_class = read.text(selector, "deviceClassName"),
                       .selectors = read_selectors(read, selector),
                       .unmodelled = unknown_field_in(spec, "spec.", {"deviceSelector", "taint"})};
  if (rule.unmodelled.empty())
    rule.unmodelled =
        unknown_field_in(selector, "spec.deviceSelector.",
                         {"device", "deviceClassName", "driver", "pool", "selectors"});
  return rule;
}

}  // namespace slicepack
