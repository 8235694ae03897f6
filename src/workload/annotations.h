#pragma once

#include <expected>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/pod.h"
#include "workload/annotation_values.h"
#include "workload/intent.h"
#include "workload/memo.h"

namespace slicepack::workload {

inline constexpr std::string_view kGangKey = "slicepack.io/gang";
inline constexpr std::string_view kGangSizeKey = "slicepack.io/gang-size";
inline constexpr std::string_view kRankKey = "slicepack.io/rank";
inline constexpr std::string_view kSetKey = "slicepack.io/gang-set";
inline constexpr std::string_view kSetSizeKey = "slicepack.io/gang-set-size";
inline constexpr std::string_view kSetMinKey = "slicepack.io/gang-set-min";
inline constexpr std::string_view kStartKey = "slicepack.io/start";
inline constexpr std::string_view kSelectorKey = "slicepack.io/label-selector";
inline constexpr std::string_view kFallbacksKey = "slicepack.io/fallback-selectors";
inline constexpr std::string_view kBundlesKey = "slicepack.io/bundle-label-selectors";
inline constexpr std::string_view kStrategyKey = "slicepack.io/topology-strategy";
inline constexpr std::string_view kMaxRuntimeKey = "slicepack.io/max-runtime";
inline constexpr std::string_view kInterruptibleKey = "slicepack.io/interruptible";
inline constexpr std::string_view kRelocateAfterKey = "slicepack.io/relocate-after";
inline constexpr std::string_view kExpediteKey = "slicepack.io/expedite";

// A pod's slicepack.io annotations, each valid by itself. What is not given is empty or null.
struct Annotations {
  std::string gang;
  std::optional<int> gang_size;
  std::optional<int> rank;
  std::string set;
  std::optional<int> set_size;
  std::optional<int> set_min;
  std::optional<Start> start;
  std::shared_ptr<const Selector::Term> selector;
  std::shared_ptr<const Fallbacks> fallbacks;
  std::shared_ptr<const SelectorList> bundles;
  std::shared_ptr<const Strategies> strategies;
  Terms terms;
};

// Parses a pod's slicepack.io annotations, and caches the ones that can be long. Thread-safe.
class AnnotationReader {
 public:
  std::expected<Annotations, Mistake> read(const Pod& pod);
  // See Classifier::read_ahead.
  [[nodiscard]] std::vector<std::shared_ptr<const void>> read_ahead(const Pod& pod);

 private:
  std::expected<void, std::string> read_one(std::string_view key, std::string_view text,
                                            Annotations& result);

  Memo<Selector::Term> selectors_{parse_selector};
  Memo<Fallbacks> fallbacks_{pack_fallbacks};
  Memo<SelectorList> bundles_{parse_bundles};
  Memo<Strategies> strategies_{parse_strategies};
};

inline std::unexpected<Mistake> mistake_in(std::string_view annotation, std::string fault) {
  return std::unexpected(Mistake{std::string(annotation), std::move(fault)});
}
inline std::unexpected<Mistake> mistake(std::string fault) {
  return mistake_in("", std::move(fault));
}

}  // namespace slicepack::workload
