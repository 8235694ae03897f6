#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "support/builders.h"

namespace slicepack::test {

// An engine with an API server that never fails or lags, and a kube-scheduler that acts only when
// told to. Pods go by their UID, which the builders set to their name. Every call settles.
class Rig {
 public:
  explicit Rig(Config config = {});

  void add(const Node& node);
  void add(const std::vector<Node>& nodes);
  void remove_node(const std::string& name);
  // Creates the pod now, or replaces it.
  void add(Pod pod);
  // The pods NAME-0, NAME-1, ... of an Indexed Job on 4-chip hosts.
  void add_job(const std::string& name, const std::string& topology, int pods, int priority = 0);
  void remove(const std::string& uid);
  void remove_all(const std::string& prefix);
  // Its kind then counts as watched.
  void put(const CatalogObject& object);
  void erase(CatalogKind kind, const std::string& key);
  void watch(CatalogKind kind);
  // The same for the objects that make pods, which go by their names.
  void put(const WorkloadObject& object);
  void erase(const std::string& workload);
  void watch(WorkloadKind kind);
  // Completes the deletion of every terminating pod.
  void drain();

  // Offers every node if `nodes` is empty. Returns those allowed, and sets `rejection`.
  std::vector<std::string> filter(const std::string& uid, std::vector<std::string> nodes = {});
  CallId bind(const std::string& uid, const std::string& node);
  // Filters and binds every pending pod but those in `ignored`, until nothing more happens.
  void schedule();
  // Lets time pass, stopping at each of the engine's deadlines.
  void advance(Duration time);
  // A new engine, which knows only the cluster's objects and what is `stored`.
  void restart();
  void configure(const Config& config);
  void settle();

  // Over the pods whose UID starts with the prefix.
  [[nodiscard]] int bound(const std::string& prefix) const;
  [[nodiscard]] int nominated(const std::string& prefix) const;
  [[nodiscard]] int terminating(const std::string& prefix) const;
  [[nodiscard]] std::set<std::string> slices(const std::string& prefix) const;
  // The values of a node label where they are bound.
  [[nodiscard]] std::multiset<std::string> domains(const std::string& prefix,
                                                   const std::string& key) const;

  [[nodiscard]] GangStatus gang(const std::string& name) const;
  [[nodiscard]] std::string reason(const std::string& uid) const;

  std::unique_ptr<Engine> engine;
  Time now{std::chrono::hours(500'000)};
  std::map<std::string, Node> nodes;
  std::map<std::string, Pod> pods;
  std::map<std::pair<CatalogKind, std::string>, CatalogObject> objects;
  std::set<std::string> ignored;
  std::set<std::string> unbindable;
  std::set<std::string> undeletable;
  WriteResult deletion_error = WriteResult::kRefused;  // For those.
  std::vector<KeptRoom> kept_during_dry_run;           // The last one.
  bool bindings_lag = false;  // The watch shows a binding only when the pod is added again.
  Duration grace = std::chrono::hours(1);  // Of evicted pods.
  std::shared_ptr<const state::State> stored;
  WriteResult save_result = WriteResult::kDone;
  bool checks_plan = true;  // That counts as steps of planning.
  int evictions = 0;
  std::vector<UnknownAccelerator> unknown_accelerators;
  std::string rejection;
  std::map<CallId, std::string> answers;  // The error; empty for success.
  std::vector<Announce> events;
  std::vector<GangEnded> ends;
  std::vector<std::string> expensive_gangs;
  std::vector<Overcommitted> overcommitted;
  std::vector<ReleaseClaim> releases;
  int slices_created = 0;
  std::string slice_refusal;  // If set, the error for every new Slice.
  int64_t most_steps = 0;     // Of planning, in one settle.
  int nominations = 0;
  // Results for the next bindings; kDone after those.
  std::vector<WriteResult> binding_results;
  std::map<std::string, WorkloadObject> workloads;
  std::set<std::string> unwritable;    // Workloads.
  bool controllers_act = true;         // On a suspension, or the deletion of a Job.
  std::set<std::string> deleted_pods;  // The pods that slicepack itself has deleted.
  std::vector<std::string> deleted_jobs;

 private:
  void apply(const Effect& effect);
  void evict(const Evict& eviction);
  bool write(const std::variant<Suspend, DeleteJob>& change);
  void resume(const Resume& resumption);
  void delete_pod(const std::string& uid, Duration period);
  void create(const DynamicSlice& slice);
  void mark(const MarkNode& marks);
  [[nodiscard]] std::vector<const Pod*> named(const std::string& prefix) const;

  Config config_;
  std::set<CatalogKind> watched_;
  std::set<WorkloadKind> watched_workloads_;
  CallId last_call_ = 0;
  std::map<CallId, std::string> open_calls_;
};

}  // namespace slicepack::test
