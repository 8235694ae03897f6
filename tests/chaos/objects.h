#pragma once

#include <memory>

#include "chaos/scenario.h"
#include "model/catalog_objects.h"
#include "model/node.h"
#include "model/pod.h"

// One version of a node or a pod: the object that the engine gets, and what it stands for.
namespace slicepack::chaos {

enum class Health { kWell, kNotReady, kCordoned, kInMaintenance };

struct SimNode {
  Node object;
  Health health = Health::kWell;
};
using NodePtr = std::shared_ptr<const SimNode>;

struct SimPod {
  int id = 0;  // Its UID, as a number.
  const Workload* workload = nullptr;
  int slot = 0;
  int attempt = 0;
  int incarnation = 0;      // How often its JobSet has replaced its Job within that attempt.
  int pinned_pool = kNone;  // A JobSet's follower selects its leader's pool; a pin implies one.
  int site = kNone;
  int nominated = kNone;
  Pod object;
  const Timeline* clock = nullptr;

  [[nodiscard]] const std::string& name() const { return object.ref.name; }
  [[nodiscard]] int gang() const { return slot / workload->size; }
  [[nodiscard]] const Workload& part() const { return workload->part(gang()); }
  [[nodiscard]] bool active() const { return object.phase == PodPhase::kActive; }
  [[nodiscard]] bool live() const { return active() && !object.terminating; }
  // Whether the pod is so long past its grace period that nobody should count on its going.
  [[nodiscard]] bool stuck() const {
    return active() && object.grace_ends && clock->now() >= *object.grace_ends + 30s;
  }
  // True for one pod in each gang of a guarded workload. A Deployment's pods can be in any of its
  // gangs, so all of them are undeletable.
  [[nodiscard]] bool undeletable() const {
    return workload->guarded && (slot % workload->size == 0 || workload->kind == Kind::kDeployment);
  }
  // A real Job remembers a completed index for good. Here the succeeded pod is that record, and so
  // outlasts a deletion.
  [[nodiscard]] bool completes_an_index() const {
    return object.phase == PodPhase::kSucceeded &&
           (workload->kind == Kind::kJob || workload->kind == Kind::kJobSet);
  }
  [[nodiscard]] bool unbindable() const { return workload->unbindable && last(); }
  [[nodiscard]] bool last() const { return slot == workload->pods() - 1; }
};
using PodPtr = std::shared_ptr<const SimPod>;

CatalogSnapshot make_catalog(const Scenario& scenario);
inline constexpr std::string_view kNicClass = "netdev.google.com";
ResourceSlice make_nics(const Site& site);
NodePtr make_node(const Site& site, Health health);
// The workload's object as its user writes it, and a Job of a JobSet.
WorkloadObject make_owner(const Workload& workload);
std::string part_name(const Workload& workload, int gang);
WorkloadObject make_child_job(const Workload& workload, int gang, int attempt, int incarnation);
// Fills in `pod.object` from the other fields, as the workload's controller would write it.
void write_manifest(SimPod& pod, Time now);

inline int id_of(const std::string& uid) { return std::stoi(uid); }

// A booking with only the shape that the workload names, if any.
Booking booking_for(const Workload& workload);
std::string namespace_of(const Workload& workload);

}  // namespace slicepack::chaos
