#pragma once

#include <set>
#include <utility>
#include <vector>

#include "engine/capacity/formation.h"
#include "engine/capacity/modules.h"
#include "engine/capacity/node_marks.h"

namespace slicepack::engine {

// What we ask of GKE and of the autoscaler. Like a Kubernetes controller, each part compares what
// the ledger and the queue call for with what the cluster shows, and writes the difference. So a
// new leader needs no record of what the last one did, other than its failures.
class Capacity {
  const CapacityModules modules_;

 public:
  explicit Capacity(CapacityModules modules) : modules_(modules) {}
  Capacity(const Capacity&) = delete;
  Capacity& operator=(const Capacity&) = delete;

  Formation formation{modules_};
  NodeMarks marks{modules_};

  // An input of review() may have changed.
  void touch() { stale_ = modules_.context.config.form_slices || marks.has_work(); }
  [[nodiscard]] bool needs_review() const { return stale_; }
  // Call this only after the scheduling pass, so that room that a waiter has just taken over is not
  // given up.
  void review() {
    stale_ = false;
    std::erase_if(with_room_,
                  [this](GroupId id) { return modules_.ledger.reservations.of(id).empty(); });
    std::vector<const GangGroup*> groups;
    groups.reserve(with_room_.size());
    for (const GroupId id : with_room_) groups.push_back(modules_.gangs.find(id));
    formation.review(groups);
    marks.review(groups);
  }

  void on(const SlotsReserved& event) {
    const Config& config = modules_.context.config;
    if (config.form_slices || config.taint_stranded) with_room_.insert(event.group);
    touch();
  }
  void on(const SlicesChanged& /*event*/) { touch(); }
  void on(const GroupRecounted& /*event*/) { touch(); }
  void on(const RoomFreed& /*event*/) { touch(); }

 private:
  bool stale_ = false;
  std::set<GroupId> with_room_;  // The groups that may have a reservation.
};

}  // namespace slicepack::engine
