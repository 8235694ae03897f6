#include "kube/decoding/decode_capacity.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/keys.h"
#include "model/text.h"

namespace slicepack {
namespace {

ResourceClaimTemplate read_claim_spec(FieldReader& read, Json spec) {
  const Json devices = read.object(spec, "devices");
  ResourceClaimTemplate asked{.is_selective = !read.objects(devices, "constraints").empty()};
  for (const Json request : read.objects(devices, "requests")) {
    const std::vector<Json> alternatives = read.objects(request, "firstAvailable");
    Json exact = alternatives.empty() ? read.object(request, "exactly") : alternatives.front();
    // v1beta1 has these fields in the request itself.
    if (exact.is_null()) exact = request;
    asked.is_selective |= !alternatives.empty() || !read.objects(exact, "selectors").empty();
    // Access for monitoring takes the devices from nobody.
    if (read.flag(exact, "adminAccess")) continue;
    DeviceRequest& added = asked.requests.emplace_back(read.text(exact, "deviceClassName"));
    if (read.text(exact, "allocationMode") != "All")
      added.count = std::max(1, read.integer(exact, "count"));
  }
  return asked;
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

DynamicSlice read_dynamic_slice(FieldReader& read, Json object) {
  const Json metadata = object["metadata"];
  const Json spec = read.object(object, "spec");
  DynamicSlice slice{.uid = read.text(metadata, "uid"),
                     .formed_by = read.text(metadata["labels"], keys::kFormedBy),
                     .accelerator = read.text(spec, "type"),
                     .topology = read.text(spec, "topology"),
                     .partitions = read.texts(spec, "partitionIds"),
                     .terminating = !metadata["deletionTimestamp"].is_null()};
  for (const Json condition : read.objects(read.object(object, "status"), "conditions")) {
    if (condition["type"].text() != "Ready") continue;
    const std::string status = read.text(condition, "status");
    slice.ready = status == "True" || status == "true";
    const std::string_view reason = condition["reason"].text();
    if (reason != "FAILED" && reason != "SliceCreationFailed") continue;
    const std::string_view message = condition["message"].text();
    slice.failure = fmt::format("{}{}{}", reason, message.empty() ? "" : ": ", message);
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
  return claim;
}

ResourceClaimTemplate read_claim_template(FieldReader& read, Json object) {
  return read_claim_spec(read, read.object(read.object(object, "spec"), "spec"));
}

ResourceSlice read_resource_slice(FieldReader& read, Json object) {
  const Json spec = read.object(object, "spec");
  const Json pool = read.object(spec, "pool");
  return {.driver = read.text(spec, "driver"),
          .node = read.text(spec, "nodeName"),
          .pool = read.text(pool, "name"),
          .generation = parse_integer(read.text(pool, "generation")).value_or(0),
          .devices = std::ssize(read.objects(spec, "devices"))};
}

DeviceClass read_device_class(FieldReader& read, Json object) {
  const Json spec = read.object(object, "spec");
  DeviceClass device_class{.extended_resource = read.text(spec, "extendedResourceName")};
  for (const Json selector : read.objects(spec, "selectors")) {
    if (device_class.driver.empty())
      device_class.driver = driver_in(selector["cel"]["expression"].text());
  }
  return device_class;
}

}  // namespace slicepack
