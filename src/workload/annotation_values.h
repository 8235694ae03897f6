#pragma once

#include <cstddef>
#include <expected>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "selector/selector.h"
#include "workload/intent.h"

// The annotations whose text is JSON or YAML. Errors name the fault, but not the annotation.
namespace slicepack::workload {

inline constexpr size_t kMaxSelectorKeys = 64;
// In one selector, and in a pod's nodeSelector and node affinity together.
inline constexpr size_t kMaxSelectorValues = 4096;
// In all the selectors of one list.
inline constexpr size_t kMaxListValues = 65536;
inline constexpr size_t kMaxFallbacks = 16;
inline constexpr size_t kMaxStrategies = 8;

using SelectorList = std::vector<Selector::Term>;
// slicepack.io/fallback-selectors, in the form that pods' selectors share.
struct Fallbacks : std::vector<Selector::Conditions> {
  // Whether some selector still shares one of these conditions' values.
  [[nodiscard]] bool in_use() const;

  long own_shares = 0;
};
using Strategies = std::map<std::string, Strategy>;

// The values that the term lists, where a condition without values counts as one.
size_t count_values(const Selector::Term& term);

std::expected<Selector::Term, std::string> parse_selector(std::string_view text);
std::expected<SelectorList, std::string> parse_fallbacks(std::string_view text);
std::expected<Fallbacks, std::string> pack_fallbacks(std::string_view text);
std::expected<SelectorList, std::string> parse_bundles(std::string_view text);
std::expected<Strategies, std::string> parse_strategies(std::string_view text);

}  // namespace slicepack::workload
