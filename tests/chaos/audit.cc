#include "chaos/audit.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

namespace slicepack::chaos {
namespace {

bool anyone(const Placed& /*placed*/) { return true; }

bool is_started(const Picture& truth, const Placed& member) {
  return truth.count(
             [&](const Placed& other) { return other.runs() && other.in_unit_of(member); }) > 0;
}

// Whether every pod that the waiter's gang or set needs for a start is there, and acceptable.
bool is_ready(const Picture& truth, const Placed& waiter) {
  const Workload& w = waiter.workload();
  if (!waiter.waits() || w.flawed()) return false;
  if (w.leader_first || !w.is_gang()) return true;
  if (w.kind == Kind::kDeployment) {
    // Its pods fill the vacancies of its started gangs first.
    std::set<std::string> started;
    for (const auto& [id, other] : truth.pods) {
      if (other.pod->workload == &w && other.runs()) started.insert(other.assigned);
    }
    const int live =
        truth.count([&](const Placed& p) { return p.pod->workload == &w && p.pod->live(); });
    return live >= (std::ssize(started) + 1) * w.size;
  }
  return truth.arrived(waiter, [](const Placed& other) { return other.pod->live(); }) >=
         (w.is_set ? w.pods() : w.size);
}

// Another gang may be keeping the waiter's room: one that starves, or has started.
bool may_be_kept_waiting(const Picture& truth, const Placed& waiter) {
  const Workload& w = waiter.workload();
  const bool starvation = truth.world->scenario.config.starvation_timeout < 1h;
  return truth.count([&](const Placed& other) {
    const Workload& theirs = other.workload();
    const bool competes = theirs.hardware == w.hardware || theirs.tolerant || w.tolerant;
    if (!theirs.is_gang() || !competes || other.in_unit_of(waiter)) return false;
    if (other.waits()) return starvation && theirs.priority >= w.priority;
    if (!other.runs() || (theirs.owns_slices() && !theirs.is_set && !w.tolerant)) return false;
    return truth.count([&](const Placed& p) {
      return p.in_unit_of(other) && (p.runs() || p.succeeded());
    }) < (theirs.is_set ? theirs.pods() : theirs.size);
  }) > 0;
}

void audit_waiter(const Picture& truth, const Placed& waiter) {
  const Workload& w = waiter.workload();
  if (!is_ready(truth, waiter) || may_be_kept_waiting(truth, waiter)) return;
  require(!truth.has_room_for_unit(waiter, anyone), is_started(truth, waiter) ? "G5" : "G4",
          "{} waits, though there is room", waiter.pod->name());
  if (!w.is_gang() || !w.may_preempt || !truth.world->scenario.config.preemption) return;
  const auto outranks = [&](const Placed& other) {
    return other.workload().priority >= w.priority || other.workload().kind == Kind::kRival;
  };
  require(!truth.has_room_for_unit(waiter, outranks), "G4", "{} waits for lower priorities",
          waiter.pod->name());
}

void audit_reason(const Picture& truth, const Placed& waiter, const Replica& leader) {
  const std::string& name = waiter.pod->name();
  const auto status = leader.engine().pod(waiter.pod->object.ref.uid);
  require(status && !status->reason.empty(), "G7", "{} waits without a reason", name);
  if (!waiter.workload().is_gang() || is_restless(*truth.world)) return;
  require(status->node.empty() || is_started(truth, waiter) ||
              waiter.workload().kind == Kind::kDeployment,
          "G4", "{} keeps {} without starting", name, status->node);
  require(waiter.pod->nominated == kNone || !status->node.empty(), "G4",
          "{} keeps a nomination that no plan backs", name);
  const auto has_event = [&](const Placed& other) {
    return other.pod->workload == waiter.pod->workload && leader.witness().has_event(other.pod->id);
  };
  require(truth.count(has_event) > 0, "G7", "no event says why {} waits", name);
}

}  // namespace

void audit_binding(const World& world, const PodPtr& pod) {
  const Picture truth = Picture::of_truth(world);
  truth.check_neighbours(truth.pods.at(pod->id));
  const Amount left = truth.room([&](const Placed& other) {
    return other.pod != pod && other.workload().kind != Kind::kRival;
  })[pod->site];
  require(left.times(pod->workload->request) > 0, "G3", "{} overfills its node", pod->name());
}

void audit_progress(const World& world, const Replica& leader) {
  const Picture truth = Picture::of_truth(world);
  for (const auto& [id, placed] : truth.pods) {
    require(!placed.runs() || !placed.pod->object.marked_for_eviction, "G6",
            "the eviction of {} was never finished", placed.pod->name());
    if (!placed.waits()) continue;
    audit_waiter(truth, placed);
    audit_reason(truth, placed, leader);
  }
}

void audit_emptiness(const Replica& replica) {
  const Engine& engine = replica.engine();
  require(engine.gangs().empty() && engine.pending_singles().empty(), "leak",
          "pods are remembered");
  for (const auto& [key, chips] : engine.totals().chips) {
    require(key.second == ChipState::kFree || key.second == ChipState::kStranded, "leak",
            "{} chips are {}", chips, name_of(key.second));
  }
  for (const SliceStatus& slice : engine.slices()) {
    require(slice.gangs.empty() &&
                (slice.state == SliceState::kFree || slice.state == SliceState::kBroken),
            "leak", "slice {} is {}", slice.name, name_of(slice.state));
  }
  require(engine.bindings_in_progress() == 0 && engine.nominations_in_progress() == 0, "leak",
          "a write is still in progress");
  require(replica.witness().open_calls() == 0, "leak", "a bind call was never answered");
  require(!engine.next_deadline(), "leak", "an alarm is still set");
}

bool started_gangs_compete(const World& world) {
  const Picture truth = Picture::of_truth(world);
  std::set<const Workload*> lacking;
  for (const auto& [id, placed] : truth.pods) {
    const Workload& w = placed.workload();
    if (placed.runs() && w.is_gang() && (w.is_set || !w.owns_slices()) &&
        truth.arrived(placed, &Placed::runs) < w.pods()) {
      lacking.insert(&w);
    }
  }
  return lacking.size() > 1;
}

bool is_restless(const World& world) {
  return std::ranges::any_of(world.truth().pods, [](const auto& entry) {
    return entry.second->site == kNone && entry.second->workload->refused_racks != 0;
  });
}

std::string summary(const World& world, const Engine& engine) {
  const Totals totals = engine.totals();
  const bool turns = world.scenario.config.starvation_timeout < 1h && totals.oldest_waiter;
  std::vector<std::string> lines;
  for (const GangStatus& gang : engine.gangs()) {
    std::vector<std::string> members;
    for (const PodStatus& pod : gang.members) {
      if (pod.bound) members.push_back(fmt::format("{}@{}", pod.ref.name, pod.node));
    }
    std::ranges::sort(members);
    // A Deployment's waiting gangs have no lasting number. The counts in a reason are as of the
    // last time that room appeared, so only its cause is compared.
    lines.push_back(
        fmt::format("gang {} of set [{}]: {}, {}/{}/{} {} in {}: {}",
                    gang.bound > 0 ? gang.name : gang.name.substr(0, gang.name.find('#')), gang.set,
                    name_of(gang.state), gang.bound, gang.present, gang.size, members,
                    gang.bound > 0 ? gang.slices.size() : 0, gang.reason_code));
  }
  for (const SliceStatus& slice : engine.slices()) {
    lines.push_back(fmt::format("slice {}: {} usable", slice.name, slice.usable_hosts));
    if (turns) continue;
    // Which of several idle hosts is kept for a missing member depends on when it went missing.
    for (const HostStatus& host : slice.hosts) {
      lines.push_back(fmt::format("host {}: {} [{}]",
                                  host.state == ChipState::kUsed ? host.name : "",
                                  name_of(host.state), host.gang));
    }
  }
  for (const auto& [state, count] : totals.gangs) {
    lines.push_back(fmt::format("total: {} gangs {}", count, name_of(state)));
  }
  for (const auto& [key, count] : totals.slices) {
    const auto& [accelerator, topology, state] = key;
    if (!turns)
      lines.push_back(fmt::format("total: {} {} slices {}", count, topology, name_of(state)));
  }
  for (const auto& [key, count] : totals.chips) {
    if (turns && key.second != ChipState::kUsed) continue;
    lines.push_back(fmt::format("total: {} {} chips {}", count, key.first, name_of(key.second)));
  }
  std::ranges::sort(lines);
  return fmt::format("{}", fmt::join(lines, "\n"));
}

}  // namespace slicepack::chaos
