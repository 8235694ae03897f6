#include "placement/rules/modelled.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "model/text.h"
#include "placement/rules/claims.h"
#include "placement/rules/terms.h"

namespace slicepack::rules {
namespace {

using Cause = Unmodelled::Cause;

Unmodelled not_watched(CatalogKind kind) {
  return {Cause::kNotWatched,
          fmt::format("it depends on {}, which slicepack cannot watch", resource_of(kind).plural)};
}

Unmodelled unknown_in(std::string_view object, std::string_view name, std::string_view text) {
  return {Cause::kUnknownField, fmt::format("{} {} {}", object, name, text)};
}

// A volume that can be made for any node rules no node out.
Unmodelled doubt_in_unbound(const Catalog& catalog, const PersistentVolumeClaim& claim,
                            const std::string& name) {
  const StorageClass& known = *catalog.find_storage_class(claim.storage_class);
  if (!known.unmodelled.empty()) return unknown_in("its storageclass", known.key, known.unmodelled);
  const CsiDriver* driver = catalog.find_csi_driver(known.provisioner.driver);
  std::string_view limit;
  if (driver != nullptr && driver->tracks_capacity)
    limit = ", and its CSIDriver has storageCapacity";
  if (!known.provisions_anywhere) limit = ", and its class has allowedTopologies or no provisioner";
  if (claim.is_particular) limit = ", and has a selector or a selected node";
  return {Cause::kUnboundClaim,
          fmt::format("its claim {} gets a volume only once it has a node{}", name, limit),
          !limit.empty()};
}

std::optional<Unmodelled> doubt_in_claims(const Catalog& catalog, const Footprint& pod) {
  using enum CatalogKind;
  if (pod.rules().claims.empty()) return std::nullopt;
  for (const CatalogKind kind :
       {kClaim, kVolume, kStorageClass, kCsiNode, kCsiDriver, kAttachment}) {
    if (!catalog.watched(kind)) return not_watched(kind);
  }
  // A claim that fails this check keeps the pod off every node, and that is certain.
  if (check_claims(catalog, pod)) return std::nullopt;
  for (const CsiDriver* driver : drivers_of(catalog, pod)) {
    if (!driver->unmodelled.empty())
      return unknown_in("its CSIDriver", driver->key, driver->unmodelled);
  }
  if (const auto& limits = catalog.unmodelled_attach_limits(); !limits.empty())
    return unknown_in("it has a volume, and", limits.begin()->first, limits.begin()->second);
  std::optional<Unmodelled> doubt;
  for (const ClaimUse& use : pod.rules().claims) {
    const PersistentVolumeClaim& claim = *catalog.find_claim(pod.ns(), use.name);
    if (!claim.unmodelled.empty()) return unknown_in("its claim", use.name, claim.unmodelled);
    if (!claim.bound) {
      doubt = doubt_in_unbound(catalog, claim, use.name);
      if (doubt->depends_on_host) break;
    } else if (const Catalog::Volume& volume = *catalog.find_volume(claim.volume);
               !volume.unmodelled.empty()) {
      return Unmodelled{Cause::kVolumeType,
                        fmt::format("its volume {} {}", volume.key, volume.unmodelled)};
    }
  }
  return doubt;
}

// Nodes are upgraded together, so an unknown field is soon on all of them. These causes do not
// count as depending on the host, as giving up preemption for them would void every guarantee.
std::optional<Unmodelled> doubt_in_nodes(const Fleet& fleet, const Footprint& pod) {
  if (const Host* host = fleet.host_with_unknown_field()) {
    return Unmodelled{Cause::kUnknownField,
                      fmt::format("node {} has the unknown field {}", host->name(),
                                  quote("spec." + host->node.unknown_field)),
                      /*depends_on_host=*/false};
  }
  if (pod.rules().node_features.empty() || fleet.declares_features()) return std::nullopt;
  return Unmodelled{Cause::kNodeFeatures,
                    fmt::format("it needs the feature {}, and no node has status.declaredFeatures",
                                pod.rules().node_features.front()),
                    /*depends_on_host=*/false};
}

bool knows_namespace(const Catalog& catalog, const Footprint& pod) {
  return catalog.watched(CatalogKind::kNamespace) && catalog.find_namespace(pod.ns()) != nullptr;
}

std::optional<Unmodelled> doubt_in_own_terms(const Catalog& catalog, const Footprint& pod) {
  for (const auto* terms : {&pod.rules().affinity, &pod.rules().anti_affinity}) {
    for (const PodAffinityTerm& term : *terms) {
      if (depends_on_version(term)) {
        return Unmodelled{Cause::kNamespaceSelector,
                          "it has a namespaceSelector of only NotIn and DoesNotExist, which "
                          "versions of kube-scheduler read differently"};
      }
      if (reads_namespace_labels(term) && !knows_namespace(catalog, pod))
        return not_watched(CatalogKind::kNamespace);
    }
  }
  return std::nullopt;
}

std::optional<Unmodelled> doubt_in_others_terms(const Fleet& fleet, const Footprint& pod) {
  const bool known = knows_namespace(fleet.catalog(), pod);
  std::optional<Unmodelled> doubt;
  for (const Rules* rules : fleet.footprints().doubtful()) {
    for (const PodAffinityTerm& term : rules->anti_affinity) {
      const bool unread = !known && reads_namespace_labels(term);
      if ((!term.uncertain && !unread) || !pod.matches(term.selector)) continue;
      if (term.uncertain) {
        return Unmodelled{
            Cause::kUnknownField,
            "another pod's anti-affinity has an unknown field or operator, and may select it"};
      }
      doubt = not_watched(CatalogKind::kNamespace);
    }
  }
  return doubt;
}

}  // namespace

std::optional<Unmodelled> why_unmodelled(const Fleet& fleet, const Footprint& pod) {
  if (pod.inert()) return doubt_in_nodes(fleet, pod);
  const std::array doubts{pod.rules().unmodelled, doubt_in_claims(fleet.catalog(), pod),
                          doubt_in_own_terms(fleet.catalog(), pod),
                          doubt_in_others_terms(fleet, pod), doubt_in_nodes(fleet, pod)};
  // A cause that depends on the host costs the pod most, so no other may hide it.
  return std::ranges::max(doubts, {}, [](const std::optional<Unmodelled>& doubt) {
    return std::pair(doubt.has_value(), doubt && doubt->depends_on_host);
  });
}

}  // namespace slicepack::rules
