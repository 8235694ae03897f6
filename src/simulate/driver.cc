#include "simulate/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "engine/engine.h"
#include "model/keys.h"
#include "model/text.h"
#include "model/time_text.h"
#include "simulate/cautions.h"
#include "simulate/clock.h"
#include "simulate/misfits.h"
#include "simulate/single_preemption.h"
#include "simulate/slice_controller.h"
#include "workload/classifier.h"
#include "workload/layout.h"

namespace slicepack::simulate {
namespace {

// The longest that the engine takes to gather the pod deletions when a large gang ends.
constexpr Duration kDepartureTime = std::chrono::milliseconds(100);

// Plays kube-scheduler and the API server.
class Driver {
 public:
  Driver(const Config& config, Time now, Evictions evictions)
      : engine_(config),
        name_(config.scheduler_name),
        now_(now),
        evicts_(evictions == Evictions::kOn),
        queues_singles_(!config.teams.empty() || config.form_slices),
        misfits_(config.scoring) {}

  // Takes the scenario's nodes, settled pods and leaders.
  void load(Scenario& scenario, const Config& config) {
    slice_controller_.load(scenario, config);
    for (Node& node : scenario.nodes) engine_.put_node(std::move(node));
    for (DisruptionBudget& budget : scenario.budgets) engine_.put_budget(std::move(budget));
    engine_.load_catalog(std::move(scenario.catalog));
    for (const Pod& pod : scenario.settled) note_labels_read_by(*pod.rules);
    for (const Pod& pod : scenario.arrivals | std::views::join) note_labels_read_by(*pod.rules);
    for (Pod& pod : scenario.settled) {
      if (pod.annotations.contains(keys::kAssignedGang)) pod.scheduler_name = name_;
      if (evicts_ && !pod.node.empty()) single_preemption_.add(pod);
      engine_.put_pod(std::move(pod), now_);
    }
    leaders_ = std::move(scenario.leaders);
    engine_.set_mode(Mode::kActive, now_);
  }

  // The pods must outlive the driver, which keeps them up to date.
  void enqueue(std::span<Pod> pods) {
    for (Pod& pod : pods) {
      pod.scheduler_name = name_;
      positions_[pod.ref.uid] = queue_.size();
      queue_.push_back({&pod});
    }
  }

  // Creates and tries the pods that have been enqueued since the last call.
  void submit() { work_from(std::exchange(submitted_, queue_.size())); }

  // Goes on until nothing more can be placed. Time passes only while a gang that will never start
  // has a reservation, so that the reservation times out, other gangs get the room, and that gang
  // gets its reason.
  void finish() {
    const size_t most_waits = 64 + (4 * queue_.size());
    for (size_t waits = 0; waits < most_waits; ++waits) {
      work_from(0);
      const auto deadline = engine_.next_deadline();
      if (!deadline || engine_.totals().gangs[Phase::kReserved] == 0) break;
      now_ = std::max(now_ + Duration(1), *deadline);
      settle();
    }
    for (PodStatus& status : engine_.pending_singles()) {
      std::string uid = status.ref.uid;
      singles_.emplace(std::move(uid), std::move(status));
    }
  }

  [[nodiscard]] Placement placement_of(const Pod& pod) const {
    if (const auto& eviction = queue_[positions_.at(pod.ref.uid)].eviction) {
      const Eviction& why = evictions_[*eviction];
      return {
          .ns = why.ns, .name = why.name, .gang = why.gang, .reason = "is evicted: " + why.cause};
    }
    if (const Pod* leader = unbound_leader_of(pod)) {
      const Placement first = placement_of(*leader);
      return {.ns = pod.ref.ns,
              .name = pod.ref.name,
              .gang = first.gang,
              .reason = "is created only once its leader is bound: " + first.reason};
    }
    const auto single = singles_.find(pod.ref.uid);
    const PodStatus status =
        single != singles_.end() ? single->second : engine_.pod(pod.ref.uid).value_or(PodStatus{});
    Placement placement{.ns = pod.ref.ns,
                        .name = pod.ref.name,
                        .node = pod.node,
                        .gang = status.gang,
                        .unmodelled = status.unmodelled};
    if (pod.node.empty()) {
      placement.reason = status.reason;
    } else {
      placement.slice = status.slice;
    }
    return placement;
  }

  // A gang that starts as its pods are created is bound even if some never come.
  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> warnings = slice_controller_.notes();
    warnings.append_range(config_notes_);
    warnings.append_range(engine_.bookings() | std::views::transform(note_on_booking));
    for (const GangStatus& gang : engine_.gangs()) {
      const auto is_new = [this](const PodStatus& member) {
        return member.bound && positions_.contains(member.ref.uid);
      };
      if (gang.state == Phase::kDegraded && std::ranges::any_of(gang.members, is_new)) {
        warnings.push_back(
            fmt::format("gang {}/{} starts but is not whole: {}", gang.ns, gang.name, gang.reason));
      }
    }
    for (const auto& [accelerator, chips] : engine_.totals().overcommitted) {
      if (chips > 0)
        warnings.push_back(fmt::format("the teams are guaranteed {} of {} more than the fleet has",
                                       count_of(chips, "chip"), accelerator));
    }
    return warnings;
  }

  [[nodiscard]] const std::vector<Eviction>& evictions() const { return evictions_; }

 private:
  struct Entry {
    Pod* pod;
    bool created = false;
    bool vetted = false;
    bool accepted = false;
    CallId call = 0;                 // The bind call that is waiting for its answer.
    std::optional<size_t> eviction;  // Its position in evictions_.
  };

  [[nodiscard]] const Pod* unbound_leader_of(const Pod& pod) const {
    const auto uid = leaders_.find(pod.ref.uid);
    const auto position = uid == leaders_.end() ? positions_.end() : positions_.find(uid->second);
    if (position == positions_.end()) return nullptr;
    const Pod* leader = queue_[position->second].pod;
    return leader->node.empty() ? leader : nullptr;
  }

  // Accepted members count as progress, as a later wave may wait for them. Each pod counts once or
  // twice.
  [[nodiscard]] size_t progress() const { return bound_ + accepted_ + evictions_.size(); }

  // Creates and tries the pods from position `first` on, for as long as any pod makes progress.
  void work_from(size_t first) {
    size_t before = 0;
    do {
      before = progress();
      if (first == 0) misfits_.clear();
      if (std::exchange(progress_of_misfits_, before) != before) misfits_.forget_those_with_rules();
      for (Entry& entry : std::span(queue_).subspan(first)) {
        if (entry.created || unbound_leader_of(*entry.pod) != nullptr) continue;
        entry.created = true;
        engine_.put_pod(*entry.pod, now_);
      }
      settle();
      for (size_t i = first; i < queue_.size(); ++i) attempt(i);
    } while (progress() != before);
  }

  void note_labels_read_by(const PodRules& rules) {
    const auto note = [this](const PodSelector& selector) {
      for (const Requirement& requirement : selector) read_keys_.insert(requirement.key);
    };
    for (const PodAffinityTerm& term : rules.affinity) note(term.selector);
    for (const PodAffinityTerm& term : rules.anti_affinity) note(term.selector);
    for (const SpreadConstraint& constraint : rules.spread) note(constraint.selector);
    labels_matter_ |= !rules.anti_affinity.empty();
  }

  // Nothing for a gang's member.
  std::optional<Misfits::Wish> wish_of(const Pod& pod) {
    auto intent = classifier_.classify(pod);
    // Only the engine knows what resource claims amount to, and which single pods count as gangs.
    if (!intent || intent->gang || !pod.resource_claims.empty()) return std::nullopt;
    if ((queues_singles_ || workload::Layout::owner_for(pod)) &&
        !engine_.pod(pod.ref.uid).value_or(PodStatus()).gang.empty())
      return std::nullopt;
    Misfits::Wish wish{pod.priority, pod.may_preempt, pod.ref.ns, std::move(intent->demand),
                       pod.rules};
    if (!labels_matter_ && *pod.rules == PodRules()) return wish;
    for (const auto [key, value] : pod.labels) {
      if (read_keys_.contains(key)) wish.labels.set(key, value);
    }
    return wish;
  }

  std::optional<std::string> find_node(Entry& entry) {
    const Pod& pod = *entry.pod;
    // Parsing a pod's annotations can be expensive, so the wish is built only where it is needed.
    std::optional<Misfits::Wish> wish;
    if (!misfits_.empty()) wish = wish_of(pod);
    if (wish && misfits_.rule_out(*wish)) return std::nullopt;
    auto node = engine_.best_node(pod.ref.uid);
    if (!node && !wish) wish = wish_of(pod);
    if (!node && evicts_) {
      if (!wish && !std::exchange(entry.vetted, true)) {
        // A gang evicts only once kube-scheduler has tried all its members.
        engine_.filter(pod, {}, now_);
        settle();
      } else if (wish && pod.may_preempt) {
        // If kube-scheduler finds no victims, a single pod with chips joins the engine's queue, and
        // may evict gangs.
        if (!preempt_for(pod)) engine_.filter(pod, {}, now_);
        settle();
        node = engine_.best_node(pod.ref.uid);
      }
    }
    if (node) return node;
    if (wish) misfits_.add(std::move(*wish));
    return std::nullopt;
  }

  bool preempt_for(const Pod& single) {
    const std::vector<PodRef> victims = single_preemption_.victims_for(single, engine_, now_);
    evict(victims, EvictionCause::kPreemption);
    settle();
    return !victims.empty();
  }

  void evict(const std::vector<PodRef>& pods, EvictionCause cause) {
    for (const PodRef& pod : pods) {
      const auto status = engine_.pod(pod.uid);
      if (!status || !evicted_.insert(pod.uid).second) continue;
      if (const auto position = positions_.find(pod.uid); position != positions_.end()) {
        queue_[position->second].eviction = evictions_.size();
        queue_[position->second].pod->node.clear();
      }
      evictions_.push_back({pod.ns, pod.name, status->gang, std::string(name_of(cause))});
      misfits_.clear();
    }
    for (const PodRef& pod : pods) engine_.remove_pod(pod.uid, now_);
  }

  void attempt(size_t position) {
    Entry& entry = queue_[position];
    const Pod& pod = *entry.pod;
    if (!entry.created || entry.eviction || !pod.node.empty() || pod.gated || entry.call != 0)
      return;
    const auto node = find_node(entry);
    if (!node) return;
    if (!engine_.filter(pod, {&*node, 1}, now_).allowed.empty()) {
      if (!std::exchange(entry.accepted, true)) ++accepted_;
      callers_.push_back(position);
      entry.call = callers_.size();
      engine_.bind(entry.call, {pod.ref, *node}, now_);
    }
    settle();
  }

  void settle() {
    for (auto effects = engine_.settle(now_); !effects.empty(); effects = engine_.settle(now_)) {
      for (const Effect& effect : effects) std::visit([this](const auto& e) { apply(e); }, effect);
    }
  }

  void apply(const Nominate& write) {
    engine_.nomination_done(write.pod.uid, WriteResult::kDone, now_);
    const auto position = positions_.find(write.pod.uid);
    if (position == positions_.end() || queue_[position->second].eviction) return;
    Pod& pod = *queue_[position->second].pod;
    if (write.set_node) pod.nominated_node = write.node;
    pod.annotations.set(keys::kWake, write.wake);
    engine_.put_pod(pod, now_);
  }

  void apply(const Bind& write) {
    if (evicted_.contains(write.pod.uid)) {
      return engine_.binding_done(write.pod.uid, WriteResult::kGone, "", now_);
    }
    Pod& pod = *queue_[positions_.at(write.pod.uid)].pod;
    pod.node = write.node;
    if (!write.gang.empty()) pod.annotations.set(keys::kAssignedGang, write.gang);
    if (!write.slice.empty()) pod.annotations.set(keys::kAssignedSlice, write.slice);
    if (!write.unmodelled.empty()) pod.annotations.set(keys::kNotModelled, write.unmodelled);
    ++bound_;
    if (evicts_) single_preemption_.add(pod);
    engine_.binding_done(write.pod.uid, WriteResult::kDone, "", now_);
    engine_.put_pod(pod, now_);
  }

  void apply(const Answer& answer) { queue_[callers_[answer.call - 1]].call = 0; }

  void apply(const DryRun& write) {
    if (evicts_) engine_.dry_run_done(write.id, WriteResult::kDone, {}, now_);
  }

  void apply(const Evict& write) {
    if (!evicts_) return;
    evict(write.pods, write.cause);
    engine_.eviction_done(write.id, WriteResult::kDone, now_);
    const auto due = engine_.next_deadline();
    if (due && *due <= now_ + kDepartureTime) now_ = std::max(now_, *due);
  }

  void apply(const CreateSlice& write) { slice_controller_.create(write.slice, now_); }
  void apply(const DeleteSlice& write) { slice_controller_.remove(write.name); }

  void apply(const UnknownAccelerator& unknown) {
    config_notes_.insert(fmt::format(
        "team {} has a guarantee or limit for {}, which no node has{}", unknown.team, unknown.name,
        unknown.nearest.empty() ? "" : "; the nearest is " + unknown.nearest));
  }

  void apply(const BookingEnded& ended) {
    config_notes_.insert(
        fmt::format("booking {} ended at {}", ended.name, format_timestamp(ended.end)));
  }

  // Events and metrics have no reader here.
  void apply(const auto& /*other*/) {}

  Engine engine_;
  SliceController slice_controller_{engine_};
  std::string name_;
  Time now_;
  const bool evicts_;
  const bool queues_singles_;
  std::vector<Entry> queue_;
  size_t submitted_ = 0;
  std::unordered_map<std::string, size_t> positions_;  // In the queue, by UID.
  std::vector<size_t> callers_;                        // Positions, by call number less 1.
  std::unordered_map<std::string, std::string> leaders_;
  std::unordered_map<std::string, PodStatus> singles_;  // Those left pending, by UID.
  Classifier classifier_;
  bool labels_matter_ = false;                    // Even the labels of a pod without rules.
  std::set<std::string, std::less<>> read_keys_;  // The label keys that some pod's rule reads.
  Misfits misfits_;
  size_t progress_of_misfits_ = 0;  // progress() when the misfits with rules were last forgotten.
  SinglePreemption single_preemption_;
  std::vector<Eviction> evictions_;
  std::unordered_set<std::string> evicted_;  // UIDs.
  std::set<std::string> config_notes_;       // Unknown accelerators and ended bookings.
  size_t bound_ = 0;
  size_t accepted_ = 0;
};

Config without_evictions(Config config) {
  config.preemption = false;
  if (config.relocate_after) config.relocate_after = std::chrono::days(365);
  config.incomplete_timeout.reset();
  return config;
}

bool have_one_controller(const Pod& a, const Pod& b) {
  return a.controller && b.controller && a.controller->uid == b.controller->uid &&
         a.controller->name == b.controller->name && a.ref.ns == b.ref.ns &&
         a.priority == b.priority;
}

std::string note_on_evictions(const Config& config, Evictions evictions) {
  if (evictions == Evictions::kOff) {
    return "the simulation evicts nothing, and does not evaluate ResourceQuotas";
  }
  return fmt::format(
      "{}victims end at once and are not replaced, and ResourceQuotas are not evaluated",
      config.preemption ? "" : "the configuration turns preemption by gangs off; ");
}

}  // namespace

size_t Outcome::placed() const {
  return std::ranges::count_if(pods, [](const Placement& pod) { return !pod.node.empty(); });
}

Outcome run(Scenario scenario, Config config, Evictions evictions, std::optional<Time> clock) {
  scenario.notes.append_range(cautions(scenario, config));
  if (evictions == Evictions::kOff) config = without_evictions(std::move(config));
  config.suspend_victims = false;  // No controller would delete the pods.
  config.direct_binding = false;   // The driver sets the order in which pods are tried.

  scenario.notes.append_range(notes_on_maintenance(scenario.nodes));
  const Time now = set_clock(scenario, clock);
  struct Arrival {
    int32_t priority;
    std::span<Pod> pods;
  };
  std::vector<Arrival> order;
  order.reserve(scenario.arrivals.size());
  for (std::vector<Pod>& pods : scenario.arrivals) {
    order.push_back({std::ranges::max_element(pods, {}, &Pod::priority)->priority, pods});
  }
  std::ranges::stable_sort(order, [](const Arrival& a, const Arrival& b) {
    return std::tie(b.priority, a.pods.front().created) <
           std::tie(a.priority, b.pods.front().created);
  });

  Driver driver(config, now, evictions);
  driver.load(scenario, config);
  for (size_t i = 0; i < order.size(); ++i) {
    driver.enqueue(order[i].pods);
    // A snapshot lists a workload's pods one by one, and each arrival regroups the workload's
    // gangs, so one controller's pods are submitted together. With teams, only the engine's queue
    // knows which gang is first, so all pods are.
    if (i + 1 == order.size() ||
        (config.teams.empty() &&
         !have_one_controller(order[i].pods.back(), order[i + 1].pods.front()))) {
      driver.submit();
    }
  }
  driver.finish();

  Outcome outcome{.notes = std::move(scenario.notes),
                  .has_skipped_workload = scenario.has_skipped_workload};
  for (const std::vector<Pod>& pods : scenario.arrivals) {
    for (const Pod& pod : pods) outcome.pods.push_back(driver.placement_of(pod));
  }
  std::ranges::move(driver.warnings(), std::back_inserter(outcome.notes));
  if (evictions == Evictions::kOn) outcome.evictions = driver.evictions();
  outcome.notes.push_back(note_on_evictions(config, evictions));
  return outcome;
}

}  // namespace slicepack::simulate
