#include "selector/selector.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <iterator>

#include "model/sort_unique.h"
#include "model/text.h"

namespace slicepack {
namespace {

using Values = std::vector<std::string>;

// The text is copied into keys and reasons, once for each fallback.
constexpr size_t kLongestText = 1024;

std::string abridged(const std::string& text) {
  if (text.size() <= kLongestText) return text;
  return fmt::format("{} (digest {:x})", shorten(text, kLongestText),
                     std::hash<std::string>()(text));
}

std::string text_of(const Selector::Conditions& term) {
  std::string text;
  for (const Condition& condition : term) text += (text.empty() ? "" : ", ") + condition.text();
  return text;
}

Selector::Term unpack(const Selector::Conditions& conditions) {
  Selector::Term term;
  term.reserve(conditions.size());
  for (const Condition& condition : conditions) term.push_back(condition.requirement());
  return term;
}

std::optional<Values> allowed_by(const Selector::Conditions& term, std::string_view key) {
  std::optional<Values> allowed;
  for (const Condition& condition : term) {
    if (condition.key() != key || condition.op() != Operator::kIn) continue;
    if (!allowed) allowed = condition.requirement().values;
    std::erase_if(*allowed, [&](const auto& value) { return !condition.lists(value); });
  }
  return allowed;
}

}  // namespace

bool matches(const PodSelector& selector, const Labels& labels) {
  return std::ranges::all_of(selector, [&](const Requirement& requirement) {
    return holds(requirement, labels.find(requirement.key));
  });
}

Selector::Conditions Selector::pack(const Term& term) {
  Conditions conditions(term.begin(), term.end());
  sort_unique(conditions);
  return conditions;
}

Selector::Selector(Term all, std::optional<std::vector<Term>> any) {
  if (any && any->size() == 1) {
    std::ranges::move(any->front(), std::back_inserter(all));
    any.reset();
  }
  all_ = pack(all);
  if (any) {
    std::vector<Conditions> terms;
    std::ranges::transform(*any, std::back_inserter(terms), pack);
    sort_unique(terms);
    Values texts;
    texts.reserve(terms.size());
    for (const Conditions& term : terms) texts.push_back(text_of(term));
    any_text_ = abridged(fmt::format("one of [{}]", fmt::join(texts, " | ")));
    any_ = std::make_shared<const std::vector<Conditions>>(std::move(terms));
  }
  normalize();
}

void Selector::normalize() {
  sort_unique(all_);
  text_ = abridged(text_of(all_));
  if (any_) text_ += (text_.empty() ? "" : ", ") + any_text_;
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

Selector Selector::with(const Term& more) const { return with(pack(more)); }

Selector Selector::with(std::span<const Condition> more) const {
  Selector narrowed = *this;
  narrowed.all_.insert(narrowed.all_.end(), more.begin(), more.end());
  narrowed.normalize();
  return narrowed;
}

bool Selector::matches(const Labels& labels) const {
  const auto term_holds = [&](const Conditions& term) {
    return std::ranges::all_of(
        term, [&](const Condition& each) { return each.holds(labels.find(each.key())); });
  };
  return term_holds(all_) && (!any_ || std::ranges::any_of(*any_, term_holds));
}

Selector::Term Selector::all() const { return unpack(all_); }

std::optional<std::vector<Selector::Term>> Selector::any() const {
  if (!any_) return std::nullopt;
  std::vector<Term> terms;
  std::ranges::transform(*any_, std::back_inserter(terms), unpack);
  return terms;
}

bool Selector::operator==(const Selector& other) const {
  return all_ == other.all_ && (any_ == other.any_ || (any_ && other.any_ && *any_ == *other.any_));
}

std::optional<Values> Selector::allowed_values(std::string_view key) const {
  std::optional<Values> allowed = allowed_by(all_, key);
  if (!any_) return allowed;
  Values in_some_term;
  for (const Conditions& term : *any_) {
    const auto values = allowed_by(term, key);
    if (!values) return allowed;
    in_some_term.insert(in_some_term.end(), values->begin(), values->end());
  }
  sort_unique(in_some_term);
  if (!allowed) return in_some_term;
  std::erase_if(*allowed, [&](const auto& value) {
    return !std::ranges::binary_search(in_some_term, value);
  });
  return allowed;
}

}  // namespace slicepack
