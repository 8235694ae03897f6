#include "engine/handoff/conditions.h"

#include "engine/effects.h"

namespace slicepack::engine {

bool is_ours(std::string_view message) { return message.contains(kMessagePrefix); }

bool rejects_outright(std::string_view message) {
  constexpr std::string_view kCounts = " nodes are available: ";
  const size_t at = message.find(kCounts);
  if (at == std::string_view::npos || is_ours(message)) return false;
  // After a look at nodes, the message goes on with how many failed for each cause.
  const std::string_view rest = message.substr(at + kCounts.size());
  return !rest.empty() && (rest[0] < '0' || rest[0] > '9');
}

bool blames_a_claim(std::string_view message) {
  return message.contains("persistentvolume") || message.contains("PersistentVolume");
}

bool shows_a_try(const Pod& pod) {
  const std::string_view message = pod.unschedulable_message;
  if (is_ours(message)) return true;
  // Exclusive workloads repel each other across a whole pool. kube-scheduler tries preemption node
  // by node, so it finds no candidate among them, and never calls.
  const size_t at = message.find("preemption: ");
  if (at == std::string_view::npos) return false;
  return message.substr(at).contains("existing pods anti-affinity rules") ||
         (!pod.rules->affinity.empty() && message.substr(at).contains("pod anti-affinity rules"));
}

bool waits_for_other_pods(const Pod& pod) {
  const std::string_view message = pod.unschedulable_message;
  return !is_ours(message) && (message.contains("pod affinity rules") ||
                               message.contains("topology spread constraints"));
}

}  // namespace slicepack::engine
