#include "placement/derived_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "model/keys.h"
#include "model/topology.h"
#include "placement/gke.h"
#include "selector/selector.h"

namespace slicepack {
namespace {

std::string in_capitals(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

// Ray takes its names from the TPU runtime, which differs from GKE's labels for these generations.
std::string ray_generation(std::string_view accelerator) {
  const std::string name = short_accelerator(accelerator);
  if (name == "v5e" || name == "v5-lite-device") return "v5litepod";
  return name.starts_with("tpu") ? "v" + name.substr(3) : name;
}

// Ray keeps the words of a GPU's name up to the first with a digit: "H100" for nvidia-h100-80gb.
std::string ray_gpu_type(std::string_view accelerator) {
  for (const std::string_view brand : {"nvidia-", "tesla-"}) {
    if (accelerator.starts_with(brand)) accelerator.remove_prefix(brand.size());
  }
  const size_t end = accelerator.find('-', accelerator.find_first_of("0123456789"));
  return in_capitals(std::string(accelerator.substr(0, end)));
}

std::string ray_accelerator_type(const Labels& labels) {
  const std::string_view tpu = labels.get(keys::kTpuAccelerator);
  return tpu.empty() ? ray_gpu_type(labels.get(keys::kGpuAccelerator))
                     : "TPU-" + in_capitals(ray_generation(tpu));
}

// Empty for a node that is not GKE's.
std::string_view ray_market_type(const Labels& labels) {
  if (labels.get("cloud.google.com/gke-spot") == "true" ||
      labels.get("cloud.google.com/gke-preemptible") == "true" ||
      labels.get("cloud.google.com/gke-provisioning") == "spot")
    return "spot";
  for (const auto [key, value] : labels) {
    if (key.starts_with("cloud.google.com/gke-")) return "on-demand";
  }
  return "";
}

}  // namespace

std::string ray_pod_type(std::string_view accelerator, std::string_view topology) {
  const auto chips = topology_chips(topology);
  if (accelerator.empty() || !chips) return "";
  const std::string generation = ray_generation(accelerator);
  // The number counts cores.
  const int64_t cores_per_chip = generation == "v5litepod" || generation == "v6e" ? 1 : 2;
  return fmt::format("{}-{}", generation, cores_per_chip * *chips);
}

void derive_labels(Node& node, std::string_view slice) {
  const Labels& real = node.labels;
  const std::string accelerator = ray_accelerator_type(real);
  const std::string pod_type =
      ray_pod_type(real.get(keys::kTpuAccelerator), real.get(keys::kTpuTopology));
  const auto derived = std::to_array<Labels::Entry>({
      {keys::kSlice, slice},
      {keys::kRaySlice, slice},
      {keys::kRayTopology, real.get(keys::kTpuTopology)},
      {keys::kRayPodType, pod_type},
      {keys::kRayAccelerator, accelerator},
      {keys::kRayMarket, ray_market_type(real)},
      {keys::kRayNodeGroup, real.get(keys::kNodePool)},
      {keys::kRayNodeId, node.name},
      {keys::kRayZone, real.get("topology.kubernetes.io/zone")},
      {keys::kRayRegion, real.get("topology.kubernetes.io/region")},
  });
  Labels all = real;
  all.set(kNodeNameKey, node.name);
  for (const auto& [key, value] : derived) {
    const auto own = real.find(key);
    if (own || !value.empty()) all.set(stored_key(key), own.value_or(value));
  }
  all.shrink_to_fit();
  node.labels = std::move(all);
}

}  // namespace slicepack
