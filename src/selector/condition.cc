#include "selector/condition.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <unordered_map>

#include "model/keys.h"
#include "model/sort_unique.h"
#include "model/text.h"

namespace slicepack {
namespace {

constexpr size_t kLongestListShown = 512;

// `only` is the condition's value, if it lists just one.
bool meets(Operator op, std::optional<std::string_view> value, std::optional<std::string_view> only,
           const auto& lists) {
  switch (op) {
    case Operator::kIn:
      return value && lists(*value);
    case Operator::kNotIn:
      return !value || !lists(*value);
    case Operator::kExists:
      return value.has_value();
    case Operator::kDoesNotExist:
      return !value;
    case Operator::kGt:
    case Operator::kLt: {
      const auto actual = value.and_then(parse_integer);
      const auto bound = only.and_then(parse_integer);
      if (!actual || !bound) return false;
      return op == Operator::kGt ? *actual > *bound : *actual < *bound;
    }
  }
  return false;
}

}  // namespace

std::string stored_key(std::string_view key) {
  constexpr std::array kDerived{keys::kSlice,        keys::kRaySlice,   keys::kRayTopology,
                                keys::kRayNodeGroup, keys::kRayNodeId,  keys::kRayZone,
                                keys::kRayRegion,    keys::kRayPodType, keys::kRayAccelerator,
                                keys::kRayMarket};
  return (std::ranges::contains(kDerived, key) ? "~" : "") + std::string(key);
}

bool holds(const Requirement& requirement, std::optional<std::string_view> value) {
  const std::vector<std::string>& values = requirement.values;
  std::optional<std::string_view> only;
  if (values.size() == 1) only = values[0];
  return meets(requirement.op, value, only,
               [&](std::string_view each) { return std::ranges::contains(values, each); });
}

Condition::Condition(const Requirement& requirement) : key_(requirement.key), op_(requirement.op) {
  std::vector<std::string_view> sorted(requirement.values.begin(), requirement.values.end());
  std::erase_if(sorted, [](std::string_view value) { return value.contains(kEnd); });
  sort_unique(sorted);
  Values made{.count = sorted.size()};
  for (const std::string_view value : sorted) made.packed.append(value).push_back(kEnd);
  made.packed.shrink_to_fit();
  made.digest = std::hash<std::string>()(made.packed);
  values_ = std::make_shared<const Values>(std::move(made));
}

void Condition::share_values(std::span<std::vector<Condition>> terms) {
  std::unordered_map<std::string_view, std::shared_ptr<const Values>> known;
  for (std::vector<Condition>& term : terms) {
    for (Condition& each : term) {
      each.values_ = known.try_emplace(each.values_->packed, each.values_).first->second;
    }
  }
}

// A binary search over bytes: each step backs up to the start of the value that it lands in.
bool Condition::lists(std::string_view value) const {
  std::string_view rest = values_->packed;
  if (size() == 1) return rest.substr(0, rest.size() - 1) == value;
  while (!rest.empty()) {
    const size_t start = rest.substr(0, rest.size() / 2).rfind(kEnd) + 1;
    const size_t end = rest.find(kEnd, start);
    const int order = value.compare(rest.substr(start, end - start));
    if (order == 0) return true;
    rest = order < 0 ? rest.substr(0, start) : rest.substr(end + 1);
  }
  return false;
}

bool Condition::holds(std::optional<std::string_view> value) const {
  const std::string_view packed = values_->packed;
  std::optional<std::string_view> only;
  if (size() == 1) only = packed.substr(0, packed.size() - 1);
  return meets(op_, value, only, [this](std::string_view each) { return lists(each); });
}

Requirement Condition::requirement() const {
  Requirement unpacked{.key = key_, .op = op_};
  unpacked.values.reserve(size());
  for (const std::string_view value : values()) unpacked.values.emplace_back(value);
  return unpacked;
}

std::string Condition::text() const {
  const std::string_view name = std::string_view(key_).substr(key_.starts_with('~') ? 1 : 0);
  // Keeps a derived label's text apart from that of a real label with the same key.
  const bool hidden = !key_.starts_with('~') && stored_key(name) != name;
  const std::string_view note = hidden ? " (as a real label)" : "";
  const std::string_view packed = values_->packed;
  std::string list(packed.substr(0, packed.substr(0, kLongestListShown).rfind(kEnd) + 1));
  const bool whole = list.size() == packed.size();
  std::ranges::replace(list, kEnd, ',');
  if (!whole) {
    list += fmt::format("... {} in all, digest {:x}", size(), values_->digest);
  } else if (!list.empty()) {
    list.pop_back();
  }
  switch (op_) {
    case Operator::kIn:
      return size() == 1 ? fmt::format("{}{}={}", name, note, list)
                         : fmt::format("{}{} in ({})", name, note, list);
    case Operator::kNotIn:
      return fmt::format("{}{} not in ({})", name, note, list);
    case Operator::kExists:
      return fmt::format("{}{} exists", name, note);
    case Operator::kDoesNotExist:
      return fmt::format("{}{} is absent", name, note);
    case Operator::kGt:
      return fmt::format("{}{} > {}", name, note, list);
    case Operator::kLt:
      return fmt::format("{}{} < {}", name, note, list);
  }
  return {};
}

std::strong_ordering Condition::operator<=>(const Condition& other) const {
  if (const auto order = key_ <=> other.key_; order != 0) return order;
  if (op_ != other.op_) return op_ <=> other.op_;
  if (values_ == other.values_) return std::strong_ordering::equal;
  return values_->packed <=> other.values_->packed;
}

}  // namespace slicepack
