#include "simulate/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <unordered_map>
#include <utility>

#include "engine/engine.h"
#include "model/keys.h"
#include "workload/classifier.h"

namespace slicepack::simulate {
namespace {

// Plays kube-scheduler and the API server.
class Driver {
 public:
  Driver(const Config& config, Time now)
      : engine_(config), name_(config.scheduler_name), now_(now) {}

  // Takes the scenario's nodes, settled pods and leaders.
  void load(Scenario& scenario) {
    for (Node& node : scenario.nodes) engine_.put_node(std::move(node));
    engine_.load_catalog(std::move(scenario.catalog));
    const auto repels = [](const Pod& pod) { return !pod.rules->anti_affinity.empty(); };
    labels_matter_ = std::ranges::any_of(scenario.settled, repels) ||
                     std::ranges::any_of(scenario.arrivals, [&](const auto& pods) {
                       return std::ranges::any_of(pods, repels);
                     });
    for (Pod& pod : scenario.settled) {
      if (pod.annotations.contains(keys::kAssignedGang)) pod.scheduler_name = name_;
      engine_.put_pod(std::move(pod), now_);
    }
    leaders_ = std::move(scenario.leaders);
    engine_.set_mode(Mode::kActive, now_);
  }

  // The pods must outlive the driver, which keeps them up to date.
  void submit(std::span<Pod> pods) {
    const size_t first = queue_.size();
    for (Pod& pod : pods) {
      pod.scheduler_name = name_;
      positions_[pod.ref.uid] = queue_.size();
      queue_.push_back({&pod});
    }
    work_from(first);
  }

  // Goes on until nothing more can be placed. Time passes only while a gang that will never start
  // holds room, so that it lets go, others get the room, and it gets its reason.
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
    Placement placement{
        .ns = pod.ref.ns, .name = pod.ref.name, .node = pod.node, .gang = status.gang};
    if (pod.node.empty()) {
      placement.reason = status.reason;
    } else {
      placement.slice = status.slice;
    }
    return placement;
  }

  // A gang that starts as its pods are created is bound even if some never come.
  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> warnings;
    for (const GangStatus& gang : engine_.gangs()) {
      const auto is_new = [this](const PodStatus& member) {
        return member.bound && positions_.contains(member.ref.uid);
      };
      if (gang.state == Phase::kDegraded && std::ranges::any_of(gang.members, is_new)) {
        warnings.push_back(
            fmt::format("gang {}/{} starts but is not whole: {}", gang.ns, gang.name, gang.reason));
      }
    }
    return warnings;
  }

 private:
  struct Entry {
    Pod* pod;
    bool created = false;
    bool accepted = false;
    CallId call = 0;  // The bind call that is waiting for its answer.
  };

  // All that decides whether a single pod finds a node.
  struct Wish {
    int32_t priority = 0;
    Demand demand;
    CopyOnWrite<PodRules> rules;
    std::string ns;
    Labels labels;

    bool operator==(const Wish&) const = default;
  };

  [[nodiscard]] const Pod* unbound_leader_of(const Pod& pod) const {
    const auto uid = leaders_.find(pod.ref.uid);
    const auto position = uid == leaders_.end() ? positions_.end() : positions_.find(uid->second);
    if (position == positions_.end()) return nullptr;
    const Pod* leader = queue_[position->second].pod;
    return leader->node.empty() ? leader : nullptr;
  }

  // A member that is accepted can be what another's turn waits for. Each pod counts once or twice.
  [[nodiscard]] size_t progress() const { return bound_ + accepted_; }

  // Creates and tries the pods from that position on, for as long as any gets further.
  void work_from(size_t first) {
    size_t before = 0;
    do {
      before = progress();
      // A pod that has been bound since may be the one that affinity or spread was waiting for.
      if (first == 0 || (no_room_ && *no_room_->rules != PodRules())) no_room_.reset();
      for (Entry& entry : std::span(queue_).subspan(first)) {
        if (entry.created || unbound_leader_of(*entry.pod) != nullptr) continue;
        entry.created = true;
        engine_.put_pod(*entry.pod, now_);
      }
      settle();
      for (size_t i = first; i < queue_.size(); ++i) attempt(i);
    } while (progress() != before);
  }

  void attempt(size_t position) {
    Entry& entry = queue_[position];
    const Pod& pod = *entry.pod;
    if (!entry.created || !pod.node.empty() || pod.gated || entry.call != 0) return;
    // Each try of a single pod looks at the whole cluster, so its likes are spared theirs.
    std::optional<Wish> wish;
    if (auto intent = classifier_.classify(pod); intent && !intent->gang) {
      wish = {pod.priority, std::move(intent->demand), pod.rules};
      if (labels_matter_ || *pod.rules != PodRules())
        std::tie(wish->ns, wish->labels) = std::tie(pod.ref.ns, pod.labels);
      if (wish == no_room_) return;
    }
    const auto node = engine_.best_node(pod.ref.uid);
    if (!node) {
      if (wish) no_room_ = std::move(wish);
      return;
    }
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
    if (position == positions_.end()) return;
    Pod& pod = *queue_[position->second].pod;
    if (write.set_node) pod.nominated_node = write.node;
    pod.annotations.set(keys::kWake, write.wake);
    engine_.put_pod(pod, now_);
  }

  void apply(const Bind& write) {
    Pod& pod = *queue_[positions_.at(write.pod.uid)].pod;
    pod.node = write.node;
    if (!write.gang.empty()) pod.annotations.set(keys::kAssignedGang, write.gang);
    if (!write.slice.empty()) pod.annotations.set(keys::kAssignedSlice, write.slice);
    ++bound_;
    engine_.binding_done(write.pod.uid, WriteResult::kDone, "", now_);
    engine_.put_pod(pod, now_);
  }

  void apply(const Answer& answer) { queue_[callers_[answer.call - 1]].call = 0; }

  // Events and metrics have no reader here, and evictions are turned off.
  void apply(const auto& /*other*/) {}

  Engine engine_;
  std::string name_;
  Time now_;
  std::vector<Entry> queue_;
  std::unordered_map<std::string, size_t> positions_;  // In the queue, by UID.
  std::vector<size_t> callers_;                        // Positions, by call number less 1.
  std::unordered_map<std::string, std::string> leaders_;
  std::unordered_map<std::string, PodStatus> singles_;  // Those left pending, by UID.
  Classifier classifier_;
  bool labels_matter_ = false;   // Even those of a pod without rules.
  std::optional<Wish> no_room_;  // The last single pod that found no node.
  size_t bound_ = 0;
  size_t accepted_ = 0;
};

}  // namespace

size_t Outcome::placed() const {
  return std::ranges::count_if(pods, [](const Placement& pod) { return !pod.node.empty(); });
}

Outcome run(Scenario scenario, Config config) {
  config.preemption = false;
  config.relocate_after.reset();
  config.direct_binding = false;  // The driver sets the order in which pods are tried.

  // The run takes place just after the last pod was created, so no clock is needed.
  Time now;
  for (const Pod& pod : scenario.settled) now = std::max(now, pod.created);
  struct Arrival {
    int32_t priority;
    std::span<Pod> pods;
  };
  std::vector<Arrival> order;
  for (std::vector<Pod>& pods : scenario.arrivals) {
    now = std::max(now, pods.back().created);
    order.push_back({std::ranges::max_element(pods, {}, &Pod::priority)->priority, pods});
  }
  std::ranges::stable_sort(order, [](const Arrival& a, const Arrival& b) {
    return std::tie(b.priority, a.pods.front().created) <
           std::tie(a.priority, b.pods.front().created);
  });

  Driver driver(config, now);
  driver.load(scenario);
  for (const Arrival& arrival : order) driver.submit(arrival.pods);
  driver.finish();

  Outcome outcome{.notes = std::move(scenario.notes)};
  for (const std::vector<Pod>& pods : scenario.arrivals) {
    for (const Pod& pod : pods) outcome.pods.push_back(driver.placement_of(pod));
  }
  std::ranges::move(driver.warnings(), std::back_inserter(outcome.notes));
  outcome.notes.emplace_back("the simulation evicts nothing, and does not evaluate quotas");
  return outcome;
}

}  // namespace slicepack::simulate
