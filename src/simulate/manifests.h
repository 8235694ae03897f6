#pragma once

#include <cstddef>
#include <expected>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "document/field.h"
#include "simulate/admission.h"
#include "simulate/object.h"
#include "simulate/scenario.h"

namespace slicepack::simulate {

inline constexpr size_t kMaxManifestBytes = size_t{2} << 30;

// The Kubernetes objects of one run, read as kubectl would. Errors are "SOURCE:LINE: CAUSE". Not
// thread-safe.
class Manifests {
 public:
  // `ns` is for objects that name no namespace.
  explicit Manifests(std::string ns = "default") : namespace_(std::move(ns)) {}

  // Multi-document YAML or JSON, with or without lists. `source` names the text in messages.
  std::expected<void, std::string> read(std::string_view text, const std::string& source);

  // Expands the workloads, and gives new pods their creation times.
  std::expected<Scenario, std::string> finish(Allowance allowance = {}) &&;

 private:
  void add(document::Value& value, const std::string& source, const std::string& implied_kind);
  void add_object(document::Value& value, const std::string& source, const std::string& kind);
  void keep(Object object);

  std::string namespace_;
  std::vector<Object> objects_;
  std::unordered_map<std::string, size_t> positions_;  // By id.
  PriorityClasses priorities_;
  std::map<std::string, int> skipped_;  // By kind.
  std::vector<std::string> replaced_;
  std::vector<std::string> empty_sources_;
  int count_ = 0;
};

}  // namespace slicepack::simulate
