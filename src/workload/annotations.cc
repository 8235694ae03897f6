#include "workload/annotations.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "document/spelling.h"
#include "document/value.h"
#include "model/duration.h"
#include "model/keys.h"
#include "model/text.h"
#include "workload/pin.h"

namespace slicepack::workload {
namespace {

constexpr std::string_view kPrefix = "slicepack.io/";
constexpr std::array kUserKeys{kGangKey,          kGangSizeKey, kRankKey,       kSetKey,
                               kSetSizeKey,       kStartKey,    kSelectorKey,   kFallbacksKey,
                               kBundlesKey,       kStrategyKey, kMaxRuntimeKey, kInterruptibleKey,
                               kRelocateAfterKey, kExpediteKey, kSetMinKey};
constexpr std::array kOwnKeys{keys::kAssignedGang, keys::kAssignedSlice, keys::kWake};

// Label syntax has no ':' or '#', which keeps users' names apart from inferred ones.
std::expected<std::string, std::string> parse_name(std::string_view text) {
  text = trim(text);
  if (text.empty()) return std::unexpected("the name is empty");
  if (const auto fault = label_value_fault(text)) {
    return std::unexpected(fmt::format("the name {} {}", quote(text), *fault));
  }
  return std::string(text);
}

std::expected<int, std::string> parse_number(std::string_view text, int least, int most) {
  const auto number = document::string_value(text).as_integer();
  if (number && *number >= least && *number <= most) return static_cast<int>(*number);
  return std::unexpected(
      fmt::format("{} is not a whole number from {} to {}", quote(text), least, most));
}

std::expected<Start, std::string> parse_start(std::string_view text) {
  if (trim(text) == "together") return Start::kTogether;
  if (trim(text) == "as-created") return Start::kAsCreated;
  return std::unexpected(fmt::format("{} is neither together nor as-created", quote(text)));
}

std::expected<bool, std::string> parse_flag(std::string_view text) {
  const std::string_view word = trim(text);
  if (word == "true" || word == "True") return true;
  if (word == "false" || word == "False") return false;
  return std::unexpected(fmt::format("{} is neither true nor false", quote(text)));
}

std::expected<Duration, std::string> parse_span(std::string_view text, Duration least) {
  const auto span = parse_duration(trim(text));
  if (span && *span >= least && *span <= std::chrono::days(365)) return *span;
  return std::unexpected(
      fmt::format("{} is not a time from {}s to 365d with its unit, such as 90s, 45m or 1h30m",
                  quote(text), least / std::chrono::seconds(1)));
}

std::expected<Duration, std::string> parse_relocate_after(std::string_view text) {
  if (trim(text) == "never" || trim(text) == "Never") return Duration::max();
  return parse_span(text, Duration(0)).transform_error([](const std::string& fault) {
    return fault + ", nor never";
  });
}

std::string unknown_key_fault(std::string_view key) {
  std::array<std::string_view, kUserKeys.size()> names;
  std::ranges::transform(kUserKeys, names.begin(),
                         [](std::string_view known) { return known.substr(kPrefix.size()); });
  const auto near = document::nearest_word(key.substr(kPrefix.size()), names);
  return near ? fmt::format("there is no such annotation; did you mean {}{}?", kPrefix, *near)
              : "there is no such annotation; remove it";
}

// Only the gang's name may be a label. Any other key would be ignored as a label, so it is reported
// as a mistake.
std::expected<void, Mistake> read_labels(const Pod& pod, Annotations& result) {
  for (const auto [key, value] : pod.labels) {
    if (!key.starts_with(kPrefix)) continue;
    if (key == kGangKey) {
      auto name = parse_name(value);
      if (!name) return mistake_in(key, std::move(name.error()));
      if (!result.gang.empty() && result.gang != *name) {
        return mistake_in(key, fmt::format("the annotation says {} but the label says {}; keep one",
                                           quote(result.gang), quote(*name)));
      }
      result.gang = std::move(*name);
    } else if (std::ranges::contains(kUserKeys, key) && !pod.annotations.contains(key)) {
      return mistake_in(key, "it is written as a label; move it to the pod's annotations");
    }
  }
  return {};
}

}  // namespace

std::expected<void, std::string> AnnotationReader::read_one(std::string_view key,
                                                            std::string_view text,
                                                            Annotations& result) {
  const auto store = [](auto& field, auto parsed) {
    return std::move(parsed).transform([&field](auto value) { field = std::move(value); });
  };
  constexpr int kMaxRank = std::numeric_limits<int32_t>::max();
  if (key == kGangKey) return store(result.gang, parse_name(text));
  if (key == kGangSizeKey) return store(result.gang_size, parse_number(text, 1, kMaxGangSize));
  if (key == kRankKey) return store(result.rank, parse_number(text, 0, kMaxRank));
  if (key == kSetKey) return store(result.set, parse_name(text));
  if (key == kSetSizeKey) return store(result.set_size, parse_number(text, 1, kMaxGangSetSize));
  if (key == kSetMinKey) return store(result.set_min, parse_number(text, 1, kMaxGangSetSize));
  if (key == kStartKey) return store(result.start, parse_start(text));
  Terms& terms = result.terms;
  if (key == kMaxRuntimeKey)
    return store(terms.max_runtime, parse_span(text, std::chrono::seconds(1)));
  if (key == kInterruptibleKey) return store(terms.interruptible, parse_flag(text));
  if (key == kRelocateAfterKey) return store(terms.relocate_after, parse_relocate_after(text));
  if (key == kExpediteKey) return store(terms.expedite, parse_flag(text));
  if (key == kSelectorKey) return store(result.selector, selectors_.get(text));
  if (key == kFallbacksKey) return store(result.fallbacks, fallbacks_.get(text));
  if (key == kBundlesKey) return store(result.bundles, bundles_.get(text));
  if (key == kStrategyKey) return store(result.strategies, strategies_.get(text));
  if (std::ranges::contains(kOwnKeys, key)) return {};
  return std::unexpected(unknown_key_fault(key));
}

std::vector<std::shared_ptr<const void>> AnnotationReader::read_ahead(const Pod& pod) {
  std::vector<std::shared_ptr<const void>> kept;
  const auto keep = [&](std::string_view key, auto& memo) {
    if (const auto text = pod.annotations.find(key)) kept.push_back(memo.keep(*text));
  };
  keep(kSelectorKey, selectors_);
  keep(kFallbacksKey, fallbacks_);
  keep(kBundlesKey, bundles_);
  keep(kStrategyKey, strategies_);
  return kept;
}

std::expected<Annotations, Mistake> AnnotationReader::read(const Pod& pod) {
  Annotations result{
      .terms = {.max_runtime = pod.active_deadline, .by_kueue = is_marked_by_kueue(pod)}};
  for (const auto [key, text] : pod.annotations) {
    if (!key.starts_with(kPrefix)) continue;
    if (auto done = read_one(key, text, result); !done) {
      return mistake_in(key, std::move(done.error()));
    }
  }
  return read_labels(pod, result).transform([&result] { return std::move(result); });
}

}  // namespace slicepack::workload
