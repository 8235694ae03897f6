#include "placement/shortage/host_runs.h"

#include <algorithm>
#include <utility>

#include "placement/rules/attach_limits.h"
#include "placement/shortage/causes.h"

namespace slicepack::shortage {
namespace {

std::array<uint64_t, 3> editions_of(const Fleet& fleet) {
  return {fleet.edition(), fleet.load_edition(), fleet.catalog().edition()};
}

// A request for TPUs stays, as it can bar a host however empty the host is.
Demand without_amounts(Demand demand) {
  demand.requests = {{kTpu, demand.requests.tpus()}};
  return demand;
}

bool is_inert(const Footprint* pod) { return pod == nullptr || pod->inert(); }

std::vector<HostRun> find_runs(const View& view, const Want& want, size_t option,
                               rules::Peers& peers) {
  std::vector<HostRun> runs;
  for (const Host* host : view.fleet().select(want.need->selector(option))) {
    HostRun run{.first = host, .free = host->free, .barrier = barrier(*host, want, option)};
    if (run.barrier.empty()) run.objection = objection_to(peers, 0, *host);
    if (!runs.empty() && runs.back().free == run.free && runs.back().barrier == run.barrier &&
        runs.back().objection == run.objection &&
        runs.back().first->stands_alone() == host->stands_alone()) {
      ++runs.back().hosts;
    } else {
      runs.push_back(std::move(run));
    }
  }
  return runs;
}

}  // namespace

const std::vector<HostRun>* HostRunCache::runs_for(const View& view, const Want& want,
                                                   size_t option, rules::Peers& peers) {
  const Footprint* pod = want.footprint.get();
  // Attachments change no edition, so a pod with volumes cannot be cached.
  if (!view.is_plain() || !want.refused.empty() ||
      (pod != nullptr && rules::volume_count(*pod) > 0)) {
    return nullptr;
  }
  if (is_for(view, *want.need, pod, option)) {
    if (!runs_) runs_ = find_runs(view, want, option, peers);
    return &*runs_;
  }
  runs_.reset();
  kind_ = {.editions = editions_of(view.fleet()),
           .demand = without_amounts(*want.need),
           .option = option};
  if (!is_inert(pod)) kind_->pod = want.footprint;
  return nullptr;
}

bool HostRunCache::rules_out(const View& view, const Need& need, const Footprint* pod,
                             size_t option) const {
  return runs_ && view.is_plain() && is_for(view, need, pod, option) &&
         std::ranges::none_of(*runs_, [&](const HostRun& run) {
           return run.barrier.empty() && run.objection.empty() && run.free.covers(need.requests);
         });
}

bool HostRunCache::is_for(const View& view, const Need& need, const Footprint* pod,
                          size_t option) const {
  if (!kind_ || kind_->editions != editions_of(view.fleet()) || kind_->option != option ||
      kind_->demand != without_amounts(need)) {
    return false;
  }
  if (!kind_->pod) return is_inert(pod);
  const FootprintPtr known = kind_->pod->lock();
  return known && alike(known.get(), pod);
}

}  // namespace slicepack::shortage
