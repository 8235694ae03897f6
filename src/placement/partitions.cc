#include "placement/partitions.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/digest.h"
#include "model/keys.h"
#include "placement/gke.h"

namespace slicepack {
namespace {

std::string shape_listed_by(const DynamicSlice& slice) {
  const auto recipe = recipe_for(slice.topology);
  return std::string(recipe ? recipe->shape : kCube);
}

}  // namespace

void Partitions::link(Host& host) {
  if (!is_on()) return;
  for (const PartitionLabels& labels : read_partitions(host.node, host.chips)) {
    Partition& partition = partitions_[Key(labels.shape, labels.id)];
    partition.shape = labels.shape;
    partition.id = labels.id;
    partition.accelerator = host.node.labels.get(keys::kTpuAccelerator);
    partition.chips_per_host = host.chips;
    partition.expected_hosts = labels.hosts;
    partition.hosts.insert(std::ranges::lower_bound(partition.hosts, &host, ByName()), &host);
    partition.usable_hosts += host.fault.empty() && labels.healthy ? 1 : 0;
    host.partitions.push_back({&partition, labels.healthy});
  }
}

void Partitions::unlink(Host& host) {
  for (const auto [partition, healthy] : std::exchange(host.partitions, {})) {
    std::erase(partition->hosts, &host);
    partition->usable_hosts -= host.fault.empty() && healthy ? 1 : 0;
    forget_if_unused(*partition);
  }
}

void Partitions::forget_if_unused(const Partition& partition) {
  if (partition.hosts.empty() && partition.listed_by.empty() && partition.history.failures == 0) {
    partitions_.erase(Key(partition.shape, partition.id));
  }
}

void Partitions::for_each(const DynamicSlice& slice, auto visit) {
  const std::string shape = shape_listed_by(slice);
  for (const std::string& id : slice.partitions) {
    Partition& partition = partitions_.try_emplace(Key(shape, id), shape, id).first->second;
    visit(partition);
    forget_if_unused(partition);
  }
}

void Partitions::list(const DynamicSlice& slice) {
  for_each(slice, [&](Partition& partition) { partition.listed_by.insert(slice.key); });
}

void Partitions::unlist(const DynamicSlice& slice) {
  for_each(slice, [&](Partition& partition) { partition.listed_by.erase(slice.key); });
}

void Partitions::set_deleting(const DynamicSlice& slice, bool deleting) {
  if (deleting) {
    deleting_[slice.key] = slice.uid;
  } else {
    deleting_.erase(slice.key);
  }
}

void Partitions::note_failure(const DynamicSlice& slice, const FormingFailure& failure,
                              Time rests_until) {
  for_each(slice, [&](Partition& partition) {
    partition.history = {partition.history.failures + 1, failure, rests_until};
  });
}

void Partitions::note_success(const DynamicSlice& slice) {
  for_each(slice, [](Partition& partition) { partition.history = {}; });
}

void Partitions::set_history(const Partition& partition, FormingHistory history) {
  partitions_.at(Key(partition.shape, partition.id)).history = std::move(history);
  forget_if_unused(partition);
}

const Partition* Partitions::find(const std::string& shape, const std::string& id) const {
  const auto found = partitions_.find(Key(shape, id));
  return found != partitions_.end() ? &found->second : nullptr;
}

std::vector<const Partition*> Partitions::failed() const {
  std::vector<const Partition*> found;
  for (const auto& [key, partition] : partitions_) {
    if (partition.history.failures > 0) found.push_back(&partition);
  }
  return found;
}

bool Partitions::is_ours(const std::string& name) const {
  const DynamicSlice* slice = find_slice(name);
  return is_on() &&
         (slice != nullptr ? slice->formed_by == signature_ : name.starts_with(kOurSlicePrefix));
}

bool Partitions::is_deleting(const DynamicSlice& slice) const {
  const auto found = deleting_.find(slice.key);
  return found != deleting_.end() && found->second == slice.uid;
}

Health Partitions::health_of(const std::string& name) const {
  const DynamicSlice* slice = find_slice(name);
  if (slice == nullptr)
    return catalog_.watched(CatalogKind::kSlice) ? Health::kFailed : Health::kHealthy;
  if (!is_viable(*slice)) return Health::kFailed;
  if (slice->ready) return Health::kHealthy;
  return slice->in_doubt ? Health::kUnknown : Health::kFailed;
}

std::vector<const Partition*> Partitions::of_shape(std::string_view shape) const {
  std::vector<const Partition*> found;
  for (auto at = partitions_.lower_bound(Key(shape, ""));
       at != partitions_.end() && at->first.first == shape; ++at) {
    found.push_back(&at->second);
  }
  return found;
}

std::vector<const Partition*> Partitions::of(const DynamicSlice& slice) const {
  std::vector<const Partition*> found;
  const std::string shape = shape_listed_by(slice);
  for (const std::string& id : slice.partitions) {
    const auto at = partitions_.find(Key(shape, id));
    if (at != partitions_.end()) found.push_back(&at->second);
  }
  return found;
}

std::set<std::string_view> Partitions::slices_over(const Partition& partition) const {
  std::set<std::string_view> names;
  for (const Host* host : partition.hosts) {
    if (host->slice() != nullptr) names.insert(host->slice()->name);
    for (const Host::PartitionLink link : host->partitions)
      names.insert_range(link.partition->listed_by);
  }
  return names;
}

// The name follows from the partitions, so a request that is repeated, even by another leader, can
// never make a second Slice.
const Slice& Partitions::plan(std::string_view topology,
                              std::vector<const Partition*> partitions) const {
  std::ranges::sort(partitions, {}, &Partition::id);
  Digest digest;
  digest.add(signature_);
  for (const Partition* partition : partitions) digest.add(partition->id + "/");
  const std::string name = fmt::format("{}{}-{:016x}", kOurSlicePrefix, topology, digest.value());
  const auto [at, added] = plans_.try_emplace(name);
  Slice& slice = at->second;
  if (!added) return slice;
  slice = {.key = name,
           .name = name,
           .kind = SliceKind::kPlanned,
           .accelerator = partitions[0]->accelerator,
           .topology = std::string(topology),
           .chips_per_host = partitions[0]->chips_per_host};
  for (const Partition* partition : partitions) slice.hosts.append_range(partition->hosts);
  std::ranges::sort(slice.hosts, ByName());
  // Nothing keeps its counts up to date, so these make a view look at each host.
  slice.expected_hosts = slice.usable_hosts = slice.taken_hosts =
      static_cast<int>(slice.hosts.size());
  slice.partitions = std::move(partitions);
  return slice;
}

void Partitions::forget_plans() {
  plans_.clear();
  footprints_.clear();
}

}  // namespace slicepack
