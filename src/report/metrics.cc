#include "report/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <fstream>
#include <mutex>
#include <utility>

#include "model/unmodelled.h"

namespace slicepack {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using prometheus::Registry;
using Seconds = std::chrono::duration<double>;

// A bind call includes its wait at the barrier, hence the long tail.
Histogram::BucketBoundaries request_buckets() {
  return {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
          0.25,   0.5,     1,      2.5,   5,      10,    30,   60,    300};
}

Histogram::BucketBoundaries wait_buckets() {
  return {0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 86400, 259200};
}

template <typename Builder>
auto& family(Builder builder, Registry& registry, const std::string& name, const char* help) {
  return builder.Name("slicepack_" + name).Help(help).Register(registry);
}

Family<Counter>& counters(Registry& registry, const std::string& name, const char* help) {
  return family(prometheus::BuildCounter(), registry, name, help);
}

Family<Gauge>& gauges(Registry& registry, const std::string& name, const char* help) {
  return family(prometheus::BuildGauge(), registry, name, help);
}

Family<Histogram>& histograms(Registry& registry, const std::string& name, const char* help) {
  return family(prometheus::BuildHistogram(), registry, name, help);
}

std::string word(auto state) { return std::string(name_of(state)); }

// Every state gets a series, so that an empty state reads 0 and does not vanish.
void add_fleet(Registry& registry, const Totals& totals) {
  auto& slices = gauges(registry, "slices", "TPU slices.");
  for (const auto& [key, count] : totals.slices) {
    const auto& [accelerator, topology, state] = key;
    for (const auto each :
         {SliceState::kFree, SliceState::kReserved, SliceState::kUsed, SliceState::kBroken}) {
      slices.Add({{"accelerator", accelerator}, {"topology", topology}, {"state", word(each)}})
          .Increment(each == state ? count : 0);
    }
  }
  auto& chips = gauges(registry, "tpu_chips", "TPU chips. Stranded ones are idle, but not free.");
  for (const auto& [key, count] : totals.chips) {
    for (const auto each :
         {ChipState::kFree, ChipState::kReserved, ChipState::kUsed, ChipState::kStranded}) {
      chips.Add({{"accelerator", key.first}, {"state", word(each)}})
          .Increment(each == key.second ? static_cast<double>(count) : 0);
    }
  }
}

void add_queue(Registry& registry, const Totals& totals, Time now) {
  auto& gangs = gauges(registry, "gangs", "Gangs that have a live member.");
  for (const auto state :
       {Phase::kWaiting, Phase::kInfeasible, Phase::kIncomplete, Phase::kBackingOff,
        Phase::kReserved, Phase::kRunning, Phase::kDegraded}) {
    gangs.Add({{"state", word(state)}});
  }
  for (const auto& [state, count] : totals.gangs) gangs.Add({{"state", word(state)}}).Set(count);
  auto& waiting = gauges(registry, "waiting_gangs", "Gangs that are not running, by reason.");
  for (const auto& [reason, count] : totals.waiting_by_reason) {
    waiting.Add({{"reason", reason}}).Set(count);
  }
  gauges(registry, "oldest_waiting_gang_seconds", "Age of the oldest feasible gang not started.")
      .Add({})
      .Set(std::max(Seconds(now - totals.oldest_waiter.value_or(now)).count(), 0.0));
  gauges(registry, "longest_incomplete_gang_seconds",
         "How long a started gang has lacked pods, in room that others wait for.")
      .Add({})
      .Set(std::max(Seconds(now - totals.oldest_incomplete.value_or(now)).count(), 0.0));
  gauges(registry, "suspect_hosts",
         "Hosts that have lately failed pods, or gone down, more than once.")
      .Add({})
      .Set(totals.suspect_hosts);
}

void add_teams(Registry& registry, const Totals& totals) {
  auto& chips = gauges(registry, "team_chips", "Chips that each team has, or waits for.");
  for (const ChipUsage& usage : totals.usage) {
    if (usage.team.empty()) continue;
    for (const auto& [state, count] :
         {std::pair("guaranteed", usage.used + usage.reserved - usage.borrowed - usage.booked),
          std::pair("booked", usage.booked), std::pair("borrowed", usage.borrowed),
          std::pair("waiting", usage.waiting)}) {
      chips.Add({{"team", usage.team}, {"accelerator", usage.accelerator}, {"state", state}})
          .Increment(static_cast<double>(count));
    }
  }
  auto& excess =
      gauges(registry, "overcommitted_chips", "By how much the guarantees exceed the fleet.");
  for (const auto& [accelerator, count] : totals.overcommitted) {
    excess.Add({{"accelerator", accelerator}}).Set(static_cast<double>(count));
  }
}

void add_sharing(Registry& registry, const Totals& totals) {
  auto& seconds =
      counters(registry, "chip_seconds_total", "Chip time used while this process led.");
  for (const auto& [key, time] : totals.chip_time) {
    const auto& [team, accelerator] = key;
    seconds
        .Add({{"team", team.empty() ? std::string(kDefaultTeam) : team},
              {"accelerator", accelerator}})
        .Increment(Seconds(time).count());
  }
  auto& slices =
      gauges(registry, "booking_slices", "The slices of each booking that has not ended.");
  auto& risks = gauges(registry, "booking_at_risk", "1 while the fleet may not meet the booking.");
  for (const BookingStatus& status : totals.bookings) {
    const Booking& booking = status.booking;
    for (const auto& [state, count] : {std::pair("booked", booking.slices),
                                       std::pair("chosen", static_cast<int>(status.slices.size())),
                                       std::pair("used", status.used)})
      slices.Add({{"booking", booking.name}, {"team", booking.team}, {"state", state}}).Set(count);
    risks.Add({{"booking", booking.name}}).Set(status.risk.empty() ? 0 : 1);
  }
}

void add_configuration(Registry& registry, std::span<const Team> teams,
                       std::span<const std::string> awaiting_restart) {
  auto& promised = gauges(registry, "team_configured_chips", "Each team's guarantee and limit.");
  for (const Team& team : teams) {
    for (const auto& [kind, chips] :
         {std::pair("guaranteed", &team.guaranteed), std::pair("limit", &team.limit)}) {
      for (const auto& [accelerator, count] : *chips) {
        promised.Add({{"team", team.name}, {"accelerator", accelerator}, {"kind", kind}})
            .Set(static_cast<double>(count));
      }
    }
  }
  auto& keys = gauges(registry, "config_awaits_restart",
                      "1 for each key whose change in the file takes effect only after a restart.");
  for (const std::string& key : awaiting_restart) keys.Add({{"key", key}}).Set(1);
}

void add_process(Registry& registry) {
  prometheus::BuildCounter()
      .Name("process_cpu_seconds_total")
      .Help("User and system CPU time.")
      .Register(registry)
      .Add({})
      .Increment(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  double total_pages = 0;
  double resident_pages = 0;
  if (std::ifstream statm("/proc/self/statm"); !(statm >> total_pages >> resident_pages)) return;
  prometheus::BuildGauge()
      .Name("process_resident_memory_bytes")
      .Help("Resident memory.")
      .Register(registry)
      .Add({})
      .Set(resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE)));
}

}  // namespace

struct Metrics::Families {
  Registry registry;
  Family<Counter>& decisions =
      counters(registry, "decisions_total", "Calls from kube-scheduler, by their result.");
  Family<Histogram>& durations = histograms(registry, "request_duration_seconds",
                                            "Time to answer a call; for bind, with the barrier.");
  Histogram& waits =
      histograms(registry, "gang_wait_seconds", "Time from a gang's creation to its start.")
          .Add({}, wait_buckets());
  Family<Counter>& placements = counters(registry, "scarce_node_placements_total",
                                         "Pods placed beside a scarce resource they do not use.");
  Family<Counter>& bindings = counters(registry, "bindings_total", "Pods that we bound.");
  Family<Counter>& unmodelled = counters(registry, "unmodelled_pods_total",
                                         "Pods with a rule that only kube-scheduler can check.");
  Family<Counter>& evictions = counters(registry, "evictions_total", "Pods that we evicted.");
  Family<Counter>& expensive_plans =
      counters(registry, "dear_plans_total",
               "Times that a gang or namespace needed more than one quantum of steps to plan.");
  Counter& slice_failures = counters(registry, "slice_failures_total",
                                     "Slices of ours that were refused, failed or timed out.")
                                .Add({});
  Family<Counter>& api_requests =
      counters(registry, "api_requests_total", "Requests to the Kubernetes API server.");
  Family<Gauge>& skew = gauges(registry, "kubernetes_version_skew",
                               "Minor versions by which kube-scheduler is behind the version that "
                               "the API server has or emulates. Negative if it is ahead.");
  Family<Gauge>& state_problems = gauges(
      registry, "state_problem", "1 while the stored state has this problem, or has just had it.");
  Gauge& state_bytes =
      gauges(registry, "state_bytes", "The size of the state that this leader has stored.").Add({});
  std::map<std::string, Histogram*, std::less<>> duration_by_verb;
  Gauge& config_valid =
      gauges(registry, "config_valid", "0 while the configuration file is bad, and so is not used.")
          .Add({});
  Counter& reloads = counters(registry, "config_reloads_total",
                              "Changes of the configuration file that were used.")
                         .Add({});

  // Guards what changes with the configuration file. A series must not be removed while it is being
  // incremented.
  std::mutex mutex;
  std::vector<Team> teams;
  std::vector<std::string> awaiting_restart;

  void set_teams(const std::vector<Team>& present) {
    for (const Team& team : teams) {
      if (team.name != kDefaultTeam && !std::ranges::contains(present, team.name, &Team::name))
        expensive_plans.Remove(&expensive_plans.Add({{"team", team.name}}));
    }
    teams = present;
    if (teams.empty()) expensive_plans.Add({{"team", std::string(kDefaultTeam)}});
    for (const Team& team : teams) expensive_plans.Add({{"team", team.name}});
  }
};

Metrics::Metrics(const Config& config, std::string_view version)
    : families_(std::make_unique<Families>()) {
  gauges(families_->registry, "build_info", "Always 1.")
      .Add({{"version", std::string(version)}})
      .Set(1);
  // Counters start at 0, or Prometheus would miss their first increase.
  for (const char* verb : {"filter", "prioritize", "bind", "preempt"}) {
    families_->duration_by_verb[verb] =
        &families_->durations.Add({{"verb", verb}}, request_buckets());
    families_->decisions.Add({{"verb", verb}, {"outcome", "error"}, {"reason", "bad_request"}});
  }
  for (const ScarceResource& resource : config.scoring.scarce) {
    families_->placements.Add({{"resource", resource.name}});
  }
  for (const Path path : {Path::kExtender, Path::kDirect}) {
    families_->bindings.Add({{"path", word(path)}});
  }
  for (int cause = 0; cause <= std::to_underlying(Unmodelled::Cause::kNotWatched); ++cause) {
    const Unmodelled example{static_cast<Unmodelled::Cause>(cause)};
    families_->unmodelled.Add({{"cause", std::string(example.code())}});
  }
  for (const auto cause : kEvictionCauses) {
    families_->evictions.Add({{"cause", word(cause)}});
  }
  families_->config_valid.Set(1);
  families_->set_teams(config.teams);
  for (const auto verb : {ApiVerb::kGet, ApiVerb::kList, ApiVerb::kWatch, ApiVerb::kCreate,
                          ApiVerb::kPatch, ApiVerb::kDelete}) {
    families_->api_requests.Add({{"verb", word(verb)}, {"code", "error"}});
  }
}

Metrics::~Metrics() = default;

void Metrics::decided(std::string_view verb, std::string_view outcome, std::string_view reason,
                      Seconds took) {
  families_->decisions
      .Add({{"verb", std::string(verb)},
            {"outcome", std::string(outcome)},
            {"reason", std::string(reason)}})
      .Increment();
  const auto& durations = families_->duration_by_verb;
  if (const auto found = durations.find(verb); found != durations.end()) {
    found->second->Observe(took.count());
  }
}

void Metrics::observe(const GangStarted& started) {
  families_->waits.Observe(std::max(Seconds(started.waited).count(), 0.0));
}

void Metrics::observe(const ScarcePlacement& placement) {
  families_->placements.Add({{"resource", placement.resource}}).Increment();
}

void Metrics::observe(const PodBound& bound) {
  families_->bindings.Add({{"path", word(bound.path)}}).Increment();
}

void Metrics::observe(const NotModelled& pod) {
  families_->unmodelled.Add({{"cause", std::string(pod.cause)}}).Increment();
}

void Metrics::observe(const Evicted& evicted) {
  families_->evictions.Add({{"cause", word(evicted.cause)}}).Increment(evicted.pods);
}

void Metrics::observe(const ExpensivePlanning& expensive) {
  const std::lock_guard lock(families_->mutex);
  families_->expensive_plans
      .Add({{"team", expensive.team.empty() ? std::string(kDefaultTeam) : expensive.team}})
      .Increment();
}

void Metrics::observe(const SliceFailed& /*failed*/) { families_->slice_failures.Increment(); }

void Metrics::api_request(ApiVerb verb, int status) {
  families_->api_requests
      .Add({{"verb", word(verb)}, {"code", status == 0 ? "error" : std::to_string(status)}})
      .Increment();
}

void Metrics::set_version_skew(int minor_versions) { families_->skew.Add({}).Set(minor_versions); }

void Metrics::config_reloaded(const Config& config,
                              std::span<const std::string_view> awaiting_restart) {
  const std::lock_guard lock(families_->mutex);
  families_->set_teams(config.teams);
  families_->awaiting_restart = {awaiting_restart.begin(), awaiting_restart.end()};
  families_->config_valid.Set(1);
  families_->reloads.Increment();
}

void Metrics::config_rejected() { families_->config_valid.Set(0); }

void Metrics::set_state_health(const state::Health& health) {
  for (const state::Problem problem : state::kProblems) {
    families_->state_problems.Add({{"cause", word(problem)}})
        .Set(health.has(problem, Clock::now()) ? 1 : 0);
  }
  families_->state_bytes.Set(static_cast<double>(health.stored_bytes()));
}

std::string Metrics::render(const Snapshot& snapshot) const {
  Registry present;
  add_fleet(present, snapshot.totals);
  add_queue(present, snapshot.totals, snapshot.now);
  add_teams(present, snapshot.totals);
  add_sharing(present, snapshot.totals);
  gauges(present, "cache_synced", "1 while the caches are filled and not stale.")
      .Add({})
      .Set(snapshot.synced ? 1 : 0);
  gauges(present, "leader", "1 on the replica that may write.")
      .Add({})
      .Set(snapshot.leader ? 1 : 0);
  add_process(present);
  std::unique_lock lock(families_->mutex);
  const std::vector<Team> teams = families_->teams;
  const std::vector<std::string> awaiting_restart = families_->awaiting_restart;
  const auto counted = families_->registry.Collect();
  lock.unlock();
  add_configuration(present, teams, awaiting_restart);
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(counted) + serializer.Serialize(present.Collect());
}

}  // namespace slicepack
