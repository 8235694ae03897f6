#include "selector/label_index.h"
#include "model/sort_unique.h"

#include <algorithm>

namespace slicepack {

void LabelIndex::add(Id id, const Labels& labels) {
  for (const auto [name, value] : labels) {
    Key& key = keys_[std::string(name)];
    Posting& posting = key.values[std::string(value)];
    posting.insert(std::ranges::lower_bound(posting, id), id);
    ++key.items;
  }
}

void LabelIndex::remove(Id id, const Labels& labels) {
  for (const auto [name, value] : labels) {
    const auto key = keys_.find(std::string(name));
    const auto posting = key->second.values.find(std::string(value));
    posting->second.erase(std::ranges::lower_bound(posting->second, id));
    if (posting->second.empty()) key->second.values.erase(posting);
    if (--key->second.items == 0) keys_.erase(key);
  }
}

std::span<const LabelIndex::Id> LabelIndex::with(std::string_view key,
                                                 std::string_view value) const {
  const auto known = keys_.find(std::string(key));
  if (known == keys_.end()) return {};
  const auto posting = known->second.values.find(std::string(value));
  if (posting == known->second.values.end()) return {};
  return posting->second;
}

std::vector<std::string_view> LabelIndex::values_of(std::string_view key) const {
  std::vector<std::string_view> values;
  if (const auto known = keys_.find(std::string(key)); known != keys_.end()) {
    for (const auto& [value, posting] : known->second.values) values.emplace_back(value);
  }
  std::ranges::sort(values);
  return values;
}

std::optional<LabelIndex::Cover> LabelIndex::cover(const Condition& condition, size_t limit) const {
  if (condition.holds(std::nullopt)) return std::nullopt;
  Cover found;
  const auto key = keys_.find(condition.key());
  if (key == keys_.end()) return found;
  const auto include = [&found](const Posting& posting) {
    found.postings.push_back(&posting);
    found.items += posting.size();
  };
  const bool by_value = condition.op() == Operator::kIn;
  if (by_value && condition.size() <= key->second.values.size()) {
    for (const std::string_view value : condition.values()) {
      const auto posting = key->second.values.find(std::string(value));
      if (posting != key->second.values.end()) include(posting->second);
    }
  } else {
    if (!by_value && key->second.items >= limit) return std::nullopt;
    for (const auto& [value, posting] : key->second.values) {
      if (condition.holds(value)) include(posting);
    }
  }
  return found.items < limit ? std::optional(std::move(found)) : std::nullopt;
}

std::optional<LabelIndex::Cover> LabelIndex::cover(const Selector::Conditions& term,
                                                   size_t limit) const {
  std::optional<Cover> best;
  for (const Condition& condition : term) {
    if (auto found = cover(condition, best ? best->items : limit)) best = std::move(found);
  }
  return best;
}

std::optional<std::vector<LabelIndex::Id>> LabelIndex::narrow(const Selector& selector,
                                                              size_t limit) const {
  std::optional<Cover> best = cover(selector.conditions(), limit);
  if (selector.alternatives() != nullptr) {
    if (best) limit = best->items;
    Cover all_terms;
    const bool narrower = std::ranges::all_of(*selector.alternatives(), [&](const auto& term) {
      const auto found = cover(term, limit - all_terms.items);
      if (!found) return false;
      all_terms.postings.append_range(found->postings);
      all_terms.items += found->items;
      return all_terms.items <= limit;
    });
    if (narrower) best = std::move(all_terms);
  }
  if (!best) return std::nullopt;
  std::vector<Id> ids;
  ids.reserve(best->items);
  for (const Posting* posting : best->postings) ids.append_range(*posting);
  if (best->postings.size() > 1) {
    sort_unique(ids);
  }
  return ids;
}

}  // namespace slicepack
