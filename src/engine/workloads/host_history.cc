#include "engine/workloads/host_history.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "model/text.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;
using state::EarlyFailures;
using Blame = EarlyFailures::Blame;

// A pod that fails within this time of its start has failed early.
constexpr Duration kEarly = 10min;
// One failure can be chance.
constexpr int kRepeated = 2;
constexpr Duration kKept = 24h;
constexpr Duration kKeptUnconfirmed = 6h;
constexpr Duration kLongestOutage = 7 * 24h;
// So many machines that go down within a minute have a cause in common, such as the network.
constexpr int kSharedOutage = 3;
constexpr Duration kTogether = 1min;
// Limits on the size of a machine's record.
constexpr int kMostOutages = 4;
constexpr int kMostOfANamespace = 3;
constexpr int kMostWorkloads = 9;
constexpr int kMostFailures = 99;

state::Key machine_of(const Node& node) {
  return node.machine != 0 ? node.machine : key_of(node.name);
}

state::Key owner_key_of(const Run& run) { return run.owner ? key_of(run.owner->uid) : 0; }

Time expiry_of(const EarlyFailures& failures) {
  return failures.at + (failures.blame == Blame::kMachine ? kKept : kKeptUnconfirmed);
}

struct Evidence {
  int confirmed = 0;
  int unconfirmed = 0;
  bool is_from_several_namespaces = false;
  int outages = 0;

  explicit Evidence(const state::Machine& machine)
      : outages(static_cast<int>(machine.outages.size())) {
    const EarlyFailures* last = nullptr;
    for (const EarlyFailures& each : machine.failures) {
      if (each.blame == Blame::kMachine) confirmed += each.count;
      if (each.blame != Blame::kUnknown) continue;
      unconfirmed += each.count;
      is_from_several_namespaces |= last != nullptr && last->ns != each.ns;
      last = &each;
    }
  }

  // The early failures that count against the machine.
  [[nodiscard]] int failures() const {
    return confirmed +
           (is_from_several_namespaces && unconfirmed >= 2 * kRepeated ? unconfirmed : 0);
  }

  [[nodiscard]] Suspicion suspicion() const {
    if (failures() + outages >= kRepeated) return Suspicion::kStrong;
    return failures() + outages > 0 || unconfirmed >= kRepeated ? Suspicion::kSlight
                                                                : Suspicion::kNone;
  }
};

const EarlyFailures* failures_of(const state::Machine* machine, state::Key workload) {
  if (machine == nullptr) return nullptr;
  const auto found = std::ranges::find(machine->failures, workload, &EarlyFailures::workload);
  return found == machine->failures.end() ? nullptr : &*found;
}

bool has_other_evidence(const state::Machine& machine, const EarlyFailures& own) {
  return !machine.outages.empty() ||
         std::ranges::any_of(machine.failures, [&own](const EarlyFailures& each) {
           return &each != &own && (each.blame == Blame::kMachine ||
                                    (each.blame == Blame::kUnknown && each.count >= kRepeated));
         });
}

// Makes space for a new entry by dropping the first to expire. A namespace that is at its limit
// loses one of its own.
void make_way(std::vector<EarlyFailures>& failures, state::Key ns) {
  const bool has_its_share =
      std::ranges::count(failures, ns, &EarlyFailures::ns) >= kMostOfANamespace;
  if (!has_its_share && failures.size() < kMostWorkloads) return;
  failures.erase(std::ranges::min_element(failures, {}, [&](const EarlyFailures& each) {
    return std::pair(has_its_share && each.ns != ns, expiry_of(each));
  }));
}

}  // namespace

const state::Machine* HostHistory::record_of(const Host& host) const {
  if (machines_.empty()) return nullptr;
  const auto found = machines_.find(machine_of(host.node));
  return found == machines_.end() ? nullptr : &found->second;
}

// A node that is cordoned, in maintenance or being removed goes down on purpose.
void HostHistory::note_node(const Host* before, const Node* after) {
  const bool was_up = before != nullptr && !before->is_lost();
  const bool is_up = after != nullptr && after->ready;
  if (was_up && !is_up && before->scarce != 0 && before->fault.empty() &&
      before->down_at.value_or(Time::max()) > facts_.now() + kEarly)
    changes_.emplace_back(machine_of(before->node), false);
  if (is_up && !was_up && !(machines_.empty() && changes_.empty()))
    changes_.emplace_back(machine_of(*after), true);
}

void HostHistory::catch_up() {
  for (const auto& [machine, is_up] : std::exchange(changes_, {}))
    is_up ? note_up(machine) : note_down(machine);
  if (next_expiry_ != Time::max() && facts_.context.agenda.due(SettleDue::kHosts, next_expiry_))
    forget_old();
}

void HostHistory::note_down(state::Key machine) {
  const Time now = facts_.now();
  if (now < shared_outage_at_ + kTogether) return;
  machines_[machine].down_since = now;
  auto together =
      machines_ | std::views::values | std::views::filter([now](const state::Machine& each) {
        return each.down_since && now < *each.down_since + kTogether;
      });
  if (std::ranges::distance(together) >= kSharedOutage) {
    shared_outage_at_ = now;
    for (state::Machine& each : together) each.down_since.reset();
  }
  note_change();
}

void HostHistory::note_up(state::Key machine) {
  const auto found = machines_.find(machine);
  if (found == machines_.end() || !std::exchange(found->second.down_since, std::nullopt)) return;
  std::vector<Time>& outages = found->second.outages;
  if (outages.size() >= kMostOutages) outages.erase(outages.begin());
  outages.push_back(facts_.now());
  note_change();
}

// A list shows failed pods in no order, so only the watch can tell which was first.
void HostHistory::on(const MemberLeft& event) {
  const PodRecord& record = *event.pod;
  const Pod& pod = record.pod;
  if (pod.phase != PodPhase::kFailed || pod.terminating || pod.marked_for_eviction ||
      record.evicting || !record.bound() || !record.has_chips ||
      facts_.context.mode() == Mode::kSyncing)
    return;
  const Workload& workload = workloads_.get(event.gang->group->id);
  // A node that has been deleted is forgotten with its last pod.
  const Host* host = facts_.fleet().find(record.node());
  const Duration lasted = std::max(Duration(0), facts_.now() - record.started);
  if (workload.run && !workload.run->losses && workload.history.broken_since.empty() &&
      host != nullptr && host->fault.empty() && lasted <= kEarly)
    note_early_failure(machine_of(host->node), *workload.group, lasted);
}

void HostHistory::note_early_failure(state::Key machine, const GangGroup& group, Duration lasted) {
  const state::Key workload = key_of(workloads_.get(group.id).run->workload);
  bool fails_elsewhere = false;
  for (const state::Key other : failed_on_[workload]) {
    EarlyFailures& there =
        *std::ranges::find(machines_.at(other).failures, workload, &EarlyFailures::workload);
    if (other == machine) continue;
    there.blame = Blame::kWorkload;
    fails_elsewhere = true;
  }
  std::vector<EarlyFailures>& failures = machines_[machine].failures;
  auto here = std::ranges::find(failures, workload, &EarlyFailures::workload);
  if (here == failures.end()) {
    make_way(failures, key_of(group.ns));
    here = failures.insert(failures.end(), {.workload = workload, .ns = key_of(group.ns)});
  }
  here->count = std::min(here->count + 1, kMostFailures);
  here->at = facts_.now();
  here->owner = owner_key_of(*workloads_.get(group.id).run);
  here->lasted = std::max(here->lasted, lasted);
  if (fails_elsewhere && here->blame == Blame::kUnknown) here->blame = Blame::kWorkload;
  note_change();
}

void HostHistory::review(const Workload& workload) {
  const GangGroup& group = *workload.group;
  if (failed_on_.empty() || !workload.run || !group.is_whole() ||
      !workload.history.broken_since.empty())
    return;
  Time started;  // Of the last member. Kubernetes states that time in whole seconds.
  std::set<state::Key> own;
  for (const Gang* gang : group.summary.active) {
    for (const PodRecord* member : gang->summary.bound) {
      started = std::max(started, member->started + 1s);
      own.insert(machine_of(facts_.fleet().find(member->node())->node));
    }
  }
  const auto has_outlasted = [&](const EarlyFailures& each, Duration least) {
    return started >= each.at && facts_.due(group, started + std::max(least, 3 * each.lasted));
  };

  bool has_changed = false;
  const state::Key key = key_of(workload.run->workload);
  if (const auto failed_on = failed_on_.find(key); failed_on != failed_on_.end()) {
    for (const state::Key machine : failed_on->second) {
      EarlyFailures& there =
          *std::ranges::find(machines_.at(machine).failures, key, &EarlyFailures::workload);
      if (own.contains(machine) || there.blame != Blame::kUnknown ||
          there.owner != owner_key_of(*workload.run) || !has_outlasted(there, 1min))
        continue;
      there.blame = Blame::kMachine;
      has_changed = true;
    }
  }
  for (const state::Key machine : own) {
    const auto record = machines_.find(machine);
    if (record == machines_.end()) continue;
    has_changed |= std::erase_if(record->second.failures, [&](const EarlyFailures& each) {
                     return each.blame != Blame::kMachine && has_outlasted(each, kEarly);
                   }) > 0;
  }
  if (has_changed) note_change();
}

void HostHistory::forget_old() {
  const Time now = facts_.now();
  for (state::Machine& machine : machines_ | std::views::values) {
    std::erase_if(machine.failures,
                  [now](const EarlyFailures& each) { return expiry_of(each) <= now; });
    std::erase_if(machine.outages, [now](Time ended) { return ended + kKept <= now; });
    if (machine.down_since && *machine.down_since + kLongestOutage <= now)
      machine.down_since.reset();
  }
  note_change();
}

void HostHistory::note_change() {
  ++edition_;
  std::erase_if(machines_, [](const auto& entry) { return entry.second == state::Machine(); });
  failed_on_.clear();
  next_expiry_ = Time::max();
  for (const auto& [key, machine] : machines_) {
    for (const EarlyFailures& each : machine.failures) {
      failed_on_[each.workload].insert(key);
      next_expiry_ = std::min(next_expiry_, expiry_of(each));
    }
    for (const Time ended : machine.outages) next_expiry_ = std::min(next_expiry_, ended + kKept);
    if (machine.down_since)
      next_expiry_ = std::min(next_expiry_, *machine.down_since + kLongestOutage);
  }
  facts_.context.agenda.cancel(SettleDue::kHosts);
  if (!machines_.empty()) facts_.context.agenda.set(SettleDue::kHosts, next_expiry_);
  facts_.context.publish(HostHistoryChanged());
}

void HostHistory::restore(const std::map<state::Key, state::Machine>& stored) {
  machines_ = stored;
  note_change();
  for (const Host* host : facts_.fleet().select(Selector())) {
    if (!host->is_lost()) note_up(machine_of(host->node));
  }
}

Suspicion HostHistory::suspicion_of(const Host& host) const {
  const state::Machine* machine = record_of(host);
  return machine != nullptr ? Evidence(*machine).suspicion() : Suspicion::kNone;
}

Suspicion HostHistory::suspicion_of(const Host& host, state::Key workload) const {
  const EarlyFailures* own = failures_of(record_of(host), workload);
  const Suspicion general = suspicion_of(host);
  return own != nullptr && (own->count >= kRepeated || has_other_evidence(*record_of(host), *own))
             ? Suspicion::kStrong
             : general;
}

bool HostHistory::is_failing_on(const Host& host, state::Key workload) const {
  const EarlyFailures* own = failures_of(record_of(host), workload);
  return own != nullptr && own->blame != Blame::kWorkload &&
         suspicion_of(host, workload) == Suspicion::kStrong;
}

std::string HostHistory::grounds_against(const Host& host) const {
  if (suspicion_of(host) != Suspicion::kStrong) return "";
  const Evidence evidence(*record_of(host));
  std::vector<std::string> grounds;
  if (evidence.failures() > 0)
    grounds.push_back(count_of(evidence.failures(), "early pod failure"));
  if (evidence.outages > 0) grounds.push_back(count_of(evidence.outages, "outage"));
  return fmt::to_string(fmt::join(grounds, " and "));
}

}  // namespace slicepack::engine
