#include "simulate/claims.h"

#include <algorithm>
#include <array>

#include "model/keys.h"

namespace slicepack::simulate {
namespace {

bool is_for_tpus(const DeviceRequest& request) { return request.device_class == kTpuDriver; }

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
      asked_["claim " + claim->key] = static_cast<const ResourceClaimTemplate&>(*claim);
    } else if (const auto* asked = std::get_if<ResourceClaimTemplate>(known)) {
      asked_["template " + asked->key] = *asked;
    }
  }
}

void Claims::settle(Pod& pod) const {
  for (PodResourceClaim& use : pod.resource_claims) {
    if (!use.from_template.empty() && !asked_.contains(id_of(pod, use))) use.claim.clear();
  }
}

void Claims::leave_out_unknown_devices(Pod& pod) const {
  const auto is_left_out = [&](const PodResourceClaim& use) {
    const auto known = asked_.find(id_of(pod, use));
    return !has_resource_slices_ && known != asked_.end() && !use.from_template.empty() &&
           known->second.unmodelled_field.empty() &&
           std::ranges::none_of(known->second.requests, is_for_tpus);
  };
  if (std::erase_if(pod.resource_claims, is_left_out) > 0 && pod.resource_claims.empty() &&
      pod.rules->unmodelled && pod.rules->unmodelled->cause == Unmodelled::Cause::kResourceClaims)
    pod.rules.edit().unmodelled->depends_on_host = false;
}

bool Claims::are_evaluated(const Pod& pod) const {
  return std::ranges::all_of(pod.resource_claims, [&](const PodResourceClaim& use) {
    const auto known = asked_.find(id_of(pod, use));
    return known != asked_.end() && known->second.unmodelled_field.empty() &&
           (has_resource_slices_ || std::ranges::all_of(known->second.requests, is_for_tpus));
  });
}

std::vector<CatalogKind> Claims::complete() const {
  std::vector<CatalogKind> kinds;
  if (uses_devices_) kinds.push_back(CatalogKind::kResourceClaim);
  if (has_resource_slices_)
    kinds.append_range(std::array{CatalogKind::kResourceSlice, CatalogKind::kDeviceClass});
  return kinds;
}

}  // namespace slicepack::simulate
