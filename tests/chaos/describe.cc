#include "chaos/describe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

namespace slicepack::chaos {

std::string describe(const Scenario& scenario) {
  constexpr std::array kKinds{"single", "rival", "Job",        "named",
                              "JobSet", "LWS",   "Deployment", "PyTorchJob"};
  constexpr std::array kRules{"", " one-rack", " own-nodes", " spread"};
  const Config& config = scenario.config;
  const Faults& faults = scenario.faults;
  std::string text = fmt::format(
      "direct {}, "
      "nominate {}, assemble {} ms, starvation {} ms, preemption {}, relocate {} ms, sample {}\n"
      "restart grace {} ms, lag {} ms, latency {} ms, failed writes {}%, odd calls {}%, crashes "
      "{}%\n",
      config.direct_binding, config.nominate, config.assemble_timeout.count(),
      config.starvation_timeout.count(), config.preemption,
      config.relocate_after.value_or(-1ms).count(),
      std::min(scenario.sample, scenario.sites.size()), config.restart_grace.count(),
      faults.watch_lag.count(), faults.latency.count(), faults.failed_writes, faults.odd_calls,
      faults.crashes_after_write);
  for (const Team& team : config.teams)
    text += fmt::format("team {}: guaranteed {}, limit {}, max runtime {} ms\n", team.name,
                        team.guaranteed, team.limit, team.max_runtime.value_or(-1ms).count());
  for (const Booking& booking : config.bookings) {
    const auto seconds = [](std::optional<Time> time) {
      return time ? (*time - Timeline::kStart) / 1s : -1;
    };
    text += fmt::format("team {} books {} of {} from {} s to {} s\n", booking.team, booking.slices,
                        booking.topology, seconds(booking.start), seconds(booking.end));
  }
  text +=
      fmt::format("forms {}, marks {}, turn {} steps, incomplete {} ms, least run {} ms\n",
                  config.form_slices, config.taint_stranded, config.steps_per_quantum.value_or(-1),
                  config.incomplete_timeout.value_or(-1ms).count(), config.min_run_time.count());
  for (const Site& site : scenario.sites) text += site.flaky ? site.name + " is flaky\n" : "";
  for (const Workload& w : scenario.workloads) {
    text +=
        fmt::format("{}: {} {}x{} on {}, {} cpus, {} gpus, priority {}{}", w.name,
                    kKinds[std::to_underlying(w.kind)], w.gangs, w.size, name_of(w.hardware),
                    w.request.cpus, w.request.gpus, w.priority, kRules[std::to_underlying(w.rule)]);
    for (const auto& [holds, word] : {std::pair{w.is_set, "set"},
                                      {w.wants_half, "half"},
                                      {w.in_second_namespace, "second-namespace"},
                                      {w.by_claim, "by-claim"},
                                      {w.claims_nics, "of-nics"},
                                      {w.tolerant, "tolerant"},
                                      {w.wants_ssd, "ssd"},
                                      {w.prefers_ssd, "prefers-ssd"},
                                      {w.as_created, "as-created"},
                                      {w.leader_first, "leader-first"},
                                      {w.in_parts, "in-parts"},
                                      {w.in_turn, "in-turn"},
                                      {w.head != nullptr, "head"},
                                      {w.has_stale_followers, "stale-followers"},
                                      {w.adds_to != nullptr, "adds-to-another"},
                                      {w.extra_gangs > 0, "elastic"},
                                      {w.asks_too_few, "asks-too-few"},
                                      {!w.pins.empty(), "pinned"},
                                      {w.owner_is_readable, "readable"},
                                      {w.response == Response::kRefuses, "refuses-writes"},
                                      {w.response == Response::kIgnores, "ignores-writes"},
                                      {w.restarts_whole, "restarts-whole"},
                                      {!w.has_controller, "bare"},
                                      {!w.may_preempt, "never-preempts"},
                                      {w.in_pod_spec, "in-pod-spec"},
                                      {w.unmodelled, "unmodelled"},
                                      {w.guarded, "guarded"},
                                      {w.lingers, "lingers"},
                                      {w.team == 0, "red"},
                                      {w.team == 1, "blue"},
                                      {w.interruptible == true, "interruptible"},
                                      {w.interruptible == false, "not-interruptible"},
                                      {w.max_runtime.has_value(), "declares"},
                                      {w.expedited, "expedited"},
                                      {w.absurd, "absurd"},
                                      {w.lone, "lone"},
                                      {w.withheld, "withheld"},
                                      {w.gated, "gated"},
                                      {w.invalid, "invalid"},
                                      {w.lacks_volume, "lacks-volume"},
                                      {w.unbindable, "unbindable"},
                                      {w.backs_off, "backs-off"},
                                      {w.refused_racks != 0, "refused"}}) {
      if (holds) text += fmt::format(" {}", word);
    }
    text += '\n';
  }
  return text;
}

}  // namespace slicepack::chaos
