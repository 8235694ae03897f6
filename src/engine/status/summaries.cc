#include "engine/status/summaries.h"

#include <utility>

namespace slicepack::engine {

Reading summarize_gangs(const Survey& survey, std::vector<StatusSummary>& summaries) {
  return survey.each_gang([&summaries, &survey](const Gang& gang, GangStatus status) {
    const PodRecord& first = *gang.summary.first;
    Survey::add_slice(status, survey.pod(first));
    summaries.push_back({.status = std::move(status),
                         .first = {.ref = first.pod.ref,
                                   .labels = first.pod.labels,
                                   .controller = first.pod.controller},
                         .newest = gang.members.back()->pod.created,
                         .size_advice = gang.summary.lead->membership->size_advice,
                         .has_too_few = gang.summary.backing == Backing::kTooFew});
  });
}

}  // namespace slicepack::engine
