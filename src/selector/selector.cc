#include "selector/selector.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "model/keys.h"
#include "model/text.h"

namespace slicepack {
namespace {

using Values = std::vector<std::string>;

template <typename T>
void sort_unique(std::vector<T>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

void normalize(Selector::Term& term) {
  for (Requirement& requirement : term) sort_unique(requirement.values);
  sort_unique(term);
}

std::string text_of(const Requirement& requirement) {
  const std::string_view key =
      std::string_view(requirement.key).substr(requirement.key.starts_with('~') ? 1 : 0);
  // Keeps a derived label's text apart from that of a real label with the same key.
  const bool hidden = !requirement.key.starts_with('~') && stored_key(key) != key;
  const std::string_view note = hidden ? " (as a real label)" : "";
  const std::string values = fmt::to_string(fmt::join(requirement.values, ","));
  switch (requirement.op) {
    case Operator::kIn:
      return requirement.values.size() == 1 ? fmt::format("{}{}={}", key, note, values)
                                            : fmt::format("{}{} in ({})", key, note, values);
    case Operator::kNotIn:
      return fmt::format("{}{} not in ({})", key, note, values);
    case Operator::kExists:
      return fmt::format("{}{} exists", key, note);
    case Operator::kDoesNotExist:
      return fmt::format("{}{} is absent", key, note);
    case Operator::kGt:
      return fmt::format("{}{} > {}", key, note, values);
    case Operator::kLt:
      return fmt::format("{}{} < {}", key, note, values);
  }
  return {};
}

std::string text_of(const Selector::Term& term) {
  std::string text;
  for (const Requirement& requirement : term) {
    text += (text.empty() ? "" : ", ") + text_of(requirement);
  }
  return text;
}

void intersect(std::optional<Values>& allowed, const Values& values) {
  if (!allowed) allowed = values;
  std::erase_if(*allowed, [&](const auto& value) { return !std::ranges::contains(values, value); });
}

std::optional<Values> allowed_by(const Selector::Term& term, std::string_view key) {
  std::optional<Values> allowed;
  for (const Requirement& requirement : term) {
    if (requirement.key == key && requirement.op == Operator::kIn) {
      intersect(allowed, requirement.values);
    }
  }
  return allowed;
}

}  // namespace

bool holds(const Requirement& requirement, std::optional<std::string_view> value) {
  const auto listed = [&] { return value && std::ranges::contains(requirement.values, *value); };
  switch (requirement.op) {
    case Operator::kIn:
      return listed();
    case Operator::kNotIn:
      return !listed();
    case Operator::kExists:
      return value.has_value();
    case Operator::kDoesNotExist:
      return !value;
    case Operator::kGt:
    case Operator::kLt: {
      if (!value || requirement.values.size() != 1) return false;
      const auto actual = parse_integer(*value);
      const auto bound = parse_integer(requirement.values[0]);
      if (!actual || !bound) return false;
      return requirement.op == Operator::kGt ? *actual > *bound : *actual < *bound;
    }
  }
  return false;
}

bool matches(const PodSelector& selector, const Labels& labels) {
  return std::ranges::all_of(selector, [&](const Requirement& requirement) {
    return holds(requirement, labels.find(requirement.key));
  });
}

std::string stored_key(std::string_view key) {
  constexpr std::array kDerived{keys::kSlice,        keys::kRaySlice,  keys::kRayTopology,
                                keys::kRayNodeGroup, keys::kRayNodeId, keys::kRayZone,
                                keys::kRayRegion};
  return (std::ranges::contains(kDerived, key) ? "~" : "") + std::string(key);
}

Selector::Selector(Term all, std::optional<std::vector<Term>> any)
    : all_(std::move(all)), any_(std::move(any)) {
  if (any_ && any_->size() == 1) {
    std::ranges::move(any_->front(), std::back_inserter(all_));
    any_.reset();
  }
  normalize(all_);
  text_ = text_of(all_);
  if (!any_) return;
  for (Term& term : *any_) normalize(term);
  sort_unique(*any_);
  Values terms;
  terms.reserve(any_->size());
  for (const Term& term : *any_) terms.push_back(text_of(term));
  text_ += fmt::format("{}one of [{}]", text_.empty() ? "" : ", ", fmt::join(terms, " | "));
}

Selector Selector::of(const Pod& pod) {
  Term all;
  for (const auto [key, value] : pod.node_selector) {
    all.push_back({.key = std::string(key), .values = {std::string(value)}});
  }
  if (!pod.node_affinity) return Selector(std::move(all));
  std::vector<Term> any;
  for (const NodeSelectorTerm& source : *pod.node_affinity) {
    Term term = source.expressions;
    for (Requirement field : source.fields) {
      field.key.insert(0, "~");
      term.push_back(std::move(field));
    }
    // In Kubernetes an empty term matches no node.
    if (!term.empty()) any.push_back(std::move(term));
  }
  return Selector(std::move(all), std::move(any));
}

Selector Selector::with(const Term& more) const {
  Term all = all_;
  all.insert(all.end(), more.begin(), more.end());
  return Selector(std::move(all), any_);
}

bool Selector::matches(const Labels& labels) const {
  const auto term_holds = [&](const Term& term) { return slicepack::matches(term, labels); };
  return term_holds(all_) && (!any_ || std::ranges::any_of(*any_, term_holds));
}

std::optional<Values> Selector::allowed_values(std::string_view key) const {
  std::optional<Values> allowed = allowed_by(all_, key);
  if (!any_) return allowed;
  Values in_some_term;
  for (const Term& term : *any_) {
    const auto values = allowed_by(term, key);
    if (!values) return allowed;
    in_some_term.insert(in_some_term.end(), values->begin(), values->end());
  }
  sort_unique(in_some_term);
  intersect(allowed, in_some_term);
  return allowed;
}

}  // namespace slicepack
