#include "placement/gke.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "model/keys.h"
#include "model/text.h"
#include "model/topology.h"

namespace slicepack {
namespace {

constexpr std::string_view kChipCount = "cloud.google.com/gke-accelerator-count";

constexpr std::string_view kSubSlicePrefix = "cloud.google.com/gke-tpu-slice-";
constexpr std::string_view kPartitionPrefix = "cloud.google.com/gke-tpu-partition-";
constexpr int64_t kMaxChipsPerHost = 1024;

// 0 unless the hosts divide the topology evenly.
int hosts_in(std::string_view topology, int chips_per_host) {
  const int chips = topology_chips(topology).value_or(0);
  return chips % chips_per_host == 0 ? chips / chips_per_host : 0;
}

// GKE writes UNKNOWN as soon as one probe fails.
Health health_in(std::string_view state) {
  if (state == "HEALTHY" || state == "DEGRADED") return Health::kHealthy;
  return state == "UNHEALTHY" || state == "INCOMPLETE" ? Health::kFailed : Health::kUnknown;
}

int chips_on(const Node& node) {
  const bool tpu_node = node.labels.contains(keys::kTpuAccelerator);
  const int64_t stated = tpu_node ? parse_integer(node.labels.get(kChipCount)).value_or(0) : 0;
  return static_cast<int>(
      std::min(stated > 0 ? stated : node.allocatable.tpus(), kMaxChipsPerHost));
}

void add_sub_slices(const Node& node, const Slice& whole, std::vector<SliceLabels>& slices) {
  for (const auto [key, id] : node.labels) {
    const bool partition = key.starts_with(kPartitionPrefix);
    if (!key.ends_with("-id") || id.empty() || !(partition || key.starts_with(kSubSlicePrefix))) {
      continue;
    }
    const std::string_view stem = key.substr(0, key.size() - 3);
    const std::string_view shape =
        stem.substr(std::min(stem.size(), (partition ? kPartitionPrefix : kSubSlicePrefix).size()));
    const int hosts = hosts_in(shape, whole.chips_per_host);
    if (hosts == 0) continue;
    const std::string_view state = node.labels.get(fmt::format("{}-state", stem));
    const Health health = partition ? health_in(state) : Health::kHealthy;
    if (shape == whole.topology) {
      // A partition as large as the pool speaks for the pool.
      if (whole.kind == SliceKind::kPool && !state.empty()) slices[0].health = health;
      continue;
    }
    if (whole.kind == SliceKind::kPool && hosts >= whole.expected_hosts) continue;
    Slice sub = whole;
    sub.key = fmt::format("{} {} {}", whole.key, shape, id);
    sub.name = id;
    sub.kind = SliceKind::kSubSlice;
    sub.topology = shape;
    sub.expected_hosts = hosts;
    const auto same_shape = [&](const SliceLabels& other) { return other.slice.topology == shape; };
    if (std::ranges::none_of(slices, same_shape)) slices.push_back({std::move(sub), health});
  }
}

}  // namespace

TpuLabels read_tpu_labels(const Node& node) {
  TpuLabels result{.chips = chips_on(node)};
  const Labels& labels = node.labels;
  const std::string_view topology = labels.get(keys::kTpuTopology);
  const bool dynamic = is_sliced_dynamically(node);
  if (topology.empty() && !dynamic) return result;
  if (result.chips == 0) {
    result.chips = std::min(kUsualChips, topology_chips(topology).value_or(kUsualChips));
  }

  Slice slice{.pool = std::string(labels.get(keys::kNodePool)),
              .accelerator = std::string(labels.get(keys::kTpuAccelerator)),
              .topology = std::string(topology),
              .chips_per_host = result.chips,
              .expected_hosts = hosts_in(topology, result.chips)};
  if (dynamic) {
    slice.kind = SliceKind::kDynamic;
    slice.name = labels.get(keys::kDynamicSlice);
  } else if (slice.expected_hosts == 1) {
    slice.kind = SliceKind::kHost;
    slice.name = node.name;
  } else if (slice.expected_hosts > 1) {
    slice.name = labels.find(keys::kSlice).value_or(slice.pool);
  }
  if (slice.name.empty()) {
    result.sliceless = true;
    return result;
  }
  slice.key = fmt::format("{} {} {} {} {}", static_cast<int>(slice.kind), slice.name,
                          slice.accelerator, slice.chips_per_host, dynamic ? "" : topology);
  result.slices.push_back({slice});
  if (slice.kind != SliceKind::kHost) add_sub_slices(node, slice, result.slices);
  return result;
}

bool is_sliced_dynamically(const Node& node) {
  return node.labels.get(keys::kTopologyMode) == "PROVISION_ONLY";
}

std::vector<PartitionLabels> read_partitions(const Node& node, int chips) {
  std::vector<PartitionLabels> partitions;
  if (!is_sliced_dynamically(node) || chips == 0) return partitions;
  for (const auto [key, id] : node.labels) {
    if (!key.starts_with(kPartitionPrefix) || !key.ends_with("-id") || id.empty()) continue;
    const std::string_view stem = key.substr(0, key.size() - 3);
    const std::string_view shape = stem.substr(std::min(stem.size(), kPartitionPrefix.size()));
    const int hosts = hosts_in(shape, chips);
    if (hosts > 0)
      partitions.push_back(
          {shape, id, hosts,
           health_in(node.labels.get(fmt::format("{}-state", stem))) == Health::kHealthy});
  }
  std::ranges::stable_sort(partitions, {}, &PartitionLabels::hosts);
  return partitions;
}

Health health_of_partitions(const Node& node, int chips, std::string_view topology) {
  Health worst = Health::kHealthy;
  const int hosts = topology.empty() ? INT32_MAX : hosts_in(topology, chips);
  for (const PartitionLabels& partition : read_partitions(node, chips)) {
    const auto state =
        node.labels.find(fmt::format("{}{}-state", kPartitionPrefix, partition.shape));
    if (state && partition.hosts <= hosts) worst = std::max(worst, health_in(*state));
  }
  return worst;
}

std::string partition_key(std::string_view shape) {
  return fmt::format("{}{}-id", kPartitionPrefix, shape);
}

std::optional<Recipe> recipe_for(std::string_view topology) {
  constexpr int kSide = 4;
  constexpr int kMostChips = 9216;
  constexpr std::array<std::string_view, 4> kBelowCube{"2x2x1", "2x2x2", "2x2x4", "2x4x4"};
  if (std::ranges::contains(kBelowCube, topology)) return Recipe{topology, 1};
  const int chips = topology_chips(topology).value_or(0);
  std::vector<int64_t> sides;
  for (const auto side : topology | std::views::split('x'))
    sides.push_back(parse_integer(std::string_view(side)).value_or(0));
  const auto is_of_cubes = [](int64_t side) { return side % kSide == 0; };
  if (chips == 0 || chips > kMostChips || sides.size() != 3 || !std::ranges::is_sorted(sides) ||
      !std::ranges::all_of(sides, is_of_cubes))
    return std::nullopt;
  return Recipe{kCube, chips / (kSide * kSide * kSide)};
}

void measure_dynamic_slice(Slice& slice, const DynamicSlice* object) {
  slice.topology = object != nullptr ? object->topology
                                     : slice.hosts.front()->node.labels.get(keys::kTpuTopology);
  slice.expected_hosts = hosts_in(slice.topology, slice.chips_per_host);
  const int present = static_cast<int>(slice.hosts.size());
  if (present <= slice.expected_hosts || object != nullptr) return;
  // The label gives each pool's shape, not the slice's.
  std::set<std::string_view> pools;
  for (const Host* host : slice.hosts) pools.insert(host->node.labels.get(keys::kNodePool));
  slice.expected_hosts =
      slice.expected_hosts == 0 ? present : slice.expected_hosts * static_cast<int>(pools.size());
  slice.topology.clear();
}

std::string_view host_fault(const Node& node, int chips) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kTaints{{
      {"node.kubernetes.io/not-ready", "not ready"},
      {"node.kubernetes.io/unreachable", "not ready"},
      {"node.kubernetes.io/unschedulable", "cordoned"},
      {"node.kubernetes.io/network-unavailable", "without network"},
      {"ToBeDeletedByClusterAutoscaler", "being removed"},
      {"cloud.google.com/impending-node-termination", "being removed"},
      {"cloud.google.com/maintenance-window-started", "in maintenance"},
  }};
  if (!node.ready) return "not ready";
  if (node.labels.contains(keys::kActiveMaintenance)) return "in maintenance";
  if (node.cordoned) return "cordoned";
  for (const auto& [key, fault] : kTaints) {
    if (std::ranges::contains(node.taints, key, &Taint::key)) return fault;
  }
  return node.allocatable.tpus() < chips ? "short of allocatable chips" : "";
}

std::optional<Time> down_time(const Node& node) {
  constexpr int64_t kEndOfYear9999 = 253'402'300'799;
  const auto seconds = parse_integer(node.labels.get(keys::kMaintenanceTime));
  if (!seconds || *seconds <= 0 || *seconds > kEndOfYear9999) return node.removed_at;
  return std::min(Time(std::chrono::seconds(*seconds)), node.removed_at.value_or(Time::max()));
}

std::string short_accelerator(std::string_view accelerator) {
  if (accelerator == "tpu-v5-lite-podslice") return "v5e";
  if (accelerator.starts_with("tpu-")) accelerator.remove_prefix(4);
  for (const std::string_view suffix : {"-podslice", "-slice"}) {
    if (accelerator.ends_with(suffix)) accelerator.remove_suffix(suffix.size());
  }
  return std::string(accelerator);
}

}  // namespace slicepack
