#include "chaos/scenario.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>
#include "chaos/objects.h"

namespace slicepack::chaos {
namespace {

constexpr int kRacks = 3;

void add_sites(Scenario& scenario, Dice& dice, Hardware hardware, int groups) {
  const int hosts = hosts_of(hardware);
  for (int group = 0; group < groups; ++group) {
    const int first = static_cast<int>(scenario.sites.size());
    const int rack = dice.below(kRacks);
    for (int host = 0; host < hosts; ++host) {
      scenario.sites.push_back({.name = fmt::format("{}{}-{}", name_of(hardware), first, host),
                                .hardware = hardware,
                                .capacity = {.cpus = 8,
                                             .chips = hardware >= Hardware::kSingleHost ? 4 : 0,
                                             .gpus = hardware == Hardware::kGpu ? 4 : 0},
                                .rack = rack,
                                .pool = hosts > 1 ? first : kNone,
                                .half = hardware == Hardware::kCube ? first + (host / 2) : kNone,
                                .ssd = dice.percent(60)});
    }
  }
}

void shape_slice_gang(Workload& w, Dice& dice) {
  w.kind = dice.one_of({Kind::kJob, Kind::kJob, Kind::kNamed, Kind::kJobSet, Kind::kJobSet,
                        Kind::kLeaderWorkerSet, Kind::kDeployment});
  w.request = {.cpus = 2, .chips = 4};
  w.wants_half = w.hardware == Hardware::kCube && dice.percent(60);
  w.size = w.slice_hosts();
  if (w.kind == Kind::kNamed && w.size == 4 && dice.percent(30)) w.size = 3;
  w.gangs = dice.one_of({1, 1, 1, 2, 2, w.size == 2 ? 3 : 1});
  if (w.kind == Kind::kLeaderWorkerSet) w.gangs = 1;
  w.is_set = w.gangs > 1 && (w.kind == Kind::kJobSet || w.kind == Kind::kNamed);
  w.leader_first =
      w.kind == Kind::kLeaderWorkerSet || (w.kind == Kind::kJobSet && dice.percent(40));
  w.restarts_whole = w.leader_first || (w.kind == Kind::kJobSet && dice.percent(50));
}

void shape_node_workload(Workload& w, Dice& dice) {
  w.kind = dice.one_of({Kind::kSingle, Kind::kNamed});
  w.request = {.cpus = dice.between(1, w.hardware == Hardware::kCpu ? 7 : 3),
               .chips = w.hardware == Hardware::kSingleHost ? 4 : 0,
               .gpus = w.hardware == Hardware::kGpu ? dice.one_of({1, 2, 4}) : 0};
  w.tolerant = w.hardware == Hardware::kCpu && dice.percent(40);
  w.wants_ssd = dice.percent(25);
  if (w.kind == Kind::kSingle) {
    w.gangs = dice.between(1, 3);
    return;
  }
  w.size = dice.between(2, 4);
  w.rule = dice.one_of({Rule::kAnywhere, Rule::kOneRack, Rule::kOwnNodes, Rule::kSpread});
  w.is_set = w.rule == Rule::kAnywhere && dice.percent(30);
  w.gangs = w.is_set ? 2 : 1;
}

void add_flaw(Workload& w, Dice& dice) {
  switch (dice.below(7)) {
    case 0:
    case 1:
      w.withheld = true;
      break;
    case 2:
      (dice.percent(50) ? w.gated : w.invalid) = true;
      break;
    case 3:
      w.lacks_volume = true;
      break;
    case 4:
      w.unbindable = true;
      break;
    default:
      w.refused_racks = dice.between(1, (1 << kRacks) - 1);
  }
}

Workload make_workload(const Scenario& scenario, Dice& dice, size_t sites, bool priorities) {
  Workload w{.index = static_cast<int>(scenario.workloads.size())};
  w.name = fmt::format("w{}", w.index);
  w.hardware = dice.percent(2) ? Hardware::kGiant : scenario.sites[dice.below(sites)].hardware;
  if (dice.percent(40)) w.hardware = scenario.sites[sites - 1].hardware;
  if (hosts_of(w.hardware) > 1) {
    shape_slice_gang(w, dice);
  } else {
    shape_node_workload(w, dice);
  }
  w.as_created = w.leader_first || (w.kind == Kind::kNamed && dice.percent(20));
  w.has_controller = (w.kind != Kind::kNamed && w.kind != Kind::kSingle) || dice.percent(70);
  w.priority = priorities ? dice.one_of({0, 0, 10, 20}) : 0;
  w.may_preempt = dice.percent(90);
  w.arrival = dice.percent(25) ? 0ms : dice.up_to(scenario.storm);
  w.run_time = dice.percent(50) ? dice.up_to(scenario.storm / 2) : 1000h;
  w.grace = dice.one_of<Duration>({0s, 2s, 2s, 30s});
  w.backs_off = w.kind == Kind::kJob && dice.percent(50);
  if (dice.percent(18)) add_flaw(w, dice);
  return w;
}

}  // namespace

int Amount::times(const Amount& request) const {
  int count = INT32_MAX;
  for (const auto part : {&Amount::cpus, &Amount::chips, &Amount::gpus}) {
    if (request.*part > 0) count = std::min(count, std::max(0, this->*part) / request.*part);
  }
  return count;
}

std::string_view name_of(Hardware hardware) {
  constexpr std::array kNames{"cpu", "gpu", "host", "pair", "quad", "cube", "giant"};
  return kNames[std::to_underlying(hardware)];
}

int hosts_of(Hardware hardware) {
  constexpr std::array kHosts{1, 1, 1, 2, 4, 4, 8};
  return kHosts[std::to_underlying(hardware)];
}

namespace {

// Fleets are small and full, so that workloads meet. Each kind of fault is off in many scenarios:
// some faults only show where others do not hide them.
Scenario make_fleet(Dice& dice, bool by_default) {
  Scenario scenario{.replicas = dice.one_of({1, 1, 1, 2}), .storm = 20s + dice.up_to(80s)};
  Config& config = scenario.config;
  config.watches_owners = config.stores_state = config.reports_grounds = true;
  config.steps_per_quantum = kStepsPerQuantum;
  if (!by_default) {
    config.restart_grace = dice.one_of<Duration>({0s, 5s, 20s, 60s});
    config.nominate = dice.percent(75);
    // A timeout below kube-scheduler's longest back-off can pass before a pod is tried at all.
    config.assemble_timeout = dice.one_of<Duration>({12s, 20s, 60s});
    config.starvation_timeout = dice.one_of<Duration>({10s, 10s, 5min, 1000h});
    config.preemption = dice.percent(90);
    config.max_grace_period = dice.one_of<Duration>({5s, 1h});
    config.relocate_after =
        dice.one_of<std::optional<Duration>>({std::nullopt, 2min, dice.up_to(20s)});
    config.incomplete_timeout = dice.one_of<std::optional<Duration>>(
        {std::nullopt, std::nullopt, 30min, dice.one_of<Duration>({10s, 60s})});
    if (dice.percent(15)) config.steps_per_quantum = dice.one_of({150, 400, 2000});
    if (dice.percent(10)) config.barrier_capacity = 16;
  }

  add_sites(scenario, dice, Hardware::kCpu, dice.between(1, 3));
  for (int kinds = dice.between(1, 2); kinds > 0; --kinds) {
    const Hardware hardware = dice.one_of({Hardware::kGpu, Hardware::kSingleHost, Hardware::kPair,
                                           Hardware::kPair, Hardware::kQuad, Hardware::kCube});
    add_sites(scenario, dice, hardware, dice.between(2, hosts_of(hardware) == 4 ? 3 : 4));
  }
  const size_t sites = scenario.sites.size();
  if (config.nominate && dice.percent(40)) scenario.sample = dice.between(2, 6);
  // Only a sample of real size makes the engine steer single pods away from scarce nodes.
  if (config.nominate && dice.percent(1)) {
    add_sites(scenario, dice, Hardware::kSingleHost, 110);
    scenario.sample = 100;
  }

  const bool priorities = dice.percent(70);
  for (int count = dice.between(2, 7); count > 0; --count) {
    scenario.workloads.push_back(make_workload(scenario, dice, sites, priorities));
  }
  scenario.faults = {.watch_lag = dice.one_of<Duration>({5ms, 5ms, 300ms, 5s}),
                     .latency = dice.one_of<Duration>({5ms, 50ms, 500ms}),
                     .failed_writes = dice.one_of({0, 0, 5, 25}),
                     .odd_calls = dice.one_of({0, 0, 5, 20}),
                     .crashes_after_write = dice.one_of({0, 0, 2, 10}),
                     .lost_states = dice.one_of({0, 0, 0, 30}),
                     .mishaps = dice.one_of({0, 3, 6, 12})};
  return scenario;
}

// The rarer features.
void add_variety(Scenario& scenario, Dice& dice) {
  scenario.daemons = dice.percent(50);
  scenario.budgets = dice.percent(50);
  for (Workload& w : scenario.workloads) {
    w.prefers_ssd = !w.wants_ssd && dice.percent(40);
    // It leaves a whole sub-slice of its slice idle.
    if (w.hardware == Hardware::kCube && w.kind == Kind::kNamed && !w.wants_half) w.size = 2;
  }
}

// Most workloads are gangs that want the same nodes, and lose members often. Precedence shows only
// where a started gang and several waiters want the same room at one moment.
void add_contention(Scenario& scenario, Dice& dice) {
  const size_t sites = scenario.sites.size();
  const Hardware contested = scenario.sites.back().hardware;
  const size_t count = dice.between(4, 7);
  scenario.workloads.clear();
  while (scenario.workloads.size() < count) {
    Workload w = make_workload(scenario, dice, sites, /*priorities=*/true);
    // A lone gang's slice is its own, whatever it lacks.
    const bool can_lose_room = w.is_gang() && (w.is_set || !w.owns_slices());
    if (w.hardware != contested || (!can_lose_room && dice.percent(70))) continue;
    w.may_preempt = dice.percent(50);
    scenario.workloads.push_back(std::move(w));
  }
  scenario.faults.mishaps = dice.one_of({3, 6, 12});
  scenario.faults.lost_pods = dice.between(4, 16);
}

// Pins gangs to hosts, as Kueue does. Unlike Kueue, it may pin several to the same.
void add_pins(Scenario& scenario, Dice& dice) {
  for (Workload& w : scenario.workloads) {
    // A set that starts before each gang has a pod cannot know all its pins.
    if (!w.owns_slices() || w.size != hosts_of(w.hardware) || (w.is_set && w.as_created) ||
        dice.percent(30)) {
      continue;
    }
    std::vector<int> pools;
    for (const Site& site : scenario.sites) {
      if (site.hardware == w.hardware && !std::ranges::contains(pools, site.pool))
        pools.push_back(site.pool);
    }
    if (std::ssize(pools) < w.gangs) continue;
    const int first_pool = dice.below(pools.size());
    const int first_host = dice.below(w.size);
    for (int slot = 0; slot < w.pods(); ++slot) {
      // Pods without ranks are pinned to the slices in turn.
      const bool in_turn = w.kind == Kind::kDeployment;
      const int gang = in_turn ? slot % w.gangs : slot / w.size;
      const int host = in_turn ? slot / w.gangs : slot % w.size;
      // A pool goes by the number of its first site.
      const int pool = pools[(first_pool + gang) % pools.size()];
      w.pins.push_back(&scenario.sites[pool + ((first_host + host) % w.size)]);
    }
  }
}

// Workloads fail and restart, with a gap in which their room is kept.
void add_restarts(Scenario& scenario, Dice& dice) {
  scenario.faults.lost_pods += dice.between(2, 8);
  for (Workload& w : scenario.workloads) {
    w.restarts_whole |= w.is_gang() && w.kind != Kind::kDeployment && dice.percent(50);
    w.restart_delay = dice.one_of<Duration>({0s, 3s, 3s, 30s});
  }
}

// Some evictions are impossible, and others slow.
void add_hard_evictions(Scenario& scenario, Dice& dice) {
  for (Workload& w : scenario.workloads) {
    w.guarded = dice.percent(20);
    w.lingers = dice.percent(30);
    w.names_daemon_set = dice.percent(10);
  }
}

// Turns directBinding on in half the scenarios, and gives workloads rules, modelled and not.
void add_rules(Scenario& scenario, Dice& dice) {
  const bool direct = scenario.config.direct_binding = dice.percent(50);
  for (Workload& w : scenario.workloads) {
    w.in_pod_spec = dice.percent(50);
    // directBinding is only for a kube-scheduler that refuses a pod for nothing but its spec.
    const bool refused = w.lacks_volume || w.refused_racks != 0;
    w.unmodelled = (refused && direct) || dice.percent(refused ? 50 : 15);
  }
}

// The guarantees and limits are of the most contested accelerator.
void add_teams(Scenario& scenario, Dice& dice) {
  const std::string resource(scenario.sites.back().hardware == Hardware::kGpu ? kGpu : kTpu);
  for (const char* name : {"red", "blue"}) {
    Team team{.name = name,
              .namespaces = {name, std::string(name) + "-2"},
              .weight = dice.one_of({1.0, 2.0})};
    const int guaranteed = dice.one_of({0, 8, 16, 32, 1000});
    team.guaranteed[resource] = guaranteed;
    if (dice.percent(25)) team.limit[resource] = guaranteed + dice.one_of({0, 16});
    scenario.config.teams.push_back(std::move(team));
  }
  scenario.config.min_run_time = dice.one_of<Duration>({0s, 0s, 15s});
  for (Workload& w : scenario.workloads) {
    w.team = dice.one_of({0, 1, kNone});
    w.in_second_namespace = dice.percent(30);
    w.queues = w.kind == Kind::kSingle && w.chips() > 0;
  }
  if (dice.percent(25)) scenario.config.half_life = 0s;
  scenario.has_max_runtime = dice.percent(35);
  for (Team& team : scenario.config.teams) {
    if (scenario.has_max_runtime && dice.percent(60))
      team.max_runtime = dice.one_of<Duration>({10s, 40s});
  }
}

// Each is of the shape of some workload of its team. One that ends does so in the storm, soon after
// it, or after all else.
void add_bookings(Scenario& scenario, Dice& dice) {
  for (const Workload& w : scenario.workloads) {
    if (w.team == kNone || !w.owns_slices() || !dice.percent(40)) continue;
    Booking booking = booking_for(w);
    booking.name = "for-" + w.name;
    booking.team = scenario.config.teams[w.team].name;
    booking.slices = dice.between(1, 3);
    if (dice.percent(70)) {
      booking.start = Timeline::kStart + dice.up_to(scenario.storm + 60s);
      booking.end = *booking.start + dice.one_of<Duration>({30s, 5min, 150h});
    }
    scenario.config.bookings.push_back(std::move(booking));
  }
}

// Workloads declare run times, consent to eviction or ask to go first.
void add_terms(Scenario& scenario, Dice& dice) {
  const bool expedites = dice.percent(25);
  for (Workload& w : scenario.workloads) {
    if (dice.percent(70)) w.interruptible = dice.percent(80);
    if (dice.percent(50)) w.max_runtime = dice.one_of<Duration>({5s, 20s, 1000h});
    w.expedited = expedites && dice.percent(40);
  }
}

// Claims that nothing backs.
void add_absurd_tenants(Scenario& scenario, Dice& dice) {
  scenario.forgers = true;
  for (Workload& w : scenario.workloads) {
    if (w.kind != Kind::kNamed || !w.is_set || !w.pins.empty() || w.flawed() || dice.percent(30))
      continue;
    w.as_created = w.withheld = w.lone = true;
    w.priority = 20;
  }
  for (int count = dice.between(1, 2); count > 0; --count) {
    const int index = static_cast<int>(scenario.workloads.size());
    scenario.workloads.push_back({.index = index,
                                  .name = fmt::format("w{}", index),
                                  .request = {.cpus = 1},
                                  .tolerant = true,
                                  .priority = 20,
                                  .absurd = true,
                                  .arrival = dice.up_to(scenario.storm)});
  }
}

// The pools of four hosts are dynamic, so that slicepack must form their slices.
void add_forming(Scenario& scenario, Dice& dice) {
  scenario.faults.upset_slices = dice.between(0, 4);
  scenario.has_owned_slice = dice.percent(30);
  scenario.config.form_slices = true;
  for (int index = 0; Site& site : scenario.sites) {
    if (site.hardware == Hardware::kQuad) {
      site.hardware = Hardware::kCube;
      site.half = site.pool + ((index - site.pool) / 2);
    }
    site.dynamic = site.hardware == Hardware::kCube;
    ++index;
  }
  for (Workload& w : scenario.workloads) {
    if (w.hardware == Hardware::kQuad) w.hardware = Hardware::kCube;
  }
}

// The most contested TPUs, or their hosts' network cards, are given out through resource claims.
void add_claims(Scenario& scenario, Dice& dice) {
  scenario.has_nics = dice.percent(50);
  // A claim that has been released can cost its pod a second back-off in kube-scheduler.
  scenario.config.assemble_timeout = std::max<Duration>(scenario.config.assemble_timeout, 25s);
  const Hardware hardware = scenario.sites.back().hardware;
  for (Site& site : scenario.sites)
    (scenario.has_nics ? site.has_nics : site.by_claim) =
        site.hardware == hardware && site.capacity.chips > 0;
  for (Workload& w : scenario.workloads) {
    w.by_claim = w.hardware == hardware && w.request.chips > 0;
    w.claims_nics = w.by_claim && scenario.has_nics;
    w.queues |= w.by_claim && !w.claims_nics && w.kind == Kind::kSingle;
  }
}

// Turns taintStranded on, and breaks more slices.
void add_marks(Scenario& scenario, Dice& dice) {
  scenario.config.taint_stranded = true;
  scenario.config.stranded_after = dice.one_of<Duration>({0s, 5s, 5min});
  scenario.faults.mishaps += 3;
}

// Only its owner's spec makes it a gang.
void drop_gang_annotations(const Scenario& scenario, Workload& w, Dice& dice) {
  Workload plain = w;
  plain.kind = w.is_set ? Kind::kJobSet
                        : dice.one_of({Kind::kJobSet, Kind::kLeaderWorkerSet, Kind::kPyTorchJob});
  if (plain.kind == Kind::kLeaderWorkerSet) {
    plain.as_created = plain.leader_first = dice.percent(50);
    plain.restarts_whole = true;
  }
  if (scenario.readable.contains(plain.owner_kind())) w = plain;
}

void add_head(Workload& w, Dice& dice) {
  w.head = std::make_shared<const Workload>(Workload{.kind = Kind::kJobSet,
                                                     .request = {.cpus = dice.between(1, 7)},
                                                     .priority = w.priority,
                                                     .team = w.team});
  w.is_set = true;
}

void add_spare_workers(Scenario& scenario, Workload& job, Dice& dice) {
  Workload& spares = scenario.workloads.emplace_back(job);
  spares.index = static_cast<int>(scenario.workloads.size()) - 1;
  spares.name = fmt::format("w{}", spares.index);
  spares.kind = Kind::kSingle;
  spares.queues = true;
  spares.adds_to = &job;
  spares.gangs = job.spare_workers = dice.between(1, 2);
  spares.size = 1;
  spares.rule = Rule::kAnywhere;
  spares.restarts_whole = false;
  spares.run_time = 1000h;
}

// Its own gangs become the minimum of a larger set.
void add_extra_gangs(Scenario& scenario, Workload& set, Dice& dice) {
  set.restarts_whole = false;
  Workload& extras = scenario.workloads.emplace_back(set);
  extras.index = static_cast<int>(scenario.workloads.size()) - 1;
  extras.name = fmt::format("w{}", extras.index);
  extras.adds_to = &set;
  extras.head = nullptr;
  extras.gangs = set.extra_gangs = dice.between(1, 2);
  extras.is_set = false;
  extras.run_time = 1000h;
  set.is_set = true;
}

void add_failing_hardware(Scenario& scenario, Dice& dice) {
  const auto sites = static_cast<int>(scenario.sites.size());
  if (dice.percent(40)) scenario.sites[dice.between(sites / 2, sites - 1)].flaky = true;
  scenario.faults.maintenances = dice.one_of({0, 1, 3});
  scenario.faults.lost_hosts += dice.one_of({0, 1, 3});
}

// Long jobs, most of them sets, fill the contested nodes and then lose several. Deadlocks and the
// loss of an elastic set's minimum need that.
void add_outages(Scenario& scenario, Dice& dice) {
  const Hardware contested = scenario.sites.back().hardware;
  add_sites(scenario, dice, contested, dice.between(1, 3));
  const size_t count = dice.between(3, 5);
  const bool priorities = dice.percent(60);
  scenario.workloads.clear();
  while (scenario.workloads.size() < count) {
    Workload w = make_workload(scenario, dice, scenario.sites.size(), priorities);
    const bool is_plain_set = w.is_set && !w.as_created;
    if (w.hardware != contested || !w.is_gang() || (!is_plain_set && dice.percent(75))) continue;
    if (dice.percent(70)) w.arrival = dice.up_to(scenario.storm / 10);
    if (dice.percent(70)) w.run_time = 1000h;
    scenario.workloads.push_back(std::move(w));
  }
  scenario.faults.lost_hosts = dice.between(1, 5);
}

// A borrowing set starves, and holds the free slice and one that is in use. Then a guaranteed gang
// comes, which could have the free one or evict another borrower.
void add_held_room(Scenario& scenario, Dice& dice) {
  const Hardware contested = dice.one_of({Hardware::kPair, Hardware::kQuad});
  std::erase_if(scenario.sites, [](const Site& site) { return site.hardware != Hardware::kCpu; });
  const int slices = dice.between(3, 5);
  add_sites(scenario, dice, contested, slices);
  scenario.workloads.clear();
  while (std::ssize(scenario.workloads) < slices + 1) {
    Workload w = make_workload(scenario, dice, scenario.sites.size(), /*priorities=*/false);
    const bool is_large = w.index == slices - 1;
    if (w.hardware != contested || (is_large ? !w.is_set || w.gangs != 2 : w.gangs != 1)) continue;
    w.arrival = w.index == slices ? 18s + dice.up_to(scenario.storm - 18s) : is_large ? 3s : 0s;
    if (dice.percent(80)) w.run_time = 1000h;
    if (dice.percent(20)) w.grace = 2min;
    scenario.workloads.push_back(std::move(w));
  }
  scenario.config.starvation_timeout = 10s;
}

// The last workload is guaranteed, and most others borrow.
void favour_last(Scenario& scenario, Dice& dice) {
  for (auto [team, chips] : std::views::zip(scenario.config.teams, std::array{16, 0})) {
    team.guaranteed[std::string(kTpu)] = chips;
    team.limit.clear();
  }
  for (Workload& w : scenario.workloads) {
    if (w.team == 0 && dice.percent(85)) w.team = 1;
  }
  scenario.workloads.back().team = 0;
}

void add_owners(Scenario& scenario, Dice& dice) {
  using enum WorkloadKind;
  for (const WorkloadKind kind : {kJob, kJobSet, kReplicaSet, kLeaderWorkerSet, kPyTorchJob}) {
    if (dice.percent(80)) scenario.readable.insert(kind);
  }
  for (Workload& w : scenario.workloads) {
    if (w.kind == Kind::kNamed && w.hardware == Hardware::kGpu && w.has_controller &&
        !w.as_created && dice.percent(75))
      drop_gang_annotations(scenario, w, dice);
    w.owner_is_readable = w.has_controller && scenario.readable.contains(w.owner_kind());
    const bool may_be_unit = w.kind == Kind::kJobSet && w.owner_is_readable && !w.by_claim &&
                             w.pins.empty() && w.rule == Rule::kAnywhere;
    w.in_parts = may_be_unit && w.is_set && dice.percent(60);
    if (may_be_unit && dice.percent(35)) add_head(w, dice);
    w.in_turn = (w.in_parts || w.head) && dice.percent(50);
    w.as_created |= w.in_turn;
    w.has_stale_followers = may_be_unit && w.leader_first && !w.guarded && dice.percent(30);
    if (w.has_stale_followers) w.restarts_whole = dice.percent(50);
    w.asks_too_few = w.withheld && w.owner_is_readable && w.gangs == 1 && dice.percent(50) &&
                     (w.kind == Kind::kJob || w.kind == Kind::kDeployment);
    if (dice.percent(20)) w.response = dice.one_of({Response::kRefuses, Response::kIgnores});
  }
  for (size_t index = 0; index < scenario.workloads.size(); ++index) {
    Workload& w = scenario.workloads[index];
    if (w.kind == Kind::kPyTorchJob && !w.flawed() && dice.percent(70))
      add_spare_workers(scenario, w, dice);
    if (w.kind == Kind::kJobSet && w.adds_to == nullptr && !w.flawed() && !w.as_created &&
        !w.in_parts && w.pins.empty() && w.rule == Rule::kAnywhere && dice.percent(50))
      add_extra_gangs(scenario, w, dice);
  }
}

}  // namespace

Scenario make_scenario(Dice& dice) {
  const bool by_default = dice.percent(50);
  Scenario scenario = make_fleet(dice, by_default);
  const bool holds_room = !by_default && dice.percent(10);
  if (holds_room) {
    add_held_room(scenario, dice);
  } else if (dice.percent(15)) {
    add_outages(scenario, dice);
  } else if (dice.percent(35)) {
    add_contention(scenario, dice);
  }
  if (dice.percent(25)) add_variety(scenario, dice);
  if (dice.percent(20)) add_pins(scenario, dice);
  if (dice.percent(35)) add_restarts(scenario, dice);
  if (dice.percent(30)) add_hard_evictions(scenario, dice);
  if (dice.percent(80)) add_rules(scenario, dice);
  if (holds_room || (!by_default && dice.percent(60))) add_teams(scenario, dice);
  if (holds_room) favour_last(scenario, dice);
  if (dice.percent(40)) add_terms(scenario, dice);
  if (dice.percent(15)) add_absurd_tenants(scenario, dice);
  if (!by_default && dice.percent(35)) add_forming(scenario, dice);
  if (dice.percent(10)) add_claims(scenario, dice);
  if (!by_default && dice.percent(25)) add_marks(scenario, dice);
  if (dice.percent(35)) add_failing_hardware(scenario, dice);
  scenario.has_twin = dice.percent(40);
  // The last input before the crash may be its arrival.
  if (scenario.has_twin && dice.percent(50))
    scenario.workloads[dice.below(scenario.workloads.size())].arrival = 1000h;
  if (dice.percent(50)) add_bookings(scenario, dice);
  add_owners(scenario, dice);
  return scenario;
}

}  // namespace slicepack::chaos
