#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "engine/cache/budgets.h"
#include "engine/cache/catalog_updates.h"
#include "engine/cache/devices.h"
#include "engine/cache/layouts.h"
#include "engine/cache/pod_record.h"
#include "engine/cache/slice_objects.h"
#include "engine/cache/tombstones.h"
#include "engine/cache/workload_objects.h"
#include "engine/core/context.h"
#include "engine/core/table.h"
#include "model/unmodelled.h"
#include "placement/fleet.h"
#include "workload/classifier.h"

namespace slicepack::engine {

// How a new version of a pod differs from the one before.
struct PodUpdate {
  const PodRecord* record = nullptr;
  bool changed = false;  // The pod is ours, and its demand or its part in a gang has changed.
  bool moved = false;    // The pod is not on the node that we took it to be on.
  // The pod's terms or owner have changed, or the start time by which its team counts it.
  bool restated = false;
  bool ended_pending = false;
  bool newly_confirmed = false;
  bool ended_doubt = false;  // The watch has shown a pod that only calls had shown until now.
  bool was_leaving = false;
  std::string assigned_gang;  // A bound pod's annotation.
  std::string old_message;
  std::string old_nominated_node;
};

// What the cluster says: pods, nodes, disruption budgets and the catalog. As in kube-scheduler's
// cache, a pod that is being bound is assumed to be on its node.
class Cache {
 public:
  // The cache writes the fleet's nodes and catalog, and never its loads.
  Cache(Context& context, Fleet& fleet, std::shared_ptr<Classifier> classifier)
      : devices(fleet),
        slices(context, fleet),
        catalog(context, fleet, devices, slices),
        workloads(context),
        layouts(context, workloads),
        context_(context),
        fleet_(fleet),
        classifier_(std::move(classifier)) {}

  // Returns the host, or null if nothing that matters has changed.
  const Host* put_node(Node node) {
    devices.translate(node);
    return fleet_.put_node(std::move(node));
  }
  void remove_node(const std::string& name) { fleet_.remove_node(name); }

  PodUpdate put_pod(Pod pod, Source source);
  // Whether to put a pod that came in a call from kube-scheduler. Only the watch is trusted about
  // where a pod runs.
  [[nodiscard]] bool is_change(const Pod& pod) const;
  // Another scheduler's pod has no PodRecord::pending until a call names it.
  void note_call(const PodRecord& record);
  // No other module may still refer to the record. A tombstone keeps late calls from reviving the
  // pod.
  void erase_pod(const PodRecord& record, bool tombstone);
  // Whether the watch has failed to confirm the pod for too long. If not yet, sets an alarm for
  // then.
  bool has_expired(const PodRecord& record);
  // The pods that only a call has shown, and that the watch would have shown by now if they
  // existed.
  [[nodiscard]] Pods passed_over() const;

  // Makes a single pod with chips a gang of one, which waits and is counted like any other gang.
  PodUpdate make_gang_of_one(const PodRecord& record);
  // The teams have changed, and with them the resources that count as chips.
  void note_new_teams();

  void assume(const PodRecord& record, std::string node, std::string slice, Path path,
              std::string lenders);
  void end_assumption(const PodRecord& record);
  void set_evicting(const PodRecord& record, bool evicting);
  void set_stuck(const PodRecord& record, bool stuck);
  void set_vetting(const PodRecord& record, Vetting vetting);

  Budgets budgets;
  Devices devices;
  SliceObjects slices;
  CatalogUpdates catalog;
  WorkloadObjects workloads;
  Layouts layouts;

  [[nodiscard]] const Fleet& fleet() const { return fleet_; }
  // The resources that count as chips: TPUs, GPUs, and any that a team's settings name.
  [[nodiscard]] const std::vector<std::string>& chip_resources() const { return chip_resources_; }
  [[nodiscard]] const PodRecord* find(const std::string& uid) const;
  [[nodiscard]] const PodRecord* find(PodId id) const;
  // Our pods, and any that are pending.
  [[nodiscard]] const std::map<PodId, const PodRecord*>& tracked() const { return tracked_; }
  // Oldest first.
  [[nodiscard]] Pods pods_other_than(const std::unordered_set<std::string>& uids) const;
  [[nodiscard]] bool was_deleted(const std::string& uid) const { return tombstones_.contains(uid); }
  // The bound pods of the namespace that are terminating.
  [[nodiscard]] const std::set<const PodRecord*>& leaving(const std::string& ns) const;
  // How many of our pods are in kube-scheduler's queue.
  [[nodiscard]] size_t queued_pods() const { return queued_pods_; }
  // The lowest priority among our unfinished pods.
  [[nodiscard]] int32_t lowest_priority() const {
    return priorities_.empty() ? INT32_MAX : priorities_.begin()->first;
  }
  // The lowest priority among other schedulers' bound pods that are ordinary (see is_ordinary).
  [[nodiscard]] int32_t lowest_of_others() const;
  [[nodiscard]] bool others_use_tpus() const { return others_with_tpus_ > 0; }
  [[nodiscard]] const std::map<PodId, const PodRecord*>& stuck() const { return stuck_; }
  // These are for pending pods.
  [[nodiscard]] std::optional<Unmodelled> why_unmodelled(const PodRecord& record) const;
  [[nodiscard]] bool has_unknown_host_rule(const Footprint& pod) const;
  [[nodiscard]] bool may_bind_directly(const PodRecord& record) const;
  // Equal needs are one object. It is const because interning does not change what the cache says.
  [[nodiscard]] NeedPtr intern(Demand demand, const Selector::Term* bundle) const {
    return needs_.intern(std::move(demand), bundle);
  }

  void check_invariants() const;

 private:
  [[nodiscard]] bool is_passed_over(const Pod& pod) const;
  static std::vector<std::string> chip_resources_of(const Config& config);
  bool read_intent(PodRecord& record, const Pod& pod);
  bool read_footprint(PodRecord& record, const Pod& pod);
  void count(const PodRecord& record, int change);
  [[nodiscard]] std::optional<Membership> gang_of_one(const PodRecord& record,
                                                      const Pod& pod) const;
  [[nodiscard]] bool has_chips(const Pod& pod) const;

  Context& context_;
  Fleet& fleet_;
  std::vector<std::string> chip_resources_ = chip_resources_of(context_.config);
  std::shared_ptr<Classifier> classifier_;
  mutable NeedPool needs_;
  std::unordered_map<std::string, PodRecord> pods_;  // By UID.
  Table<PodId, const PodRecord*> by_id_;
  std::map<PodId, const PodRecord*> tracked_;
  std::map<PodId, const PodRecord*> stuck_;
  std::set<PodId> unconfirmed_;
  Time newest_shown_;  // The latest pod creation time that the watch has shown.
  Tombstones tombstones_;
  size_t queued_pods_ = 0;
  std::map<int32_t, int> priorities_;
  std::map<int32_t, int> others_priorities_;
  int others_with_tpus_ = 0;
  std::map<std::string, std::set<const PodRecord*>> leaving_;
};

// Bound, and terminating.
bool is_leaving(const Pod& pod);

}  // namespace slicepack::engine
