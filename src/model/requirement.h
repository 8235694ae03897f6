#pragma once

#include <string>
#include <vector>

namespace slicepack {

enum class Operator { kIn, kNotIn, kExists, kDoesNotExist, kGt, kLt };

// One condition on a label, as Kubernetes writes it.
struct Requirement {
  std::string key;
  Operator op = Operator::kIn;
  std::vector<std::string> values;

  auto operator<=>(const Requirement&) const = default;
};

// A selector of pods: every requirement must hold. matchLabels entries are kIn requirements.
using PodSelector = std::vector<Requirement>;

// One of the ORed terms of required node affinity.
struct NodeSelectorTerm {
  std::vector<Requirement> expressions;
  std::vector<Requirement> fields;

  bool operator==(const NodeSelectorTerm&) const = default;
};

}  // namespace slicepack
