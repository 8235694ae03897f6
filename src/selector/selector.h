#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/labels.h"
#include "model/pod.h"
#include "model/requirement.h"
#include "selector/condition.h"

namespace slicepack {

bool matches(const PodSelector& selector, const Labels& labels);

// A condition on a node's labels, whichever syntax it came from: every requirement of `all`, and,
// if there are terms, every requirement of at least one of them. The default matches every node.
// Copies, and selectors made with `with`, share their values.
class Selector {
 public:
  using Term = std::vector<Requirement>;
  using Conditions = std::vector<Condition>;

  static Conditions pack(const Term& term);

  Selector() = default;
  explicit Selector(Term all, std::optional<std::vector<Term>> any = std::nullopt);

  // The pod's nodeSelector and required node affinity.
  static Selector of(const Pod& pod);

  // This selector and `more`.
  [[nodiscard]] Selector with(const Term& more) const;
  [[nodiscard]] Selector with(std::span<const Condition> more) const;

  [[nodiscard]] bool matches(const Labels& labels) const;

  // The only values of the label `key` (as stored) that can match, sorted; nothing if the selector
  // does not restrict it to a list.
  [[nodiscard]] std::optional<std::vector<std::string>> allowed_values(std::string_view key) const;

  [[nodiscard]] const Conditions& conditions() const { return all_; }
  // Null if there are no terms to choose from.
  [[nodiscard]] const std::vector<Conditions>* alternatives() const { return any_.get(); }
  // conditions() and alternatives(), unpacked. Both copy every value.
  [[nodiscard]] Term all() const;
  [[nodiscard]] std::optional<std::vector<Term>> any() const;
  // Canonical and readable: selectors with the same text match the same nodes. A long text is cut
  // short, and ends in a digest of the whole.
  [[nodiscard]] const std::string& text() const { return text_; }

  bool operator==(const Selector& other) const;

 private:
  void normalize();

  Conditions all_;
  std::shared_ptr<const std::vector<Conditions>> any_;
  std::string any_text_;
  std::string text_;
};

}  // namespace slicepack
