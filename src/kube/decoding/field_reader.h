#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/decoding/json.h"
#include "model/labels.h"
#include "model/requirement.h"
#include "model/resources.h"

namespace slicepack {

inline constexpr std::string_view kRequiredAffinity =
    "requiredDuringSchedulingIgnoredDuringExecution";
inline constexpr std::string_view kPreferredAffinity =
    "preferredDuringSchedulingIgnoredDuringExecution";

// "has the unknown field PATH" for the first member of `object` that is not among `known`; else
// empty. `path` leads to the object, and ends with a dot.
std::string unknown_field_in(Json object, std::string_view path,
                             std::initializer_list<std::string_view> known);

// Reads the typed fields of one Kubernetes object. A field that is missing or null reads as its
// zero value. So does a malformed field, and the first such fault is remembered.
//
// Scalars are read by their spelling, as manifests mix them up: 4 and "4" are the same.
class FieldReader {
 public:
  Json object(Json parent, std::string_view key);
  std::vector<Json> objects(Json parent, std::string_view key);
  std::string text(Json parent, std::string_view key);
  std::vector<std::string> texts(Json parent, std::string_view key);
  int32_t integer(Json parent, std::string_view key);
  bool flag(Json parent, std::string_view key);

  // `keep` chooses among the keys.
  Labels labels(Json parent, std::string_view key, bool (*keep)(std::string_view) = nullptr);
  Resources resources(Json parent, std::string_view key);
  // A requirement with an operator that we do not know always holds, and the operator is noted.
  std::vector<Requirement> requirements(Json parent, std::string_view key);
  // From an object with matchLabels and matchExpressions.
  PodSelector selector(Json selector);
  // From an object with nodeSelectorTerms, if there is one.
  std::optional<std::vector<NodeSelectorTerm>> node_selector(Json parent, std::string_view key);

  // A newer Kubernetes may accept an operator that we do not know, so that is no fault.
  void note_unknown_operator(std::string word) { unknown_operators_.push_back(std::move(word)); }
  [[nodiscard]] const std::vector<std::string>& unknown_operators() const {
    return unknown_operators_;
  }

  void fail(std::string_view field, std::string_view cause);
  // Such as `requests: "cpu": "lots" is not a quantity`. Empty if all was well.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  std::vector<Json> list(Json parent, std::string_view key);
  std::string scalar(Json value, std::string_view field);

  std::string fault_;
  std::vector<std::string> unknown_operators_;
};

}  // namespace slicepack
