#pragma once

#include <compare>
#include <cstddef>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/requirement.h"

namespace slicepack {

// kube-scheduler cannot see derived labels, so nodeSelector and node affinity must not either. They
// are therefore stored under keys that no real label can have. Returns the stored key for `key` as
// it is written in a slicepack annotation.
std::string stored_key(std::string_view key);
// The stored key of the node's own name, which is what matchFields reads.
inline constexpr std::string_view kNodeNameKey = "~metadata.name";

// Tests a label's value against a requirement. Absent labels pass kNotIn and kDoesNotExist.
bool holds(const Requirement& requirement, std::optional<std::string_view> value);

// A Requirement in the form in which selectors keep it. One annotation may list 65,536 values, so
// they are sorted and packed into one buffer of about their written size, which copies share.
class Condition {
 public:
  explicit Condition(const Requirement& requirement);

  // Makes conditions with equal lists of values share one buffer. A YAML alias can repeat a long
  // list many times.
  static void share_values(std::span<std::vector<Condition>> terms);

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] Operator op() const { return op_; }
  [[nodiscard]] size_t size() const { return values_->count; }
  // Sorted, without duplicates. The views last as long as any copy of this condition.
  [[nodiscard]] auto values() const {
    return std::string_view(values_->packed) | std::views::split(kEnd) | std::views::take(size()) |
           std::views::transform([](auto value) { return std::string_view(value); });
  }
  [[nodiscard]] bool lists(std::string_view value) const;
  [[nodiscard]] bool holds(std::optional<std::string_view> value) const;

  [[nodiscard]] Requirement requirement() const;
  // "disk in (hdd,ssd)". A long list is cut short, and ends in a digest of the whole.
  [[nodiscard]] std::string text() const;
  // How many conditions share this buffer of values.
  [[nodiscard]] long sharers() const { return values_.use_count(); }

  std::strong_ordering operator<=>(const Condition& other) const;
  bool operator==(const Condition& other) const { return (*this <=> other) == 0; }

 private:
  // Follows each value. No UTF-8 text has this byte.
  static constexpr char kEnd = '\xFF';

  struct Values {
    std::string packed;
    size_t count = 0;
    size_t digest = 0;
  };

  std::string key_;
  Operator op_;
  std::shared_ptr<const Values> values_;
};

}  // namespace slicepack
