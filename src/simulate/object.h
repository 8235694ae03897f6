#pragma once

#include <string>
#include <variant>

#include "document/value.h"
#include "simulate/admission.h"
#include "simulate/kinds/expansion.h"

namespace slicepack::simulate {

struct Workload {
  const Kind* kind = nullptr;
  document::Value value;
};

// Of a kind that is not known, though it seems to make pods.
struct UnknownWorkload {};

// One Kubernetes object of the input, read but not yet expanded.
struct Object {
  std::string source;
  std::string kind;
  std::string ns;
  std::string name;
  std::variant<Node, Draft, Workload, UnknownWorkload, CatalogObject, DisruptionBudget> content;

  [[nodiscard]] std::string id() const { return ns + "/" + kind + "/" + name; }
};

}  // namespace slicepack::simulate
