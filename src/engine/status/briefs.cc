#include "engine/status/briefs.h"

#include <utility>

namespace slicepack::engine {

std::vector<GangBrief> brief_gangs(const StatusRooms& rooms, const Survey& survey) {
  std::vector<GangBrief> briefs;
  for (GangStatus& status : survey.gangs(Survey::Members::kFirst)) {
    const PodRecord& first = *rooms.cache.find(status.members.front().ref.uid);
    const Gang& gang = *rooms.gangs.gang_of(first);
    status.members.clear();
    briefs.push_back({.status = std::move(status),
                      .first = {.ref = first.pod.ref,
                                .labels = first.pod.labels,
                                .controller = first.pod.controller},
                      .newest = gang.members.back()->pod.created,
                      .size_advice = gang.summary.lead->membership->size_advice});
  }
  return briefs;
}

}  // namespace slicepack::engine
