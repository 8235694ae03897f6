#include "simulate/claims.h"

#include <algorithm>

#include "model/keys.h"

namespace slicepack::simulate {
namespace {

bool asks_only_for_tpus(const ResourceClaimTemplate& asked) {
  return !asked.is_selective &&
         std::ranges::all_of(asked.requests, [](const DeviceRequest& request) {
           return request.device_class == kTpuDriver;
         });
}

std::string id_of(const Pod& pod, const PodResourceClaim& use) {
  return use.claim.empty() ? "template " + pod.ref.ns + "/" + use.from_template
                           : "claim " + pod.ref.ns + "/" + use.claim;
}

}  // namespace

Claims::Claims(const std::vector<Object>& objects) {
  for (const Object& object : objects) {
    if (const auto* node = std::get_if<Node>(&object.content))
      uses_devices_ |= node->labels.contains(keys::kTpuDriverLabel);
    const auto* known = std::get_if<CatalogObject>(&object.content);
    if (known == nullptr) continue;
    uses_devices_ |= resource_of(static_cast<CatalogKind>(known->index())).is_for_devices();
    has_resource_slices_ |= std::holds_alternative<ResourceSlice>(*known);
    if (const auto* claim = std::get_if<ResourceClaim>(known)) {
      is_plain_["claim " + claim->key] = asks_only_for_tpus(*claim);
    } else if (const auto* asked = std::get_if<ResourceClaimTemplate>(known)) {
      is_plain_["template " + asked->key] = asks_only_for_tpus(*asked);
    }
  }
}

void Claims::settle(Pod& pod) const {
  for (PodResourceClaim& use : pod.resource_claims) {
    if (!use.from_template.empty() && !is_plain_.contains(id_of(pod, use))) use.claim.clear();
  }
}

bool Claims::are_evaluated(const Pod& pod) const {
  return std::ranges::all_of(pod.resource_claims, [&](const PodResourceClaim& use) {
    const auto known = is_plain_.find(id_of(pod, use));
    return known != is_plain_.end() && known->second;
  });
}

std::vector<CatalogKind> Claims::complete() const {
  std::vector<CatalogKind> kinds;
  if (uses_devices_) kinds.push_back(CatalogKind::kResourceClaim);
  if (has_resource_slices_) kinds.push_back(CatalogKind::kResourceSlice);
  return kinds;
}

}  // namespace slicepack::simulate
