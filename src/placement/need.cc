#include "placement/need.h"
#include "model/digest.h"

#include <fmt/format.h>

#include <algorithm>

namespace slicepack {
namespace {

std::string key_of(const Demand& demand) {
  std::string key;
  const auto out = std::back_inserter(key);
  demand.requests.for_each(
      [&](std::string_view name, int64_t amount) { fmt::format_to(out, "{}={};", name, amount); });
  for (const Toleration& t : demand.tolerations) {
    fmt::format_to(out, "{}={}:{}:{}:{};", t.key, t.value, t.effect, t.any_value,
                   static_cast<int>(t.comparison));
  }
  if (demand.tpu_source == TpuSource::kResourceClaim) key += "claim;";
  for (const SliceOwner& owner : demand.owner_names)
    fmt::format_to(out, "{}/{};", owner.ns, owner.name);
  // A selector can be as long as an annotation, and the key is copied for each waiting pod.
  constexpr size_t kLongestSelector = 1024;
  for (const Selector& option : demand.options) {
    const std::string& text = option.text();
    key += '\n';
    key += text.size() <= kLongestSelector ? text : std::to_string(Digest().add(text).value());
  }
  return key;
}

bool is_slice_for(const Host& host, const Need& need) {
  const SliceOwner& owner = *host.slice_owner;
  return std::ranges::any_of(need.owner_names, [&](const SliceOwner& own) {
    return (owner.ns.empty() || owner.ns == own.ns) &&
           (own.name == owner.name || own.name == host.slice()->name);
  });
}

}  // namespace

NeedPtr NeedPool::intern(Demand demand, const Selector::Term* bundle) {
  if (bundle != nullptr) {
    for (Selector& option : demand.options) option = option.with(*bundle);
  }
  std::string key = key_of(demand);
  std::weak_ptr<const Need>& known = needs_[key];
  NeedPtr need = known.lock();
  if (need && *need == demand) return need;
  need = std::make_shared<const Need>(Need{std::move(demand), std::move(key)});
  known = need;
  if (needs_.size() >= sweep_at_) {
    std::erase_if(needs_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = (2 * needs_.size()) + 64;
  }
  return need;
}

bool tolerates(const Need& need, const Taint& taint) {
  return std::ranges::any_of(need.tolerations, [&](const auto& t) { return t.tolerates(taint); });
}

const Taint* untolerated(const Host& host, const Need& need) {
  for (const Taint& taint : host.node.taints) {
    if (!tolerates(need, taint)) return &taint;
  }
  return nullptr;
}

Obstacle obstacle(const Host& host, const Need& need, size_t option) {
  if (!host.present || !need.selector(option).matches(host.node.labels)) return Obstacle::kSelector;
  if (host.node.cordoned &&
      !tolerates(need, {.key = "node.kubernetes.io/unschedulable", .effect = "NoSchedule"})) {
    return Obstacle::kCordon;
  }
  if (host.in_maintenance) return Obstacle::kMaintenance;
  if (untolerated(host, need) != nullptr) return Obstacle::kTaint;
  if (host.chips > 0 && need.tpu_source != TpuSource::kEither &&
      host.node.tpu_source != TpuSource::kEither && need.tpu_source != host.node.tpu_source)
    return Obstacle::kTpuSource;
  const int64_t chips = need.requests.tpus();
  if (chips > 0 && host.slice_owner && !is_slice_for(host, need)) return Obstacle::kSliceOwner;
  // The TPU device plugin refuses a pod that takes only some of a host's chips.
  return chips > 0 && host.chips > 0 && chips != host.chips ? Obstacle::kChips : Obstacle::kNone;
}

}  // namespace slicepack
