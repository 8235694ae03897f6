#include "engine/handoff/conditions.h"

#include "engine/effects.h"

namespace slicepack::engine {
namespace {

std::string_view causes_in(std::string_view message) {
  constexpr std::string_view kCounts = " nodes are available: ";
  const size_t at = message.find(kCounts);
  return at == std::string_view::npos ? "" : message.substr(at + kCounts.size());
}

// After a look at nodes, the message says how many failed for each cause.
bool starts_with_count(std::string_view causes) {
  return !causes.empty() && causes.front() >= '0' && causes.front() <= '9';
}

}  // namespace

bool is_ours(std::string_view message) { return message.contains(kMessagePrefix); }

bool rejects_outright(std::string_view message) {
  const std::string_view causes = causes_in(message);
  return !is_ours(message) && !causes.empty() && !starts_with_count(causes);
}

bool blames_a_claim(std::string_view message) {
  return message.contains("persistentvolume") || message.contains("PersistentVolume");
}

bool shows_a_try(std::string_view message) {
  return is_ours(message) || starts_with_count(causes_in(message));
}

bool waits_for_other_pods(const Pod& pod) {
  const std::string_view message = pod.unschedulable_message;
  return !is_ours(message) && (message.contains("pod affinity rules") ||
                               message.contains("topology spread constraints"));
}

}  // namespace slicepack::engine
