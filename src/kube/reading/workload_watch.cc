#include "kube/reading/workload_watch.h"

#include <algorithm>

#include "kube/decoding/workload_paths.h"
#include "kube/reading/mirrors.h"

namespace slicepack {

WorkloadWatch::Feed::Feed(Client& client, Inbox& inbox, const WorkloadResource& resource,
                          std::chrono::seconds stale_after)
    : kind(resource.id),
      mirror(mirror_workloads(inbox, kind)),
      reflector(client,
                {.name = std::string(resource.plural),
                 .path = path_of(kind),
                 .stale_after = stale_after,
                 .optional = true,
                 .without = "workloads of this kind are known only by their pods",
                 .often_absent = resource.is_custom()},
                *mirror, [&inbox] { inbox.poke(); }) {}

WorkloadWatch::WorkloadWatch(Client& client, Inbox& inbox, std::chrono::seconds stale_after)
    : inbox_(inbox), stale_after_(stale_after) {
  for (const WorkloadResource& resource : kWorkloadResources)
    feeds_.emplace_back(client, inbox, resource, stale_after);
}

bool WorkloadWatch::report() {
  const std::lock_guard lock(mutex_);
  bool all_tried = true;
  for (Feed& feed : feeds_) {
    const Reflector::State state = feed.reflector.state();
    all_tried &= state.tried;
    const bool watched =
        state.listed && !state.unavailable && Clock::now() - state.heard <= stale_after_;
    if (std::exchange(feed.watched, watched) == watched) continue;
    inbox_.post([kind = feed.kind, watched](Engine& engine, Time now) {
      engine.set_watched(kind, watched, now);
    });
  }
  return all_tried;
}

void WorkloadWatch::note_pod(const Pod& pod) {
  const auto ref = owner_of(pod).and_then(&WorkloadOwner::ref);
  if (ref && resource_of(ref->kind).is_custom())
    std::ranges::find(feeds_, ref->kind, &Feed::kind)->reflector.try_again_if_not_served();
}

}  // namespace slicepack
