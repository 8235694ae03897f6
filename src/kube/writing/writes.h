#pragma once

#include <array>
#include <optional>
#include <stop_token>
#include <string>

#include "engine/effects.h"
#include "kube/access/client.h"

// Each write that slicepack makes: its request, and what the reply means. No request names
// another namespace's pod or workload.
namespace slicepack {

// A write to one pod, on condition of its UID.
struct PodWrite {
  PodRef pod;
  ApiRequest request;
  std::string binds_to;  // Set for a Binding.
  bool is_trial = false;
};

std::string path_of(const PodRef& pod, std::string_view subresource = "");

PodWrite binding(const Bind& bind);
PodWrite nomination(const Nominate& nominate);
PodWrite scheduled_mark(const PodRef& pod, Time now);
PodWrite disruption_mark(const PodRef& pod, const Evict& evict, Time now);
// The scheduler does not take this mark for an eviction of its own.
PodWrite drain_mark(const PodRef& pod, std::string_view message, Time now);
PodWrite deletion(const PodRef& pod, const Evict& evict);
// The mark and the deletion, as dry runs.
std::array<PodWrite, 2> trial_eviction(const PodRef& pod, Time now);
// The binding as a dry run. It counts as done if the pod is bound to any node, and as gone if the
// pod is terminating.
PodWrite trial_binding(const Bind& bind);

inline constexpr size_t kMaxEventMessage = 4096;

// `serial` makes the event's name unique.
std::string event_name(const PodRef& pod, uint64_t serial);
ApiRequest event_request(const Announce& announce, Time now, uint64_t serial);

struct WriteOutcome {
  WriteResult result = WriteResult::kUnknown;
  std::string error;
  std::optional<Duration> retry_after;
};

// Sends the write once. Where the reply has several meanings, reads the pod to tell them apart.
WriteOutcome carry_out(Client& client, const PodWrite& write, const std::stop_token& stop);

}  // namespace slicepack
