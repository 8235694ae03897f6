#include "placement/rules/modelled.h"

#include <fmt/format.h>

#include "placement/rules/claims.h"
#include "placement/rules/terms.h"

namespace slicepack::rules {
namespace {

using Cause = Unmodelled::Cause;

Unmodelled not_watched(CatalogKind kind) {
  return {Cause::kNotWatched,
          fmt::format("it depends on {}, which slicepack cannot watch", resource_of(kind).plural)};
}

std::optional<Unmodelled> doubt_in_claims(const Catalog& catalog, const Footprint& pod) {
  using enum CatalogKind;
  if (pod.rules().claims.empty()) return std::nullopt;
  for (const CatalogKind kind : {kClaim, kVolume, kStorageClass, kCsiNode, kAttachment}) {
    if (!catalog.watched(kind)) return not_watched(kind);
  }
  // Then no node will do, and that is certain.
  if (check_claims(catalog, pod)) return std::nullopt;
  for (const ClaimUse& use : pod.rules().claims) {
    const PersistentVolumeClaim& claim = *catalog.find_claim(pod.ns(), use.name);
    if (!claim.bound) {
      return Unmodelled{
          Cause::kUnboundClaim,
          fmt::format("its claim {} gets a volume only once it has a node", use.name)};
    }
    if (const Catalog::Volume& volume = *catalog.find_volume(claim.volume);
        !volume.unmodelled.empty()) {
      return Unmodelled{Cause::kVolumeType,
                        fmt::format("its volume {} {}", volume.key, volume.unmodelled)};
    }
  }
  return std::nullopt;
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
  if (pod.inert()) return std::nullopt;
  const std::optional<Unmodelled>& in_spec = pod.rules().unmodelled;
  if (in_spec && in_spec->depends_on_host()) return in_spec;
  if (auto doubt = doubt_in_claims(fleet.catalog(), pod)) return doubt;
  if (auto doubt = doubt_in_own_terms(fleet.catalog(), pod)) return doubt;
  if (auto doubt = doubt_in_others_terms(fleet, pod)) return doubt;
  return in_spec;
}

}  // namespace slicepack::rules
