#include "workload/annotation_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "document/parse.h"
#include "document/spelling.h"
#include "model/keys.h"
#include "model/text.h"
#include "selector/expression.h"

namespace slicepack::workload {
namespace {

using document::Value;

template <typename... Args>
std::unexpected<std::string> fault(fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(fmt::format(format, std::forward<Args>(args)...));
}

std::expected<Value, std::string> read(std::string_view text) {
  // The API server allows 256 KiB for all of a pod's annotations.
  auto value =
      document::parse(text, {.max_bytes = 256 << 10, .max_depth = 8, .max_alias_bytes = 8 << 20});
  if (value) return std::move(*value);
  const document::Error& error = value.error();
  const bool has_lines = error.line > 0 && trim(text).contains('\n');
  // YAML splits an unquoted in(a,b) at the comma, and then trips over the pieces.
  const bool may_be_split =
      error.line > 0 && text.contains('(') && !error.cause.contains("quote a");
  return fault("{}{}{}", has_lines ? fmt::format("line {}: ", error.line) : "", error.cause,
               may_be_split ? "; quote each expression, as in \"in(a,b)\"" : "");
}

std::expected<Selector::Term, std::string> to_term(const Value& map) {
  if (!map.is_map()) {
    return fault(R"(it must be a map such as {{"disk": "ssd"}}, but it is {})", describe(map));
  }
  if (map.entries.size() > kMaxSelectorKeys) {
    return fault("it has {} keys; the limit is {}", map.entries.size(), kMaxSelectorKeys);
  }
  Selector::Term term;
  for (const auto& [key, line, value] : map.entries) {
    if (value.is_list()) return fault("the value of {} is a list; write \"in(a,b)\"", quote(key));
    if (!value.is_scalar()) {
      return fault(R"x(the value of {} is {}; write "key: value", and "" for an empty label)x",
                   quote(key), describe(value));
    }
    auto requirement = parse_expression(key, value.text);
    if (!requirement) return std::unexpected(std::move(requirement.error()));
    requirement->values.shrink_to_fit();
    term.push_back(std::move(*requirement));
  }
  if (const size_t values = count_values(term); values > kMaxSelectorValues) {
    return fault("it lists {} values; the limit is {}", values, kMaxSelectorValues);
  }
  return term;
}

std::expected<SelectorList, std::string> parse_list(std::string_view text, size_t limit) {
  const auto list = read(text);
  if (!list) return std::unexpected(list.error());
  if (!list->is_list()) {
    return fault(R"(it must be a list of maps such as [{{"disk": "ssd"}}, {{}}], but it is {})",
                 describe(*list));
  }
  if (list->items.size() > limit) {
    return fault("it has {} selectors; the limit is {}", list->items.size(), limit);
  }
  SelectorList selectors;
  size_t values = 0;
  for (const Value& item : list->items) {
    auto term = to_term(item);
    if (!term) return fault("selector {}: {}", selectors.size() + 1, term.error());
    values += count_values(*term);
    if (values > kMaxListValues) return fault("it lists over {} values in all", kMaxListValues);
    selectors.push_back(std::move(*term));
  }
  return selectors;
}

std::expected<Strategy, std::string> to_strategy(std::string_view key, const Value& value) {
  // In the order of the enumeration.
  constexpr std::array<std::string_view, 4> kNames{"STRICT_PACK", "PACK", "STRICT_SPREAD",
                                                   "SPREAD"};
  if (const auto* at = std::ranges::find(kNames, trim(value.text)); at != kNames.end()) {
    return static_cast<Strategy>(at - kNames.begin());
  }
  const auto near = document::nearest_word(value.text, kNames);
  return fault("the strategy for {} is {}; write {}", key, describe(value),
               near.value_or("STRICT_PACK, PACK, STRICT_SPREAD or SPREAD"));
}

long count_shares(const Fallbacks& fallbacks) {
  long shares = 0;
  for (const Selector::Conditions& term : fallbacks) {
    for (const Condition& condition : term) shares += condition.sharers();
  }
  return shares;
}

}  // namespace

bool Fallbacks::in_use() const { return count_shares(*this) > own_shares; }

size_t count_values(const Selector::Term& term) {
  size_t count = 0;
  for (const Requirement& condition : term) count += std::max<size_t>(condition.values.size(), 1);
  return count;
}

std::expected<Selector::Term, std::string> parse_selector(std::string_view text) {
  return read(text).and_then(to_term);
}

std::expected<SelectorList, std::string> parse_fallbacks(std::string_view text) {
  return parse_list(text, kMaxFallbacks);
}

std::expected<Fallbacks, std::string> pack_fallbacks(std::string_view text) {
  return parse_fallbacks(text).transform([](const SelectorList& terms) {
    Fallbacks packed;
    for (const Selector::Term& term : terms) packed.push_back(Selector::pack(term));
    Condition::share_values(packed);
    packed.own_shares = count_shares(packed);
    return packed;
  });
}

std::expected<SelectorList, std::string> parse_bundles(std::string_view text) {
  auto bundles = parse_list(text, kMaxGangSize);
  if (bundles && bundles->empty()) return fault("the list is empty; give one selector per rank");
  return bundles;
}

std::expected<Strategies, std::string> parse_strategies(std::string_view text) {
  const auto map = read(text);
  if (!map) return std::unexpected(map.error());
  if (!map->is_map()) {
    return fault(R"(it must be a map such as {{"{}": "SPREAD"}}, but it is {})", keys::kHostname,
                 describe(*map));
  }
  if (map->entries.size() > kMaxStrategies) {
    return fault("it has {} keys; the limit is {}", map->entries.size(), kMaxStrategies);
  }
  Strategies strategies;
  for (const auto& [key, line, value] : map->entries) {
    if (const auto why = label_key_fault(key))
      return fault("the label key {} {}", quote(key), *why);
    const auto strategy = to_strategy(key, value);
    if (!strategy) return std::unexpected(strategy.error());
    strategies.emplace(key, *strategy);
  }
  for (const auto& [one, other] :
       {std::pair(keys::kHostname, keys::kRayNodeId), std::pair(keys::kSlice, keys::kRaySlice)}) {
    const auto first = strategies.find(std::string(one));
    const auto second = strategies.find(std::string(other));
    if (first != strategies.end() && second != strategies.end() &&
        first->second != second->second) {
      return fault("{} and {} are the same level but have different strategies; keep one", one,
                   other);
    }
  }
  return strategies;
}

}  // namespace slicepack::workload
