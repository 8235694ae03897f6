#include "chaos/mishaps.h"

#include <array>

#include "chaos/owners.h"

namespace slicepack::chaos {
namespace {

int any_key(Dice& dice, const auto& map) {
  return map.empty() ? kNone : std::next(map.begin(), dice.below(map.size()))->first;
}

void upset_node(Stage& stage) {
  World& world = stage.world;
  const int site = any_key(world.dice, world.truth().nodes);
  if (site == kNone) return;
  world.put_node(site, world.dice.one_of({Health::kNotReady, Health::kCordoned}));
  if (world.dice.percent(25)) return;
  world.input_after(world.dice.up_to(30s), [&world, site] {
    if (world.truth().nodes.contains(site)) world.put_node(site, Health::kWell);
  });
}

// The node may come back, under its own name or a new one. Its pods are collected in time.
void lose_site(World& world, int site) {
  world.remove_node(site);
  for (Site& other : world.scenario.sites)
    other.pool_lost_a_node |= other.pool == world.site(site).pool;
  world.collect_orphans(site);
  if (world.dice.percent(20)) return;
  world.time.after(world.dice.up_to(30s), [&world, site] {
    // Kueue would pin anew to a host with a new name, and the model does not.
    const bool pinned = std::ranges::any_of(world.scenario.workloads, [&](const Workload& w) {
      return std::ranges::contains(w.pins, &world.site(site));
    });
    if (world.dice.percent(50) || pinned) return world.put_node(site, Health::kWell);
    auto& sites = world.scenario.sites;
    sites.push_back(sites[site]);
    sites.back().name += "n";
    sites.back().stranded = sites.back().kept = false;
    sites[site].replaced = true;
    world.put_node(static_cast<int>(sites.size()) - 1, Health::kWell);
  });
}

void lose_node(Stage& stage) {
  World& world = stage.world;
  const int site = any_key(world.dice, world.truth().nodes);
  if (site == kNone) return;
  const int pool = world.dice.percent(25) ? world.site(site).pool : kNone;
  for (const auto& [other, node] : std::map(world.truth().nodes)) {
    if (other == site || (pool != kNone && world.site(other).pool == pool)) lose_site(world, other);
  }
}

// Another scheduler takes any room that is free, whoever has reserved it.
void admit_rival(Stage& stage) {
  World& world = stage.world;
  const int site = any_key(world.dice, world.truth().nodes);
  if (site == kNone) return;
  Workload rival{.index = static_cast<int>(world.scenario.workloads.size()),
                 .name = "rival",
                 .kind = Kind::kRival,
                 .hardware = world.site(site).hardware,
                 .request = {.cpus = world.dice.between(1, 7)},
                 .priority = 100,
                 .grace = 2s};
  if (world.dice.percent(60)) rival.request.chips = world.site(site).capacity.chips;
  rival.forged = world.scenario.forgers && rival.request.chips == 0;
  rival.has_controller = !rival.forged;
  rival.daemon = world.scenario.daemons && rival.request.chips == 0 && !rival.forged;
  const auto room = Picture::of_truth(world).room(anyone);
  if (room[site].times(rival.request) == 0) return;
  const int id = world.create_pod(
      {.workload = &world.scenario.workloads.emplace_back(std::move(rival)), .site = site});
  if (world.dice.percent(25)) return;
  world.time.after(world.dice.up_to(40s), [&world, id] { world.delete_pod(id); });
}

void delete_workload(Stage& stage) {
  const auto& workloads = stage.world.scenario.workloads;
  const Workload& workload = workloads[stage.world.dice.below(workloads.size())];
  if (workload.kind != Kind::kRival) stage.controllers.remove(workload);
}

// A user suspends a Job or JobSet for a while. One that slicepack has suspended is resumed first.
void suspend_workload(Stage& stage) {
  World& world = stage.world;
  const Workload& w = world.scenario.workloads[world.dice.below(world.scenario.workloads.size())];
  if (w.kind != Kind::kJob && w.kind != Kind::kJobSet && w.kind != Kind::kPyTorchJob) return;
  set_suspension(world, w, false);
  if (world.dice.percent(25)) return;
  set_suspension(world, w, true);
  world.time.after(world.dice.up_to(30s), [&world, &w] { set_suspension(world, w, false); });
}

// The administrator changes a guarantee. No limit is lowered, as gangs that have room may then pass
// it.
void change_quota(Stage& stage) {
  World& world = stage.world;
  std::vector<Team>& teams = world.scenario.config.teams;
  if (teams.empty()) return;
  // What is decided under the old numbers is judged by them.
  for (Replica& replica : stage.replicas) replica.settle_if_up();
  Team& team = teams[world.dice.below(teams.size())];
  auto& [resource, chips] = *team.guaranteed.begin();
  chips = world.dice.one_of({0, 8, 16, 32});
  if (!team.limit.empty()) team.limit[resource] = std::max(team.limit[resource], chips);
  world.time.trace("config: {} is guaranteed {}", team.name, chips);
  for (Replica& replica : stage.replicas) replica.reload();
}

void crash(Stage& stage) { stage.leader().crash(); }

void lose_lease(Stage& stage) { stage.hand_over(2s + stage.world.dice.up_to(10s)); }

void restart_scheduler(Stage& stage) {
  if (stage.leader().up() && stage.leader().engine().mode() == Mode::kActive) {
    stage.scheduler.restart(&stage.leader());
  }
}

// The watch goes silent. The engine is told so, or is shut down, or finds out nothing.
void lose_contact(Stage& stage) {
  Replica& leader = stage.leader();
  if (!leader.up() || leader.engine().mode() != Mode::kActive) return;
  Dice& dice = stage.world.dice;
  const Duration span = dice.up_to(15s);
  const Mode mode = dice.one_of({Mode::kActive, Mode::kStale, Mode::kSyncing, Mode::kStopping});
  leader.stall_watch(span);
  leader.set_mode(mode);
  stage.world.time.after(span, [&stage, &leader, mode, change = ++stage.changes_of_mode] {
    if (change != stage.changes_of_mode) return;
    if (mode == Mode::kStopping) return leader.crash();
    if (stage.world.dice.percent(50)) leader.relist();
    leader.resume(Mode::kActive);
  });
}

}  // namespace

Stage::Stage(uint64_t seed, bool tracing, const Tampering& tampering)
    : world(seed, tracing), controllers(world), scheduler(world) {
  for (int i = 0; i < world.scenario.replicas; ++i) {
    replicas.emplace_back(world, tampering).on_crash = [this] {
      if (replicas.size() > 1 || !scheduler.running() || world.dice.percent(30))
        return hand_over(2s);
      // Only slicepack restarts; kube-scheduler keeps what it has assumed.
      world.time.after(world.dice.up_to(3s), [this, change = ++changes_of_mode] {
        if (change != changes_of_mode) return;
        leader().resume(Mode::kActive);
      });
    };
  }
}

void Stage::hand_over(Duration gap) {
  scheduler.restart(nullptr);
  leader().set_mode(Mode::kStandby);
  world.time.after(gap, [this, change = ++changes_of_mode] {
    if (change != changes_of_mode) return;
    if (replicas.size() > 1) leader().resume(Mode::kStandby);
    leading = (leading + 1) % replicas.size();
    leader().resume(Mode::kActive);
    scheduler.restart(&leader());
  });
}

void lose_pod(Stage& stage) {
  World& world = stage.world;
  const PodPtr pod = world.truth().pod(any_key(world.dice, world.truth().pods));
  if (!pod || !pod->live()) return;
  if (pod->site == kNone || world.dice.percent(50)) return world.delete_pod(pod->id);
  world.edit_pod(pod->id, [](SimPod& failed) { failed.object.phase = PodPhase::kFailed; });
}

void announce_maintenance(Stage& stage) {
  World& world = stage.world;
  const int chosen = any_key(world.dice, world.truth().nodes);
  if (chosen == kNone) return;
  ++world.tally["maintenances announced"];
  const Duration notice =
      world.dice.one_of<Duration>({world.dice.up_to(30s), world.dice.up_to(30s), 12h, 2000h});
  const Duration length = world.dice.percent(25) ? 1000h : world.dice.up_to(30s);
  const auto set = [&world](int site, Health health, std::optional<Time> date) {
    world.scenario.sites[site].maintenance_at = date;
    if (world.truth().nodes.contains(site)) world.put_node(site, health);
  };
  const Time date = std::chrono::ceil<std::chrono::seconds>(world.time.now() + notice);
  for (const auto& [site, node] : std::map(world.truth().nodes)) {
    if (site != chosen &&
        (world.site(site).pool == kNone || world.site(site).pool != world.site(chosen).pool))
      continue;
    set(site, node->health, date);
    world.input_after(notice, [&world, set, site, date] {
      set(site, Health::kInMaintenance, date);
      for (const auto& [id, pod] : std::map(world.truth().pods)) {
        if (pod->site == site && !pod->completes_an_index()) world.delete_pod(id);
      }
    });
    world.input_after(notice + length, [set, site] { set(site, Health::kWell, std::nullopt); });
  }
}

void lose_host(Stage& stage) {
  World& world = stage.world;
  const PodPtr pod = world.truth().pod(any_key(world.dice, world.truth().pods));
  if (!pod || !world.truth().nodes.contains(pod->site)) return;
  ++world.tally["hosts lost under pods"];
  world.put_node(pod->site, Health::kNotReady);
}

void last_input(Stage& stage, Dice& dice) {
  if (stage.controllers.admit_latecomer()) return;
  dice.one_of<void (*)(Stage&)>({lose_pod, lose_pod, delete_workload, upset_node, change_quota})(
      stage);
}

void cause_mishap(Stage& stage) {
  constexpr std::array<std::pair<std::string_view, void (*)(Stage&)>, 14> kMishaps{{
      {"nodes not ready or cordoned", upset_node},
      {"nodes or pools lost", lose_node},
      {"nodes or pools lost", lose_node},
      {"pods failed or deleted", lose_pod},
      {"pods failed or deleted", lose_pod},
      {"rival pods", admit_rival},
      {"rival pods", admit_rival},
      {"workloads deleted", delete_workload},
      {"workloads suspended by users", suspend_workload},
      {"changes of quota", change_quota},
      {"crashes at other times", crash},
      {"changes of leader", lose_lease},
      {"restarts of kube-scheduler", restart_scheduler},
      {"silent watches", lose_contact},
  }};
  const auto& [name, happen] = kMishaps[stage.world.dice.below(kMishaps.size())];
  ++stage.world.tally[name];
  happen(stage);
}

}  // namespace slicepack::chaos
