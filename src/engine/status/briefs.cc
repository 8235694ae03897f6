#include "engine/status/briefs.h"

#include <utility>

namespace slicepack::engine {

Reading brief_gangs(const Survey& survey, std::vector<GangBrief>& briefs) {
  return survey.each_gang([&briefs, &survey](const Gang& gang, GangStatus status) {
    const PodRecord& first = *gang.summary.first;
    Survey::add_slice(status, survey.pod(first));
    briefs.push_back({.status = std::move(status),
                      .first = {.ref = first.pod.ref,
                                .labels = first.pod.labels,
                                .controller = first.pod.controller},
                      .newest = gang.members.back()->pod.created,
                      .size_advice = gang.summary.lead->membership->size_advice,
                      .has_too_few = gang.summary.backing == Backing::kTooFew});
  });
}

}  // namespace slicepack::engine
