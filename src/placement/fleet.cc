#include "placement/fleet.h"

#include <algorithm>

#include "model/keys.h"
#include "model/sort_unique.h"
#include "placement/derived_labels.h"
#include "placement/gke.h"
#include "placement/scores.h"

namespace slicepack {
namespace {

constexpr size_t kLoadChangesLogged = 4096;

bool is_free(const Slice& slice) { return slice.whole() && slice.taken_hosts == 0; }
bool is_loose(const Slice& slice) { return slice.whole() && slice.firmly_taken_hosts == 0; }

void file(Stock& stock, const Slice& slice) {
  stock.free.erase(&slice);
  stock.loose.erase(&slice);
  if (is_free(slice)) stock.free.insert(&slice);
  if (is_loose(slice)) stock.loose.insert(&slice);
}

}  // namespace

Shape Shape::of(const Slice& slice) {
  return {.hosts = slice.expected_hosts,
          .chips_per_host = slice.chips_per_host,
          .sub_slice = slice.kind == SliceKind::kSubSlice,
          .accelerator = slice.accelerator,
          .topology = slice.topology};
}

Fleet::Fleet(Scoring scoring, std::string former)
    : scoring_(std::move(scoring)),
      partitions_(catalog_, std::move(former)),
      load_log_(kLoadChangesLogged) {}

const Host* Fleet::put_node(Node node) {
  TpuLabels tpu = read_tpu_labels(node);
  derive_labels(node, tpu.slices.empty() ? "" : tpu.slices[0].slice.name);
  Host& host = host_named(node.name);
  if (host.present && host.node == node) return nullptr;
  if (host.present) detach(host);

  host.free -= host.node.allocatable;
  host.node = std::move(node);
  host.free += host.node.allocatable;
  host.present = true;
  host.chips = tpu.chips;
  host.sliceless = tpu.sliceless;
  host.scarce = scarce_on(scoring_, host.node);
  host.fault = host_fault(host.node, host.chips);
  host.in_maintenance = host.node.labels.contains(keys::kActiveMaintenance);
  host.down_at = down_time(host.node);
  ++present_;
  declaring_ += host.node.declared_features.empty() ? 0 : 1;
  if (!host.node.unknown_field.empty()) with_unknown_field_.insert(&host);
  allocatable_ += host.node.allocatable;
  ++edition_;
  index_.add(host.id, host.node.labels);
  std::vector<HostId>& group = by_scarce_[host.scarce];
  group.insert(std::ranges::lower_bound(group, host.id), host.id);
  link_slices(host, std::move(tpu.slices));
  partitions_.link(host);
  partitions_.forget_plans();
  return &host;
}

void Fleet::link_slices(Host& host, std::vector<SliceLabels> slices) {
  note_change(host);
  host.slice_owner.reset();
  if (slices.empty()) return;
  const std::string name = slices.front().slice.name;
  const bool dynamic = is_sliced_dynamically(host.node);
  const DynamicSlice* object = dynamic ? partitions_.find_slice(name) : nullptr;
  const bool is_ours = dynamic && partitions_.is_ours(name);
  if (object != nullptr && !is_ours) host.slice_owner = object->owner;
  if (dynamic) {
    slices.front().health = health_of_partitions(
        host.node, host.chips,
        object != nullptr ? object->topology : host.node.labels.get(keys::kTpuTopology));
  }
  for (auto& [slice, health] : slices) {
    // A slice that we have formed is for one gang, and is not divided into sub-slices.
    if (is_ours && slice.kind == SliceKind::kSubSlice) continue;
    link(host, std::move(slice), dynamic ? std::max(health, partitions_.health_of(name)) : health);
  }
}

void Fleet::relink(HostId id) {
  Host& host = *hosts_[id];
  for (const Host::Link link : std::exchange(host.links, {})) unlink(host, link);
  link_slices(host, read_tpu_labels(host.node).slices);
  ++edition_;
}

void Fleet::remove_node(const std::string& name) {
  const Host* known = find(name);
  if (known == nullptr || !known->present) return;
  Host& host = *hosts_[known->id];
  detach(host);
  forget_if_unused(host);
}

LoadRef Fleet::add_load(const std::string& node, OwnerId owner, LoadKind kind, Resources amount,
                        Occupant occupant) {
  return add_load(host_named(node).id, owner, kind, std::move(amount), std::move(occupant));
}

LoadRef Fleet::add_load(HostId id, OwnerId owner, LoadKind kind, Resources amount,
                        Occupant occupant) {
  Host& host = *hosts_[id];
  if (kind == LoadKind::kPermanent) ++edition_;
  load_log_[load_edition() % kLoadChangesLogged] = id;
  ++load_count_;
  host.free -= amount;
  const uint32_t position =
      occupant.footprint ? FootprintIndex::add_load(*occupant.footprint, id) : 0;
  host.loads.push_back(
      {++last_load_, owner, kind, position, std::move(amount), std::move(occupant)});
  update_taken(host);
  return {id, last_load_};
}

const Load& Fleet::load_at(LoadRef ref) const {
  return *std::ranges::find(find(ref.host)->loads, ref.id, &Load::id);
}

void Fleet::remove_load(LoadRef ref) {
  Host& host = *hosts_[ref.host];
  const auto load = std::ranges::find(host.loads, ref.id, &Load::id);
  if (load->kind == LoadKind::kPermanent) ++edition_;
  load_log_[load_edition() % kLoadChangesLogged] = ref.host;
  --load_count_;
  host.free += load->amount;
  if (load->occupant.footprint) remove_occupant(host, *load);
  std::swap(*load, host.loads.back());
  host.loads.pop_back();
  update_taken(host);
  forget_if_unused(host);
}

std::optional<std::vector<HostId>> Fleet::hosts_loaded_since(uint64_t edition) const {
  if (load_edition() - edition > kLoadChangesLogged) return std::nullopt;
  std::vector<HostId> ids;
  for (; edition < load_edition(); ++edition)
    ids.push_back(load_log_[edition % kLoadChangesLogged]);
  sort_unique(ids);
  return ids;
}

void Fleet::remove_occupant(const Host& host, const Load& load) {
  const Footprint& footprint = *load.occupant.footprint;
  if (load.kind == LoadKind::kLeaving) {
    for (const ClaimUse& claim : footprint.rules().claims)
      catalog_.abandon(host.name(), footprint.ns(), claim.name);
  }
  const auto last = static_cast<uint32_t>(footprint.hosts().size() - 1);
  const uint32_t position = load.position;
  for (Load& moved : hosts_[footprint.hosts()[last]]->loads) {
    if (moved.occupant.footprint.get() == &footprint && moved.position == last)
      moved.position = position;
  }
  FootprintIndex::remove_load(footprint, position);
}

const Host* Fleet::find(const std::string& name) const {
  const auto id = ids_.find(name);
  return id == ids_.end() ? nullptr : find(id->second);
}

std::vector<const Slice*> Fleet::slices_named(const std::string& name) const {
  std::vector<const Slice*> found;
  for (auto [at, end] = slices_by_name_.equal_range(name); at != end; ++at) {
    found.push_back(at->second);
  }
  return found;
}

std::vector<const Host*> Fleet::select(const Selector& selector) const {
  std::vector<const Host*> found;
  const auto consider = [&](HostId id) {
    if (selector.matches(hosts_[id]->node.labels)) found.push_back(find(id));
  };
  if (const auto ids = index_.narrow(selector, present_)) {
    std::ranges::for_each(*ids, consider);
  } else {
    for (const auto& [scarce, group] : by_scarce_) std::ranges::for_each(group, consider);
  }
  return found;
}

Host& Fleet::host_named(const std::string& name) {
  const auto [id, added] = ids_.try_emplace(name, static_cast<HostId>(hosts_.size()));
  if (added) {
    hosts_.push_back(
        std::make_unique<Host>(Host{.id = id->second, .node = {.name = name}, .fault = "gone"}));
  }
  return *hosts_[id->second];
}

// The labels stay: pods that are still bound here go on fixing their gang's domains.
void Fleet::detach(Host& host) {
  note_change(host);
  for (const Host::Link link : host.links) unlink(host, link);
  host.links.clear();
  partitions_.unlink(host);
  partitions_.forget_plans();
  index_.remove(host.id, host.node.labels);
  std::vector<HostId>& group = by_scarce_[host.scarce];
  group.erase(std::ranges::lower_bound(group, host.id));
  host.present = false;
  host.fault = "gone";
  --present_;
  declaring_ -= host.node.declared_features.empty() ? 0 : 1;
  with_unknown_field_.erase(&host);
  allocatable_ -= host.node.allocatable;
  ++edition_;
}

void Fleet::forget_if_unused(Host& host) {
  if (host.present || !host.loads.empty()) return;
  ids_.erase(host.name());
  hosts_[host.id].reset();
}

void Fleet::note_change(Host& host) {
  if (!std::exchange(host.changed, true)) changed_.push_back(host.id);
}

std::vector<HostId> Fleet::take_changed_hosts() {
  for (const HostId id : changed_) {
    if (hosts_[id]) hosts_[id]->changed = false;
  }
  return std::exchange(changed_, {});
}

void Fleet::update_taken(Host& host) {
  note_change(host);
  const bool taken = std::ranges::any_of(host.loads, &Load::takes_host);
  const bool firmly = taken && std::ranges::any_of(host.loads, [](const Load& load) {
                        return load.takes_host() && !load.is_loose();
                      });
  if (taken == host.taken && firmly == host.firmly_taken) return;
  for (const Host::Link link : host.links) {
    Slice& slice = *link.slice;
    const std::pair before(is_free(slice), is_loose(slice));
    slice.taken_hosts += int{taken} - int{host.taken};
    slice.firmly_taken_hosts += int{firmly} - int{host.firmly_taken};
    if (before != std::pair(is_free(slice), is_loose(slice)))
      file(shapes_.at(Shape::of(slice)), slice);
  }
  host.taken = taken;
  host.firmly_taken = firmly;
}

void Fleet::link(Host& host, Slice described, Health health) {
  const auto [at, added] = slices_.try_emplace(described.key);
  Slice& slice = at->second;
  if (added) {
    slice = std::move(described);
    slices_by_name_.emplace(slice.name, &slice);
  } else {
    unstock(slice);
  }
  slice.hosts.insert(std::ranges::lower_bound(slice.hosts, &host, ByName()), &host);
  slice.usable_hosts += host.fault.empty() && health == Health::kHealthy ? 1 : 0;
  slice.taken_hosts += host.taken ? 1 : 0;
  slice.firmly_taken_hosts += host.firmly_taken ? 1 : 0;
  host.links.push_back({&slice, health});
  stock(slice);
}

void Fleet::unlink(Host& host, Host::Link link) {
  Slice& slice = *link.slice;
  unstock(slice);
  slice.hosts.erase(std::ranges::lower_bound(slice.hosts, &host, ByName()));
  slice.usable_hosts -= host.fault.empty() && link.is_healthy() ? 1 : 0;
  slice.taken_hosts -= host.taken ? 1 : 0;
  slice.firmly_taken_hosts -= host.firmly_taken ? 1 : 0;
  if (!slice.hosts.empty()) {
    stock(slice);
    return;
  }
  auto named = slices_by_name_.lower_bound(slice.name);
  while (named->second != &slice) ++named;
  slices_by_name_.erase(named);
  slices_.erase(slices_.find(slice.key));
}

void Fleet::stock(Slice& slice) {
  if (slice.kind == SliceKind::kDynamic) {
    measure_dynamic_slice(slice, partitions_.find_slice(slice.name));
    slice.is_ours = partitions_.is_ours(slice.name);
  }
  Stock& stock = shapes_[Shape::of(slice)];
  stock.all.insert(&slice);
  file(stock, slice);
}

void Fleet::unstock(const Slice& slice) {
  const auto stock = shapes_.find(Shape::of(slice));
  stock->second.all.erase(&slice);
  stock->second.free.erase(&slice);
  stock->second.loose.erase(&slice);
  if (stock->second.all.empty()) shapes_.erase(stock);
}

}  // namespace slicepack
