#include "workload/classifier.h"

#include <fmt/format.h>

#include "model/keys.h"
#include "model/text.h"
#include "workload/annotations.h"
#include "workload/kinds/labels.h"
#include "workload/layout.h"
#include "workload/membership.h"

namespace slicepack {
namespace {

using workload::Annotations;
using workload::kBundlesKey;
using workload::mistake;
using workload::mistake_in;

std::expected<std::vector<Selector>, Mistake> options_of(const Pod& pod, const Annotations& said) {
  size_t values = pod.node_selector.size();
  if (pod.node_affinity) {
    for (const NodeSelectorTerm& term : *pod.node_affinity) {
      values += workload::count_values(term.expressions) + workload::count_values(term.fields);
    }
  }
  if (values > workload::kMaxSelectorValues) {
    return mistake(fmt::format("nodeSelector and node affinity list {} values; the limit is {}",
                               values, workload::kMaxSelectorValues));
  }
  std::vector<Selector> options;
  options.push_back(Selector::of(pod));
  if (said.fallbacks) {
    for (const auto& fallback : *said.fallbacks) options.push_back(options[0].with(fallback));
  }
  if (said.selector) options[0] = options[0].with(*said.selector);
  return options;
}

// The options, each narrowed by the pod's own bundle selector.
std::expected<std::vector<Selector>, Mistake> with_bundle(
    std::vector<Selector> options, const Annotations& said,
    const std::optional<workload::Workload>& source) {
  const int count = static_cast<int>(said.bundles->size());
  const std::optional<int> index = count == 1 ? 0 : workload::index_of(said, source, count);
  if (!index) {
    return mistake_in(kBundlesKey,
                      fmt::format("the pod has no rank to pick its selector by; use an "
                                  "Indexed Job or a StatefulSet, or set {}",
                                  workload::kRankKey));
  }
  // A leader that does not count toward the gang's size has no bundle.
  if (*index < 0) return options;
  for (Selector& option : options) option = option.with((*said.bundles)[*index % count]);
  return options;
}

std::vector<SliceOwner> owner_names_of(const Pod& pod, const Selector& selector) {
  std::vector<SliceOwner> names;
  if (pod.requests.tpus() == 0) return names;
  for (std::string& slice :
       selector.allowed_values(keys::kDynamicSlice).value_or(std::vector<std::string>()))
    names.push_back({pod.ref.ns, std::move(slice)});
  for (const std::string_view key : {keys::kDynamicSlice, keys::kueue::kWorkload}) {
    if (const std::string_view name = workload::tag(pod, key); !name.empty())
      names.push_back({pod.ref.ns, std::string(name)});
  }
  return names;
}

// True for most pods, which then need no search for a gang.
bool is_plainly_single(const Pod& pod, const Annotations& said) {
  return pod.requests.tpus() == 0 && pod.resource_claims.empty() && said.gang.empty() &&
         !said.gang_size && said.set.empty() && !said.bundles && !said.strategies &&
         !pod.labels.contains(keys::lws::kGroupKey);
}

}  // namespace

struct Classifier::Memo {
  workload::AnnotationReader annotations;
};

Classifier::Classifier() : memo_(std::make_unique<Memo>()) {}
Classifier::~Classifier() = default;

std::vector<std::shared_ptr<const void>> Classifier::read_ahead(const Pod& pod) {
  return memo_->annotations.read_ahead(pod);
}

std::expected<Intent, Mistake> Classifier::classify(const Pod& pod,
                                                    const workload::Layout* layout) {
  if (!pod.decode_fault.empty()) return mistake(pod.decode_fault);
  const auto said = memo_->annotations.read(pod);
  if (!said) return std::unexpected(said.error());
  auto options = options_of(pod, *said);
  if (!options) return std::unexpected(std::move(options.error()));
  Intent intent{.demand = {pod.requests, pod.tolerations, std::move(*options),
                           pod.requests.tpus() > 0 ? pod.tpu_source : TpuSource::kEither},
                .terms = said->terms};
  intent.demand.owner_names = owner_names_of(pod, intent.demand.options.front());
  if (layout == nullptr && is_plainly_single(pod, *said)) return intent;

  auto source = workload::workload_of(pod);
  if (layout != nullptr && source) layout->inform(pod, *said, *source);
  std::expected<std::vector<Selector>, Mistake> narrowed;
  if (said->bundles) narrowed = with_bundle(intent.demand.options, *said, source);
  if (!narrowed) return std::unexpected(std::move(narrowed.error()));
  const auto shape = workload::read_shape(pod, said->bundles ? *narrowed : intent.demand.options);
  if (!shape) return std::unexpected(shape.error());
  auto gang = workload::membership_of({pod, *said, source, *shape});
  if (!gang) return std::unexpected(std::move(gang.error()));
  intent.gang = std::move(*gang);
  if (!said->bundles) return intent;

  if (!intent.gang || intent.gang->size == 1 || !intent.gang->rank) {
    // There are no other ranks to plan for, or this pod has none.
    intent.demand.options = std::move(*narrowed);
  } else if (std::cmp_equal(said->bundles->size(), intent.gang->size)) {
    intent.gang->bundles = said->bundles;
  } else {
    return mistake_in(
        kBundlesKey,
        fmt::format("it has {} for a gang of {}; give one per rank, and {{}} for a "
                    "rank that may go anywhere",
                    count_of(std::ssize(*said->bundles), "selector"), intent.gang->size));
  }
  return intent;
}

}  // namespace slicepack
