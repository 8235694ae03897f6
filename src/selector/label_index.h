#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/labels.h"
#include "selector/selector.h"

namespace slicepack {

// An inverted index from label to the items that carry it. It only narrows a search:
// Selector::matches has the last word, so that one piece of code decides every match.
class LabelIndex {
 public:
  using Id = uint32_t;

  void add(Id id, const Labels& labels);
  void remove(Id id, const Labels& labels);

  // A sorted superset of the items that match, or nothing if the index cannot make it smaller than
  // `limit`. The cost follows the size of the result, not of the index.
  [[nodiscard]] std::optional<std::vector<Id>> narrow(const Selector& selector, size_t limit) const;

  // The items that carry the label, sorted. The view lasts until the next change.
  [[nodiscard]] std::span<const Id> with(std::string_view key, std::string_view value) const;
  // Sorted. Each view lasts while some item carries that value.
  [[nodiscard]] std::vector<std::string_view> values_of(std::string_view key) const;

 private:
  using Posting = std::vector<Id>;  // Sorted.
  struct Key {
    std::unordered_map<std::string, Posting> values;
    size_t items = 0;
  };
  // Postings that together hold every item that can match.
  struct Cover {
    std::vector<const Posting*> postings;
    size_t items = 0;
  };

  [[nodiscard]] std::optional<Cover> cover(const Condition& condition, size_t limit) const;
  [[nodiscard]] std::optional<Cover> cover(const Selector::Conditions& term, size_t limit) const;

  std::unordered_map<std::string, Key> keys_;
};

}  // namespace slicepack
