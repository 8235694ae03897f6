#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "engine/calls.h"
#include "engine/effects.h"
#include "engine/mode.h"
#include "engine/reading.h"
#include "engine/status.h"
#include "engine/status_summary.h"
#include "model/catalog_objects.h"
#include "model/config.h"
#include "model/node.h"
#include "model/pod.h"

namespace slicepack {

class Classifier;

namespace engine {
class Router;
}

// The scheduler: events in, effects out. It has no I/O, thread, clock or randomness, so the same
// inputs give the same outputs. Not thread-safe.
//
// After any input, or a batch of them, call settle() and carry out its effects. Call it again no
// later than next_deadline(). The engine starts in Mode::kSyncing.
class Engine {
 public:
  explicit Engine(Config config);
  // Other threads may share the classifier, to parse a pod's annotations before the engine gets the
  // pod.
  Engine(Config config, std::shared_ptr<Classifier> classifier);
  ~Engine();

  void set_mode(Mode mode, Time now);
  [[nodiscard]] Mode mode() const;
  // Applies the settings that Config::reload names. The other settings stay as they are.
  void configure(const Config& config, Time now);
  // Loads the state that the last leader stored. Call this in each term as leader, once the cluster
  // has been read, and before the engine first becomes active.
  void restore(const state::State& stored, Time now);

  // The cluster, as list and watch show it. Pods include finished ones.
  void put_node(Node node);
  void remove_node(const std::string& name);
  void put_pod(Pod pod, Time now);
  void remove_pod(const std::string& uid, Time now);
  void put_budget(DisruptionBudget budget);
  void remove_budget(const std::string& ns, const std::string& name);
  // After a fresh list: forgets every object that the list lacks. Budgets are "NAMESPACE/NAME".
  void retain_nodes(const std::unordered_set<std::string>& names);
  void retain_pods(const std::unordered_set<std::string>& uids, Time now);
  void retain_budgets(const std::unordered_set<std::string>& names);
  // The objects that rules look up, such as volumes and claims. Until set_watched says that a kind
  // is watched, a missing object proves nothing, and pods that depend on the kind are not modelled.
  void put_object(CatalogObject object);
  void remove_object(CatalogKind kind, const std::string& key);
  void retain_objects(CatalogKind kind, const std::unordered_set<std::string>& keys);
  void set_watched(CatalogKind kind, bool watched);
  // The objects that make pods, such as Jobs. A workload that has ended is removed.
  void put_workload(WorkloadObject object, Time now);
  void remove_workload(const WorkloadRef& workload, Time now);
  void retain_workloads(WorkloadKind kind, const std::unordered_set<std::string>& keys, Time now);
  void set_watched(WorkloadKind kind, bool watched, Time now);
  void load_catalog(CatalogSnapshot snapshot);

  // kube-scheduler's calls. They may bring a pod that the watch has not shown yet.
  FilterResult filter(const Pod& pod, std::span<const std::string> nodes, Time now);
  // One score from 0 to 10 for each node.
  [[nodiscard]] std::vector<int> prioritize(const Pod& pod,
                                            std::span<const std::string> nodes) const;
  // The reply comes as an Answer effect, perhaps much later.
  void bind(CallId call, const BindRequest& request, Time now);
  // kube-scheduler has hung up on a bind call.
  void abandon(CallId call);
  // The indexes of the candidates that kube-scheduler may go on with.
  std::vector<size_t> preempt(const Pod& pod, std::span<const PreemptCandidate> candidates,
                              Time now);

  // How each write ended.
  void nomination_done(const std::string& uid, WriteResult result, Time now);
  void binding_done(const std::string& uid, WriteResult result, const std::string& error, Time now);
  void dry_run_done(uint64_t id, WriteResult result, std::span<const Denial> denials, Time now);
  void eviction_done(uint64_t id, WriteResult result, Time now);
  void slice_created(const std::string& name, WriteResult result, const std::string& error,
                     Time now);
  void state_saved(WriteResult result, Time now);
  // The days of usage before `before` are now in the archive, so the state drops them.
  void usage_archived(Time before, Time now);
  void resume_done(const WorkloadRef& workload, Time now);
  // `holdup` is why the pod's gang lacks pods, as its controller shows; empty if the controller
  // shows no cause. The gang's reason includes the holdup until a member joins. Only with
  // Config::reads_holdups.
  void note_holdup(const std::string& uid, const std::string& holdup, Time now);

  // Brings plans and timers up to date, and hands over the effects that have built up.
  std::vector<Effect> settle(Time now);
  [[nodiscard]] std::optional<Time> next_deadline() const;

  // Bindings that have begun and have no final result.
  [[nodiscard]] size_t bindings_in_progress() const;
  // Whether the result of a SaveState or a Resume has yet to be reported.
  [[nodiscard]] bool has_last_writes() const;
  // Whether the pod is among direct bindings that are under way, or expected in a moment.
  [[nodiscard]] bool is_binding_directly(const std::string& uid, Time now) const;
  // Nominations that are being written, or are queued to be.
  [[nodiscard]] size_t nominations_in_progress() const;

  // All the work of planning so far. A step is about one look at one node.
  [[nodiscard]] int64_t planning_steps() const;

  // The views below are as of the last settle().

  // For drivers that stand in for kube-scheduler: the node to offer for this pod (a member's
  // planned host, or a single pod's best-scoring node in the whole cluster), if there is one.
  [[nodiscard]] std::optional<std::string> best_node(const std::string& uid) const;
  // Nothing for an unknown pod.
  [[nodiscard]] std::optional<PodStatus> pod(const std::string& uid) const;
  // Unbound pods of ours that are in no gang.
  [[nodiscard]] std::vector<PodStatus> pending_singles() const;
  // By name.
  [[nodiscard]] std::vector<SliceStatus> slices() const;
  // By priority, then age. Gangs with no live member are left out.
  [[nodiscard]] std::vector<GangStatus> gangs() const;
  // Like gangs(), but at a cost that does not grow with the members' reasons.
  [[nodiscard]] std::vector<StatusSummary> summaries() const;
  [[nodiscard]] Totals totals() const;
  // By team, namespace and accelerator.
  [[nodiscard]] std::vector<ChipUsage> usage() const;
  // The bookings that have not ended, by start.
  [[nodiscard]] std::vector<BookingStatus> bookings() const;
  // The usage accounts. Empty unless this replica is counting usage.
  [[nodiscard]] state::Usage accounts() const;
  // As last configured.
  [[nodiscard]] std::vector<Team> teams() const;
  // The cluster's namespaces, in no order. Empty if namespaces are not watched.
  [[nodiscard]] std::vector<std::string> namespaces() const;
  // Every reservation and hold.
  [[nodiscard]] std::vector<KeptRoom> kept_room() const;

  // The views that grow with what tenants submit, read in pieces so that a driver can answer calls
  // in between. `into` must start empty. A pod or gang is as it was when its piece was read.
  [[nodiscard]] Reading read_pending_singles(std::vector<PodStatus>& into) const;
  [[nodiscard]] Reading read_gangs(std::vector<GangStatus>& into) const;
  [[nodiscard]] Reading read_summaries(std::vector<StatusSummary>& into) const;
  [[nodiscard]] Reading read_totals(Totals& into) const;
  [[nodiscard]] Reading read_usage(std::vector<ChipUsage>& into) const;

  // For tests, right after a settle(). Throws std::logic_error with the invariant that a module has
  // broken.
  void check_invariants() const;
  // Likewise for tests. Throws if planning every waiter afresh would change anything.
  void check_plan();

 private:
  engine::Router& at(Time now);

  std::unique_ptr<engine::Router> router_;
};

}  // namespace slicepack
