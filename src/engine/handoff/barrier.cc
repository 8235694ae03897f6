#include "engine/handoff/barrier.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "engine/core/invariant.h"
#include "engine/handoff/conditions.h"

namespace slicepack::engine {
namespace {

// For how many assemble timeouts a group may wait for a busy kube-scheduler to try its members.
constexpr int kBusyTimeouts = 10;

}  // namespace

// Until the last member exists, nobody knows whether the group can be bound directly.
int Barrier::demand_of(const GangGroup& group, size_t members) const {
  const GroupSummary& summary = group.summary;
  const bool waits = summary.together && (summary.incomplete || !modules_.direct.could_take(group));
  return waits ? static_cast<int>(members) : 0;
}

std::optional<Reason> Barrier::objection(int demand) const {
  const int capacity = modules_.config().barrier_capacity;
  if (connections_ + demand <= capacity) return std::nullopt;
  return why::BarrierFull{demand, capacity};
}

void Barrier::on(const Reserved& event) {
  give_back_connections(event.group->id);  // This plan may replace an earlier one.
  Assembly& assembly = groups_[event.group->id];
  assembly.connections = demand_of(*event.group, event.members);
  connections_ += assembly.connections;
  // A plan that only replaces one that was released at this same moment is no progress.
  const bool was_forming = std::exchange(
      assembly.forming, !modules_.ledger.reservations.forming(event.group->id).empty());
  if (assembly.released_at != modules_.now() || event.after_refusal || was_forming) {
    assembly.progress_at = modules_.now();
  }
}

void Barrier::on(const Released& event) {
  if (!modules_.ledger.reservations.of(event.group).empty()) return;
  groups_[event.group].released_at = modules_.now();
  give_back_connections(event.group);
}

void Barrier::on(const GroupRecounted& event) {
  const GangGroup& group = *event.group;
  if (event.was_started == group.summary.started) return;
  if (group.summary.started) {
    give_back_connections(group.id);
  } else {
    groups_[group.id].progress_at = modules_.now();
  }
}

void Barrier::give_back_connections(GroupId group) {
  if (groups_.get(group).connections == 0) return;
  connections_ -= std::exchange(groups_[group].connections, 0);
}

void Barrier::note_arrival(PodId member, GroupId group) {
  if (arrived_.insert(member).second) groups_[group].progress_at = modules_.now();
  modules_.context.agenda.review(group);
}

bool Barrier::is_ready(const PodRecord& member) const {
  if (!calls_.has_call(member.id)) return false;
  const Slot* slot = modules_.slot_of(member);
  return slot != nullptr && slot->is_open() && permits_.allows(member.id, slot->host);
}

bool Barrier::may_start(const GangGroup& group) const {
  const GroupSummary& summary = group.summary;
  // Members tend to come in order, so checking the last first finds one that is not ready soonest.
  const auto all_ready = [this](const Gang* gang) {
    return std::ranges::all_of(gang->summary.unbound | std::views::reverse,
                               [this](const PodRecord* member) { return is_ready(*member); });
  };
  if (summary.together && (summary.incomplete ||
                           (!std::ranges::all_of(summary.active | std::views::reverse, all_ready) &&
                            !waves_.waits_for_bindings(group)))) {
    return false;
  }
  return !group.in_doubt();
}

bool Barrier::review(const GangGroup& group) {
  if (modules_.ledger.reservations.of(group.id).empty()) return false;
  Pods ready;
  if (group.summary.started || may_start(group)) {
    for (const Gang* gang : group.summary.active) {
      if (gang->in_doubt()) continue;
      for (const PodRecord* member : gang->summary.unbound) {
        if (is_ready(*member)) ready.push_back(member);
      }
    }
  }
  if (ready.empty()) {
    if (!group.summary.started) check_timeout(group);
    return false;
  }
  if (!modules_.ledger.reservations.confirm(group, ready)) return false;
  modules_.context.publish(MembersAccepted{&group, std::move(ready)});
  return true;
}

void Barrier::check_timeout(const GangGroup& group) {
  if (groups_.get(group.id).forming) return;
  Agenda& agenda = modules_.context.agenda;
  const Duration timeout = modules_.config().assemble_timeout;
  const Time progress_at = groups_.get(group.id).progress_at;
  if (!agenda.due(group.id, progress_at + timeout)) return;
  const auto untried = [this](const PodRecord& member) {
    return !arrived_.contains(member.id) && !refusals_.has_failed(member.id);
  };
  if (group.find_unbound(untried) != nullptr) {
    if (pace_.is_busy() && modules_.now() < progress_at + (kBusyTimeouts * timeout)) {
      return agenda.set(group.id, modules_.now() + std::chrono::seconds(1));
    }
    if (!agenda.due(group.id, progress_at + pace_.longest_silence())) return;
  }
  modules_.schedule.note_timeout(group, timeout_cause(group));
}

// Nothing for a group that only lacks members, as it gives up its room without a back-off. Any
// other group needs a cause for its back-off, even if every call has come.
std::optional<why::TimedOut> Barrier::timeout_cause(const GangGroup& group) const {
  const GroupSummary& summary = group.summary;
  const PodRecord* late =
      group.find_unbound([this](const PodRecord& member) { return !calls_.has_call(member.id); });
  if (late == nullptr && summary.together && summary.incomplete) return std::nullopt;
  if (late == nullptr) late = summary.active.front()->summary.first;
  why::TimedOut cause{.pod = late->pod.ref.name, .message = late->pod.unschedulable_message};
  if (is_ours(cause.message)) cause.message.clear();
  for (const Gang* gang : summary.active) {
    for (const PodRecord* member : gang->summary.unbound) {
      ++cause.expected;
      cause.arrived += calls_.has_call(member->id) ? 1 : 0;
    }
  }
  return cause;
}

void Barrier::check_invariants() const {
  int connections = 0;
  for (const auto& [id, assembly] : groups_) {
    const GangGroup* group = modules_.gangs.find(id);
    invariant(group != nullptr, "handoff: the barrier forgets groups that are gone");
    invariant(assembly.connections == 0 ||
                  (!group->summary.started && !modules_.ledger.reservations.of(id).empty()),
              "handoff: only an unstarted group with room has connections");
    connections += assembly.connections;
  }
  invariant(connections == connections_ && connections <= modules_.config().barrier_capacity,
            "handoff: the barrier is within its capacity");
}

}  // namespace slicepack::engine
