#pragma once

#include <deque>

#include "chaos/controllers.h"
#include "chaos/replica.h"
#include "chaos/scheduler.h"

namespace slicepack::chaos {

// Everything that runs in one simulated cluster.
struct Stage {
  Stage(uint64_t seed, bool tracing, const Tampering& tampering);

  [[nodiscard]] Replica& leader() { return replicas[leading]; }
  // The leader loses the Lease, or is gone. After `gap` the next replica, which may be the old
  // leader, takes over with its kube-scheduler.
  void hand_over(Duration gap);

  World world;
  Controllers controllers;
  Scheduler scheduler;
  std::deque<Replica> replicas;
  size_t leading = 0;
  int changes_of_mode = 0;  // Lets a later change of mode cancel an earlier change's timer.
};

// Some pod fails, or is deleted.
void lose_pod(Stage& stage);

// Labels a node, or its whole pool, with a maintenance date. If the date comes, the pods there are
// ended.
void announce_maintenance(Stage& stage);

// A node that has pods stops being Ready.
void lose_host(Stage& stage);

// A workload comes, or ends, or loses a pod or a node.
void last_input(Stage& stage, Dice& dice);
// Makes one random thing go wrong with a node, a pod or a process. A fault that ends by itself does
// so within a minute.
void cause_mishap(Stage& stage);

}  // namespace slicepack::chaos
