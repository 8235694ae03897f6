#include "placement/rules/claims.h"

#include <algorithm>

namespace slicepack::rules {
namespace {

// Whether the claim is bound by another controller, rather than by kube-scheduler for the pod.
bool binds_by_itself(const Catalog& catalog, const PersistentVolumeClaim& claim) {
  if (!claim.volume.empty()) return true;
  if (const StorageClass* known = catalog.find_storage_class(claim.storage_class)) {
    return !known->waits_for_first_consumer;
  }
  return catalog.watched(CatalogKind::kStorageClass);
}

std::optional<Objection> check_claim(const Catalog& catalog, const std::string& ns,
                                     const ClaimUse& use) {
  using enum Objection::Rule;
  const PersistentVolumeClaim* claim = catalog.find_claim(ns, use.name);
  if (claim == nullptr) {
    if (!catalog.watched(CatalogKind::kClaim)) return std::nullopt;
    return Objection{kClaimMissing, use.name};
  }
  if (claim->lost) return Objection{kClaimLost, use.name};
  if (claim->terminating) return Objection{kClaimTerminating, use.name};
  if (!use.owner.empty() && use.owner != claim->controller_uid)
    return Objection{kClaimOfAnother, use.name};
  if (!claim->bound && binds_by_itself(catalog, *claim)) return Objection{kClaimUnbound, use.name};
  if (claim->bound && catalog.find_volume(claim->volume) == nullptr &&
      catalog.watched(CatalogKind::kVolume)) {
    return Objection{kVolumeMissing, claim->volume};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Objection> check_claims(const Catalog& catalog, const Footprint& pod) {
  for (const ClaimUse& use : pod.rules().claims) {
    if (auto objection = check_claim(catalog, pod.ns(), use)) return objection;
  }
  return std::nullopt;
}

std::vector<const CsiDriver*> drivers_of(const Catalog& catalog, const Footprint& pod) {
  std::vector<const CsiDriver*> drivers;
  const auto add = [&](const CsiVolume& volume) {
    const CsiDriver* driver = catalog.find_csi_driver(volume.driver);
    if (driver != nullptr && !std::ranges::contains(drivers, driver)) drivers.push_back(driver);
  };
  std::ranges::for_each(pod.rules().inline_disks, add);
  for (const ClaimUse& use : pod.rules().claims) {
    const PersistentVolumeClaim* claim = catalog.find_claim(pod.ns(), use.name);
    if (claim == nullptr) continue;
    if (const Catalog::Volume* volume = catalog.find_volume(claim->volume)) {
      if (volume->csi) add(*volume->csi);
    } else if (const StorageClass* known = catalog.find_storage_class(claim->storage_class)) {
      add(known->provisioner);
    }
  }
  return drivers;
}

std::vector<std::string_view> single_pod_claims(const Catalog& catalog, const Footprint& pod) {
  std::vector<std::string_view> names;
  if (pod.anonymous()) return names;
  for (const ClaimUse& use : pod.rules().claims) {
    const PersistentVolumeClaim* claim = catalog.find_claim(pod.ns(), use.name);
    if (use.owner.empty() && claim != nullptr && claim->read_write_once_pod &&
        !std::ranges::contains(names, use.name)) {
      names.emplace_back(use.name);
    }
  }
  return names;
}

void for_each_user(const View& view, const std::string& ns, std::string_view claim,
                   const std::function<void(const Resident&)>& visit) {
  const auto names_it = [claim](const ClaimUse& use) {
    return use.name == claim && use.owner.empty();
  };
  const auto mounts = [&](const Footprint& other) {
    return !other.anonymous() && other.ns() == ns &&
           std::ranges::any_of(other.rules().claims, names_it);
  };
  for_each_among(view, view.fleet().footprints().mounting(ns, claim), mounts, visit);
}

std::optional<Objection> check_single_pod_claims(const View& view, const Footprint& pod) {
  for (const std::string_view claim : single_pod_claims(view.fleet().catalog(), pod)) {
    Culprit culprit;
    for_each_user(view, pod.ns(), claim, [&](const Resident& user) { culprit.consider(user); });
    if (culprit) return Objection{Objection::Rule::kClaimInUse, std::string(claim), culprit.name()};
  }
  return std::nullopt;
}

}  // namespace slicepack::rules
