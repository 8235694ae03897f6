#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "placement/objection.h"
#include "placement/rules/residents.h"

// What a pod's volume claims demand whatever the node: each must exist and be bound, and one that
// is ReadWriteOncePod must have no other user.
namespace slicepack::rules {

// Nothing if the claims are in order, or if only kube-scheduler can tell.
std::optional<Objection> check_claims(const Catalog& catalog, const Footprint& pod);

// The names of the pod's ReadWriteOncePod claims.
std::vector<std::string_view> single_pod_claims(const Catalog& catalog, const Footprint& pod);

// Visits the pods that mount that claim of the namespace. kube-scheduler leaves nominated pods out.
void for_each_user(const View& view, const std::string& ns, std::string_view claim,
                   const std::function<void(const Resident&)>& visit);

std::optional<Objection> check_single_pod_claims(const View& view, const Footprint& pod);

// The CSIDrivers of the volumes that the pod has, or will get.
std::vector<const CsiDriver*> drivers_of(const Catalog& catalog, const Footprint& pod);

}  // namespace slicepack::rules
