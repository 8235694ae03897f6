#include "placement/derived_labels.h"

#include <gtest/gtest.h>

#include "model/keys.h"
#include "selector/selector.h"

namespace slicepack {
namespace {

std::string derived(Labels labels, std::string_view key) {
  Node node{.name = "n", .labels = std::move(labels)};
  derive_labels(node, "");
  return std::string(node.labels.find(stored_key(key)).value_or("(none)"));
}

TEST(DerivedLabels, ATpuNodeHasRaysNamesForItsGenerationAndSize) {
  const struct {
    std::string_view accelerator, topology, type, pod_type;
  } cases[] = {{"tpu-v6e-slice", "4x4", "TPU-V6E", "v6e-16"},
               {"tpu-v5-lite-podslice", "2x4", "TPU-V5LITEPOD", "v5litepod-8"},
               {"tpu-v5p-slice", "2x2x2", "TPU-V5P", "v5p-16"},
               {"tpu-v4-podslice", "2x2x1", "TPU-V4", "v4-8"},
               {"tpu7x", "4x4x4", "TPU-V7X", "v7x-128"},
               {"tpu7x", "", "TPU-V7X", "(none)"}};
  for (const auto& each : cases) {
    const Labels labels{{keys::kTpuAccelerator, each.accelerator},
                        {keys::kTpuTopology, each.topology}};
    EXPECT_EQ(derived(labels, "ray.io/accelerator-type"), each.type);
    EXPECT_EQ(derived(labels, "ray.io/tpu-pod-type"), each.pod_type);
  }
}

TEST(DerivedLabels, AGpuHasItsModelsName) {
  for (const auto& [label, type] : {std::pair("nvidia-tesla-t4", "T4"),
                                    {"nvidia-a100-80gb", "A100"},
                                    {"nvidia-h100-mega-80gb", "H100"},
                                    {"nvidia-gb200", "GB200"},
                                    {"nvidia-rtx-pro-6000", "RTX-PRO-6000"}})
    EXPECT_EQ(derived({{keys::kGpuAccelerator, label}}, "ray.io/accelerator-type"), type);
  EXPECT_EQ(derived({}, "ray.io/accelerator-type"), "(none)");
}

TEST(DerivedLabels, TheMarketTypeFollowsGkeUnlessTheNodeHasItsOwn) {
  const std::string_view key = "ray.io/market-type";
  EXPECT_EQ(derived({{"cloud.google.com/gke-spot", "true"}}, key), "spot");
  EXPECT_EQ(derived({{"cloud.google.com/gke-preemptible", "true"}}, key), "spot");
  EXPECT_EQ(derived({{keys::kNodePool, "pool"}}, key), "on-demand");
  EXPECT_EQ(derived({{keys::kNodePool, "pool"}, {key, "reserved"}}, key), "reserved");
  EXPECT_EQ(derived({}, key), "(none)");
}

}  // namespace
}  // namespace slicepack
