#pragma once

#include <bitset>
#include <map>
#include <set>
#include <string>
#include <unordered_set>

#include "engine/cache/pod_record.h"
#include "engine/core/context.h"
#include "engine/core/table.h"
#include "model/workload_object.h"

namespace slicepack::engine {

// The objects that make pods, each with those of our pods that name it. An object that has ended is
// not kept. Every change is published as WorkloadChanged.
class WorkloadObjects {
 public:
  explicit WorkloadObjects(Context& context) : context_(context) {}

  void put(WorkloadObject object);
  void remove(const WorkloadRef& ref);
  // The keys are "NAMESPACE/NAME".
  void retain(WorkloadKind kind, const std::unordered_set<std::string>& keys);
  void set_watched(WorkloadKind kind, bool watched);

  // Indexes one of our pods under its owner and its controller.
  void file(const PodRecord& record);
  void forget(const PodRecord& record);

  // A missing object proves something only if its kind is watched.
  [[nodiscard]] bool is_watched(WorkloadKind kind) const {
    return watched_[std::to_underlying(kind)];
  }
  // Returns the object even if the watch on its kind is not up to date.
  [[nodiscard]] const WorkloadObject* last_seen(const WorkloadRef& ref) const;
  // These are null unless the kind is watched, and the object is there with that UID.
  [[nodiscard]] const WorkloadObject* find(const WorkloadRef& ref) const;
  // The object that decides whether the pod is replaced.
  [[nodiscard]] const WorkloadObject* owner_of(const PodRecord& record) const;
  [[nodiscard]] const WorkloadObject* controller_of(const PodRecord& record) const;

  // The pods that name an object of that name, whether it exists or not. Oldest first.
  [[nodiscard]] Pods pods_naming(const WorkloadRef& ref) const;
  // The pods that belong to this very object, not to another of the same name.
  [[nodiscard]] Pods pods_of(const WorkloadObject& object) const;
  [[nodiscard]] std::vector<const WorkloadObject*> controlled_by(const WorkloadRef& ref) const;
  // The objects that have this installation's keys::kSuspendedBy mark, without their UIDs.
  [[nodiscard]] const std::set<WorkloadRef>& marked() const { return marked_; }

  [[nodiscard]] size_t filed_pods() const { return pods_.size(); }

 private:
  struct Entry {
    std::unique_ptr<WorkloadObject> object;
    std::map<PodId, const PodRecord*> pods;
    std::set<WorkloadRef> controlled;  // Without their UIDs.
  };
  using Entries = std::map<WorkloadRef, Entry>;  // Without UIDs.

  struct Link {
    Entries::value_type* entry = nullptr;
    state::Key uid = 0;  // A digest of the object's UID; 0 if the pod does not show the UID.

    bool operator==(const Link&) const = default;
  };
  struct Links {
    Link owner;
    Link controller;
  };

  Link link_to(const std::optional<WorkloadOwner>& owner);
  void unlink(PodId pod, const Links& old, const Links& kept);
  [[nodiscard]] const WorkloadObject* follow(Link link) const;
  void drop_object(Entries::value_type& entry);
  void erase_if_unused(const WorkloadRef& name);

  Context& context_;
  Entries entries_;
  Table<PodId, Links> pods_;
  std::set<WorkloadRef> marked_;
  std::bitset<kWorkloadResources.size()> watched_;
};

}  // namespace slicepack::engine
