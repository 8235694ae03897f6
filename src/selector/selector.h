#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/labels.h"
#include "model/pod.h"
#include "model/requirement.h"

namespace slicepack {

// The one test of a label against a condition. Absent labels pass kNotIn and kDoesNotExist.
bool holds(const Requirement& requirement, std::optional<std::string_view> value);
bool matches(const PodSelector& selector, const Labels& labels);

// kube-scheduler cannot see derived labels, so nodeSelector and node affinity must not either.
// They are therefore stored under keys that no real label can have. This gives the stored key for
// `key` as it is written in a slicepack annotation.
std::string stored_key(std::string_view key);
// The stored key of the node's own name, which is what matchFields reads.
inline constexpr std::string_view kNodeNameKey = "~metadata.name";

// A condition on a node's labels, whichever syntax it came from: every requirement of `all`, and,
// if there are terms, every requirement of at least one of them. The default matches every node.
class Selector {
 public:
  using Term = std::vector<Requirement>;

  Selector() = default;
  explicit Selector(Term all, std::optional<std::vector<Term>> any = std::nullopt);

  // The pod's nodeSelector and required node affinity.
  static Selector of(const Pod& pod);

  // This selector and `more`.
  [[nodiscard]] Selector with(const Term& more) const;

  [[nodiscard]] bool matches(const Labels& labels) const;

  // The only values of the label `key` (as stored) that can match, sorted; nothing if the selector
  // does not restrict it to a list.
  [[nodiscard]] std::optional<std::vector<std::string>> allowed_values(std::string_view key) const;

  [[nodiscard]] const Term& all() const { return all_; }
  [[nodiscard]] const std::optional<std::vector<Term>>& any() const { return any_; }
  // Canonical and readable: selectors with the same text match the same nodes.
  [[nodiscard]] const std::string& text() const { return text_; }

  bool operator==(const Selector& other) const { return text_ == other.text_; }

 private:
  Term all_;
  std::optional<std::vector<Term>> any_;
  std::string text_;
};

}  // namespace slicepack
