#include "engine/cache/devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "model/keys.h"
#include "model/set_if_new.h"
#include "model/text.h"
#include "model/topology.h"
#include "placement/gke.h"

namespace slicepack::engine {
namespace {

bool has_other_extended_resource(const Resources& requests) {
  bool found = false;
  requests.for_each([&found](std::string_view name, int64_t /*amount*/) {
    found |= name != kTpu && name.contains('/');
  });
  return found;
}

void list_under(std::map<std::string, std::set<std::string>>& index, const std::string& key,
                const std::string& item, bool listed) {
  std::set<std::string>& items = index[key];
  if (listed) {
    items.insert(item);
  } else if (items.erase(item); items.empty()) {
    index.erase(key);
  }
}

Unmodelled answered_by_class(std::string_view resource, bool depends_on_host) {
  return {Unmodelled::Cause::kResourceClaims,
          fmt::format("a DeviceClass answers for its {}", resource), depends_on_host};
}

bool is_generated(const PodResourceClaim& use) { return !use.from_template.empty(); }

// Pods that use the same claim count its devices once.
bool is_later_user(const ResourceClaim* claim, const Pod& pod) {
  return claim != nullptr && !claim->reserved_for.empty() &&
         claim->reserved_for.front() != pod.ref.uid;
}

}  // namespace

const Devices::Entry& Devices::entry_of(const std::string& uid) const {
  static const Entry none;
  const auto found = pods_.find(uid);
  return found == pods_.end() ? none : found->second;
}

void Devices::translate(Node& node) const {
  node.allocatable -= std::exchange(node.devices, {});
  node.tpu_source = TpuSource::kDevicePlugin;
  const bool has_driver = node.labels.get(keys::kTpuDriverLabel) == "true";
  if (!has_driver && !inventory_.has_devices(node.name)) return;

  node.devices = inventory_.offered_on(node.name);
  for (const auto& [resource, device_class] : extended_) {
    if (node.allocatable.get(resource) == 0)
      node.devices.set(resource, node.devices.get(resource_of_class(device_class->key)));
  }
  int64_t chips = inventory_.count_of_driver(node.name, kTpuDriver);
  if (node.allocatable.tpus() == 0 && (has_driver || chips > 0)) {
    if (chips == 0 && !catalog_.watched(CatalogKind::kResourceSlice))
      chips = read_tpu_labels(node).chips;
    node.devices.set(kTpu, chips);
    node.tpu_source =
        extended_.contains(std::string(kTpu)) ? TpuSource::kEither : TpuSource::kResourceClaim;
  }
  node.allocatable += node.devices;
}

bool Devices::is_for_tpus(const DeviceRequest& request) const {
  const auto known = catalog_.device_classes().find(request.device_class);
  return request.device_class == kTpuDriver ||
         (known != catalog_.device_classes().end() && known->second.driver == kTpuDriver);
}

// The chips that a claim for all of a node's chips takes. A 2x4 is built of one host or two; the
// larger host is assumed if the fleet has both.
int64_t Devices::chips_on_its_host(const Pod& pod) const {
  if (const Host* host = fleet_.find(pod.node); host != nullptr && host->chips > 0)
    return host->chips;
  const Selector selector = Selector::of(pod);
  const auto accelerators = selector.allowed_values(keys::kTpuAccelerator);
  const auto topologies = selector.allowed_values(keys::kTpuTopology);
  for (const auto& [chips, accelerator, topology] : background_.shapes | std::views::reverse) {
    if ((!accelerators || std::ranges::contains(*accelerators, accelerator)) &&
        (!topologies || std::ranges::contains(*topologies, topology)))
      return chips;
  }
  const bool has_shape = topologies && !topologies->empty();
  return std::min(kUsualChips,
                  topology_chips(has_shape ? topologies->front() : "").value_or(kUsualChips));
}

// Only pods on a host that is a slice by itself can share its chips.
bool Devices::shares_with_earlier_pod(const ResourceClaim* claim, const Pod& pod) const {
  const Host* host = is_later_user(claim, pod) ? fleet_.find(claim->node) : nullptr;
  return host != nullptr && host->stands_alone();
}

// `claim` is null for a template, here and below.
int64_t Devices::chips_of(const ResourceClaimTemplate& asked, const ResourceClaim* claim,
                          const Pod& pod) const {
  int64_t chips = 0;
  for (const DeviceRequest& request : asked.requests) {
    if (is_for_tpus(request)) chips += request.count ? *request.count : chips_on_its_host(pod);
  }
  return shares_with_earlier_pod(claim, pod) ? 0 : chips;
}

// A device of a class that provides an extended resource, such as nvidia.com/gpu, also counts as
// that resource.
Resources Devices::devices_of(const ResourceClaimTemplate& asked, const ResourceClaim* claim,
                              const Pod& pod) const {
  Resources devices;
  if (is_later_user(claim, pod)) return devices;
  for (const DeviceRequest& request : asked.requests) {
    const bool may_narrow = !asked.unmodelled_field.empty() && !request.count;
    if (!asked.is_flexible && !may_narrow && !is_for_tpus(request) &&
        !inventory_.doubt_about(request.device_class))
      devices += Inventory::taken_by(request);
  }
  if (claim != nullptr && !pod.node.empty() && chips_of(asked, claim, pod) == 0 &&
      !asked.is_flexible)
    devices.raise_to(inventory_.taken_by(*claim));
  for (const auto& [resource, device_class] : extended_) {
    if (resource != kTpu) devices.set(resource, devices.get(resource_of_class(device_class->key)));
  }
  return devices;
}

// Why the amounts do not tell on which nodes the claim can be allocated; nothing if they do.
std::optional<std::string> Devices::doubt_about(const ResourceClaimTemplate& asked,
                                                const PodResourceClaim& use,
                                                const ResourceClaim* claim, const Pod& pod) const {
  // Generated claims differ in name, so name the template: a gang's members should have one reason.
  const std::string subject = is_generated(use) ? "its resourceclaimtemplate " + use.from_template
                                                : "its resourceclaim " + use.claim;
  if (!asked.unmodelled_field.empty())
    return fmt::format("{} has {}", subject, quote(asked.unmodelled_field));
  if (shares_with_earlier_pod(claim, pod)) return subject + " is shared with another pod";
  for (const DeviceRequest& request : asked.requests) {
    // The node's labels show its chips, with or without the driver's objects.
    if (is_for_tpus(request) && !inventory_.knows(request.device_class)) continue;
    if (!is_for_tpus(request) && !is_generated(use))
      return subject +
             " is named in spec.resourceClaims.resourceClaimName, so other pods may share it";
    if (const auto doubt = inventory_.doubt_about(request.device_class))
      return "it has spec.resourceClaims, and " + *doubt;
  }
  return std::nullopt;
}

// Returns whether the translation is final, so that the pod need not be put again.
bool Devices::read_claims(Pod& pod, Entry& entry, const std::string& assumed_node) const {
  const bool is_bound = !pod.node.empty() || !assumed_node.empty();
  int64_t chips = 0;
  Resources devices;
  bool complete = true;
  bool only_tpus = true;
  std::optional<std::string> doubt;
  for (const PodResourceClaim& use : pod.resource_claims) {
    const bool named = !use.claim.empty();
    const std::string& key =
        entry.keys.emplace_back(pod.ref.ns + "/" + (named ? use.claim : use.from_template));
    const ResourceClaim* claim = named ? catalog_.find_resource_claim(key) : nullptr;
    const ResourceClaimTemplate* asked = named ? claim : catalog_.find_claim_template(key);
    if (asked == nullptr) {
      complete = false;
      entry.awaited = named ? "resourceclaim " + use.claim
                            : "a claim from resourceclaimtemplate " + use.from_template;
      continue;
    }
    if (!doubt && pod.node.empty()) doubt = doubt_about(*asked, use, claim, pod);
    const int64_t claimed = chips_of(*asked, claim, pod);
    chips += claimed;
    only_tpus &= std::ranges::all_of(asked->requests, std::bind_front(&Devices::is_for_tpus, this));
    if (is_generated(use) || !pod.node.empty()) devices += devices_of(*asked, claim, pod);
    if (claim != nullptr && (claimed > 0 || is_generated(use))) entry.own_claims.push_back(key);
  }
  // A pod that has ended loses its claims before it is deleted, and keeps its last amounts.
  if (complete || !is_bound) std::tie(entry.chips, entry.devices) = std::pair(chips, devices);
  // Until we can read a bound pod's claims, they are assumed to be for its host's chips.
  const Host* host = fleet_.find(pod.node);
  if (!complete && entry.chips == 0 && !pod.node.empty()) {
    const bool is_on_claimed_chips =
        host != nullptr && host->present
            ? host->node.tpu_source != TpuSource::kDevicePlugin
            : Selector::of(pod).allowed_values(keys::kTpuAccelerator) && pod.requests.tpus() == 0;
    if (is_on_claimed_chips) entry.chips = chips_on_its_host(pod);
  }
  if (is_bound || !catalog_.watched(CatalogKind::kResourceClaim)) entry.awaited.clear();
  if (pod.gated) entry.awaited.clear();

  pod.gated |= !entry.awaited.empty();
  pod.claims_are_read = complete || !entry.awaited.empty() || entry.chips > 0;
  if (entry.chips > 0) {
    pod.requests += {{kTpu, entry.chips}};
    pod.tpu_source = TpuSource::kResourceClaim;
  }
  pod.requests += entry.devices;
  if (complete && pod.rules->unmodelled &&
      pod.rules->unmodelled->cause == Unmodelled::Cause::kResourceClaims) {
    Unmodelled& unmodelled = *pod.rules.edit().unmodelled;
    unmodelled.depends_on_host = doubt.has_value();
    if (doubt) unmodelled.text = std::move(*doubt);
  }
  // What a device other than a TPU counts as depends on the DeviceClasses, which may change.
  return complete && only_tpus && host != nullptr && host->present &&
         std::ranges::all_of(pod.resource_claims, is_generated);
}

void Devices::translate(Pod& pod, bool ours, Source source, const std::string& assumed_node) {
  const bool has_claims = !pod.resource_claims.empty();
  const bool may_be_uncounted =
      ours && pod.node.empty() && has_other_extended_resource(pod.requests);
  if (!has_claims && !may_be_uncounted) return forget(pod.ref.uid);

  Entry entry{.as_given = std::pair(pod, source),
              .chips = entry_of(pod.ref.uid).chips,
              .devices = entry_of(pod.ref.uid).devices};
  forget(pod.ref.uid);
  if (has_claims && (read_claims(pod, entry, assumed_node) ||
                     (pod.phase != PodPhase::kActive && entry.chips > 0))) {
    entry.as_given.reset();
    entry.keys.clear();
  }
  for (const std::string& resource : background_.uncounted) {
    if (!may_be_uncounted || pod.requests.get(resource) == 0) continue;
    pod.requests.set(resource, 0);
    pod.rules.edit().unmodelled = answered_by_class(resource, /*depends_on_host=*/true);
  }
  for (const std::string& key : entry.keys) readers_[key].insert(pod.ref.uid);
  pods_[pod.ref.uid] = std::move(entry);
}

void Devices::note_failed_binding(const std::string& uid) {
  if (entry_of(uid).as_given) stale_pods_.insert(uid);
}

void Devices::forget(const std::string& uid) {
  const auto found = pods_.empty() ? pods_.end() : pods_.find(uid);
  if (found == pods_.end()) return;
  for (const std::string& key : found->second.keys) {
    list_under(readers_, key, uid, false);
  }
  pods_.erase(found);
}

void Devices::note(CatalogKind kind, const std::string& key, bool before) {
  if (kind == CatalogKind::kResourceClaim) {
    const ResourceClaim* claim = catalog_.find_resource_claim(key);
    if (claim != nullptr && !claim->node.empty())
      list_under(allocated_on_, claim->node, key, !before);
  }
  if (kind == CatalogKind::kResourceSlice) {
    const ResourceSlice* slice = catalog_.find_resource_slice(key);
    if (slice == nullptr) return;
    if (!slice->node.empty()) stale_nodes_.insert(slice->node);
    inventory_.note(*slice, /*is_listed=*/!before);
    // What a bound pod's devices count as depends on their attributes.
    if (const auto keys = allocated_on_.find(slice->node); keys != allocated_on_.end()) {
      for (const std::string& claim : keys->second) mark_readers_stale(claim);
    }
  } else if (kind == CatalogKind::kDeviceClass || kind == CatalogKind::kDeviceTaintRule) {
    if (!before) read_classes();
  } else {
    mark_readers_stale(key);
  }
}

void Devices::mark_readers_stale(const std::string& key) {
  if (const auto readers = readers_.find(key); readers != readers_.end())
    stale_pods_.insert_range(readers->second);
}

std::vector<std::string> Devices::users_of(const std::string& node) const {
  std::vector<std::string> uids;
  if (const auto keys = allocated_on_.find(node); keys != allocated_on_.end()) {
    for (const std::string& key : keys->second)
      uids.append_range(catalog_.find_resource_claim(key)->reserved_for);
  }
  return uids;
}

void Devices::read_classes() {
  inventory_.read_selectors();
  extended_.clear();
  for (const auto& [name, device_class] : catalog_.device_classes()) {
    extended_[resource_of_class(name)] = &device_class;
    if (!device_class.extended_resource.empty())
      extended_[device_class.extended_resource] = &device_class;
  }
  note_watched();
}

void Devices::note_watched() {
  stale_nodes_.insert_range(inventory_.nodes());
  for (const HostId id : fleet_.index().with(keys::kTpuDriverLabel, "true"))
    stale_nodes_.insert(fleet_.find(id)->name());
  background_edition_ = 0;
  mark_all_stale();
}

void Devices::mark_all_stale() {
  for (const auto& [uid, entry] : pods_) {
    if (entry.as_given) stale_pods_.insert(uid);
  }
}

Devices::Background Devices::read_background() const {
  Background background{.inventory_edition = inventory_.edition()};
  for (const auto& [shape, stock] : fleet_.shapes()) {
    const auto has_driver = [](const Slice* slice) {
      return slice->hosts.front()->node.tpu_source != TpuSource::kDevicePlugin;
    };
    if (std::ranges::any_of(stock.all, has_driver))
      background.shapes.emplace_back(shape.chips_per_host, shape.accelerator, shape.topology);
  }
  std::ranges::sort(background.shapes);
  for (const auto& [resource, device_class] : extended_) {
    if (resource != kTpu && fleet_.allocatable().get(resource) == 0)
      background.uncounted.push_back(resource);
  }
  return background;
}

std::vector<Node> Devices::take_stale_nodes() {
  std::vector<Node> nodes;
  for (const std::string& name : std::exchange(stale_nodes_, {})) {
    const Host* host = fleet_.find(name);
    if (host != nullptr && host->present) nodes.push_back(host->node);
  }
  return nodes;
}

std::vector<std::pair<Pod, Source>> Devices::take_stale_pods() {
  if (set_if_new(background_edition_, fleet_.edition()) ||
      background_.inventory_edition != inventory_.edition()) {
    Background latest = read_background();
    if (set_if_new(background_, std::move(latest))) mark_all_stale();
  }
  std::vector<std::pair<Pod, Source>> pods;
  for (const std::string& uid : std::exchange(stale_pods_, {})) {
    if (const auto& as_given = entry_of(uid).as_given) pods.push_back(*as_given);
  }
  return pods;
}

std::optional<Unmodelled> Devices::why_unmodelled(const Resources& requests) const {
  for (const auto& [resource, device_class] : extended_) {
    if (requests.get(resource) > 0) return answered_by_class(resource, /*depends_on_host=*/false);
  }
  return std::nullopt;
}

}  // namespace slicepack::engine
