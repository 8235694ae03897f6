#include "engine/status/run_history.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/keys.h"
#include "model/text.h"

namespace slicepack::engine {
namespace {

std::string length_of(Duration run) {
  const std::chrono::hh_mm_ss parts(run);
  return fmt::format("{}h{:02}m{:02}s", parts.hours().count(), parts.minutes().count(),
                     parts.seconds().count());
}

std::string accelerator_under(const Fleet& fleet, const PodRecord& record) {
  if (record.pod.requests.tpus() == 0) return std::string(kGpu);
  const Host* host = fleet.find(record.node());
  return std::string(
      host == nullptr ? kTpu : host->node.labels.find(keys::kTpuAccelerator).value_or(kTpu));
}

}  // namespace

void RunHistory::on(const GangRecounted& event) {
  const Gang& gang = *event.gang;
  if (!gang.started()) return end(gang.id, gang.summary.evicting);
  const PodRecord& first = *gang.summary.first;
  if (!runs_.contains(gang.id)) {
    runs_[gang.id] = {.record = {.ns = gang.ns,
                                 .name = gang.name,
                                 .team = std::string(modules_.context.config.team_of(gang.ns)),
                                 .started = Time::max()},
                      .pod = first.pod.ref,
                      .owner = owner_of(first.pod)};
  }
  Run& run = runs_[gang.id];
  int64_t chips = 0;
  for (const PodRecord* record : gang.summary.bound) {
    const Resources& requests = record->pod.requests;
    const int64_t own = requests.tpus() > 0 ? requests.tpus() : requests.get(kGpu);
    if (own > 0 && run.record.accelerator.empty()) {
      run.record.accelerator = accelerator_under(modules_.fleet(), *record);
    }
    chips += own;
    run.record.started = std::min(run.record.started, record->started);
    run.written |= !record->pod.node.empty();
  }
  run.record.chips = std::max(run.record.chips, chips);
}

void RunHistory::on(const BindingWritten& event) {
  const Gang* gang = modules_.gangs.gang_of(*event.pod);
  if (Run* run = gang != nullptr ? runs_.find(gang->id) : nullptr) run->written = true;
}

void RunHistory::on(const MemberLeft& event) {
  Run* run = runs_.find(event.gang->id);
  const PodRecord& record = *event.pod;
  // A member whose annotations have changed leaves and joins again.
  if (run == nullptr || !record.bound() || (record.live() && modules_.gangs.gang_of(record)))
    return;
  if (record.pod.phase == PodPhase::kSucceeded && !record.pod.terminating) return;
  if (!std::exchange(run->all_succeeded, false)) return;
  const bool failed = record.pod.phase == PodPhase::kFailed && !record.pod.terminating;
  run->mishap = record.pod.marked_for_eviction ? "evicted" : failed ? "failed" : "deleted";
}

void RunHistory::on(const GangLeft& event) {
  if (event.dissolved) end(event.gang, /*evicted=*/false);
}

void RunHistory::on(const Evicting& event) {
  auto owner = event.pod->ours ? owner_of(event.pod->pod) : std::nullopt;
  if (!owner) return;
  modules_.context.emit(AnnounceWorkload{.pod = event.pod->pod.ref,
                                         .owner = std::move(owner),
                                         .warning = true,
                                         .reason = std::string(kEvictedReason),
                                         .message = event.message});
}

void RunHistory::end(GangId gang, bool evicted) {
  Run* found = runs_.find(gang);
  if (found == nullptr) return;
  Run run = std::move(*found);
  runs_.erase(gang);
  Context& context = modules_.context;
  if (!run.written || context.mode() == Mode::kStandby) return;

  GangEnded& record = run.record;
  record.ran = std::max(Duration(0), context.now() - record.started);
  record.outcome = evicted ? "evicted" : run.all_succeeded ? "succeeded" : run.mishap;
  if (run.owner) {
    context.emit(AnnounceWorkload{
        .pod = std::move(run.pod),
        .owner = std::move(run.owner),
        .reason = "GangEnded",
        .message = fmt::format("Gang {} ended after {}{}: {}", record.name, length_of(record.ran),
                               record.chips > 0 ? " on " + count_of(record.chips, "chip") : "",
                               record.outcome)});
  }
  context.emit(std::move(record));
}

}  // namespace slicepack::engine
