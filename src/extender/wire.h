#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/calls.h"
#include "model/pod.h"

// kube-scheduler's extender protocol, version 1. Its keys are read in any letter case, as Go reads
// them. Thread-safe.
namespace slicepack::wire {

inline constexpr size_t kMaxDepth = 128;

// The arguments of filter and prioritize.
struct Offer {
  Pod pod;
  std::vector<std::string> nodes;
  // Set if the nodes came as whole objects, which filter must then return: the JSON of each.
  std::optional<std::vector<std::string>> node_objects;
};

struct Preemption {
  Pod pod;
  std::vector<PreemptCandidate> candidates;
  std::vector<int64_t> budget_violations;  // For each candidate.
};

std::expected<Offer, std::string> parse_offer(std::string_view body);
std::expected<BindRequest, std::string> parse_bind(std::string_view body);
std::expected<Preemption, std::string> parse_preemption(std::string_view body);

// kube-scheduler copies these two replies into the pod's conditions and events, so they name
// nothing in another namespace. For bind, an empty error is success.
std::string bind_reply(const BindRequest& request, std::string_view error);
std::string filter_reply(const Offer& offer, const FilterResult& result);

std::string prioritize_reply(const Offer& offer, std::span<const int> scores);
std::string preempt_reply(const Preemption& preemption, std::span<const size_t> kept);
// The reply to any request that is refused.
std::string error_reply(std::string_view error);

}  // namespace slicepack::wire
