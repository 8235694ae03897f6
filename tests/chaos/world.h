#pragma once

#include <array>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "chaos/objects.h"
#include "chaos/timeline.h"
#include "engine/state.h"

namespace slicepack::chaos {

// The cluster, or someone's cache of it.
struct Cluster {
  std::map<int, NodePtr> nodes;  // By site.
  std::map<int, PodPtr> pods;    // By id.

  [[nodiscard]] PodPtr pod(int id) const;
  [[nodiscard]] bool usable(int site) const;
};

// A new version of a Slice or a ResourceClaim; nothing if it was deleted.
struct ObjectChange {
  CatalogKind kind = CatalogKind::kSlice;
  std::string key;
  std::optional<CatalogObject> object;
};

// A new version of an object that makes pods; nothing if it has ended.
struct OwnerChange {
  WorkloadRef ref;
  std::optional<WorkloadObject> object;
};

// A new version of a node or a pod; null if it was deleted.
struct Change {
  bool of_node = false;
  int id = 0;
  NodePtr node;
  PodPtr pod;

  // Only for listeners of subscribe_to_objects.
  std::optional<ObjectChange> other;
  std::optional<OwnerChange> owner;

  void apply_to(Cluster& cluster) const;
};

// The model API server, with the clock and the dice that every model shares.
class World {
 public:
  World(uint64_t seed, bool tracing);

  Dice dice;
  Timeline time;
  Scenario scenario;
  // How often each thing has happened, to show what the seeds cover.
  std::map<std::string_view, int64_t> tally;
  std::set<const Workload*> guests;              // Workloads that have ever been lent room.
  std::map<int, Time> bound_at;                  // By pod.
  std::set<const Workload*> were_booked;         // Workloads whose booking has been open.
  std::set<std::string> were_ready;              // The UIDs of Slices.
  std::set<const Workload*> timed_out;           // Workloads that were evicted as incomplete.
  std::map<const Workload*, int> displacements;  // How often each has evicted others.
  std::map<const Workload*, int> evictions;      // How many of its pods slicepack has evicted.
  std::map<const Workload*, int> notices;        // How many of its pods got an eviction notice.
  std::shared_ptr<const state::State> stored;    // The ConfigMap.
  int64_t writes = 0;                            // slicepack's writes, except to the ConfigMap.
  Time last_dry_run;
  Time last_timeout;                     // When a gang was last evicted as incomplete.
  std::map<std::string, Time> ended_at;  // When each owner last ended, by name.
  Time last_refusal;       // When kube-scheduler last refused a pod that may have had room.
  bool is_frozen = false;  // No more inputs come.
  bool is_calm = false;    // Frozen, and every trace of the faults has faded.

  [[nodiscard]] const Cluster& truth() const { return truth_; }
  [[nodiscard]] const std::map<std::string, DynamicSlice>& slices() const { return slices_; }
  [[nodiscard]] const std::map<int, ResourceClaim>& claims() const { return claims_; }  // By pod.
  [[nodiscard]] const std::map<std::string, WorkloadObject>& owners() const { return owners_; }
  [[nodiscard]] const Site& site(int index) const { return scenario.sites[index]; }
  // kNone for "".
  [[nodiscard]] int site_named(const std::string& name) const;
  [[nodiscard]] Time first_bound(const Workload& workload) const {
    return first_bound_.at(&workload);
  }
  // A workload keeps its age when its pods are replaced.
  [[nodiscard]] Time first_created(const Workload& workload) const {
    return first_created_.at(&workload);
  }
  void note_binding(const Workload& workload) { first_bound_.try_emplace(&workload, time.now()); }
  [[nodiscard]] bool was_interrupted(const Workload& workload) const {
    return interrupted_.contains(&workload);
  }
  // Whether the lost pod was bound or not.
  [[nodiscard]] bool has_lost_a_pod(const Workload& workload) const {
    return bereft_.contains(&workload);
  }
  // For what users and hardware do, which no longer happens once the world is frozen.
  void input_after(Duration delay, std::function<void()> step) {
    time.after(delay, [this, step = std::move(step)] {
      if (!is_frozen) step();
    });
  }
  Duration latency() { return 1ms + dice.up_to(scenario.faults.latency); }

  void subscribe(std::function<void(const Change&)> listener);

  void subscribe_to_objects(std::function<void(const Change&)> listener);
  void put_slice(const DynamicSlice& slice);
  void remove_slice(const std::string& name);
  // Owners are keyed by name. A call that changes nothing publishes nothing.
  void put_owner(WorkloadObject object);
  void remove_owner(const std::string& name);
  // Nothing happens if the pod has no claim.
  void edit_claim(int pod, const std::function<void(ResourceClaim&)>& edit);
  // Publishes the node again, after its site's labels or marks have changed.
  void refresh_node(int site);
  void put_node(int site, Health health);
  void remove_node(int site);
  // As the garbage collector does: deletes the site's pods a while later, if it has no node then.
  void collect_orphans(int site);
  int create_pod(SimPod pod);
  // Nothing happens if the pod is gone.
  void edit_pod(int id, const std::function<void(SimPod&)>& edit);
  // A bound pod terminates for its grace period first.
  void delete_pod(int id, std::optional<Duration> grace = std::nullopt);

 private:
  void publish(const Change& change);

  void publish(ObjectChange change);

  Cluster truth_;
  std::map<std::string, DynamicSlice> slices_;
  std::map<int, ResourceClaim> claims_;
  std::map<std::string, WorkloadObject> owners_;
  int last_version_ = 0;
  std::vector<std::function<void(const Change&)>> object_listeners_;
  int last_pod_ = 0;
  int salt_ = dice.below(1'000'000);
  std::set<const Workload*> interrupted_;  // Workloads of which a bound pod has ended.
  std::set<const Workload*> bereft_;
  std::map<const Workload*, Time> first_created_;
  std::map<const Workload*, Time> first_bound_;
  std::map<std::string, int> sites_by_name_;
  std::vector<std::function<void(const Change&)>> listeners_;
};

// Shows each change late. Nodes, pods, each kind of owner and other objects each stay in order, but
// not with each other.
class Watch {
 public:
  Watch(World& world, std::function<void(const Change&)> show);

  void catch_up() { show_until(Time::max()); }
  // For a fresh list.
  void skip() { streams_ = {}; }
  void stall_until(Time end) { stalled_until_ = end; }

 private:
  void show_until(Time end);

  std::function<void(const Change&)> show_;
  std::array<std::deque<std::pair<Time, Change>>, 3 + kWorkloadResources.size()> streams_;
  Time stalled_until_;
};

}  // namespace slicepack::chaos
