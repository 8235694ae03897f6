#pragma once

#include <deque>
#include <random>
#include <string>
#include <vector>

#include "bench/objects.h"
#include "bench/stage.h"

namespace slicepack::bench {

// A cluster that is nearly full: one node in 13 is a CPU node, and the rest are 16-host slices, of
// which 95% run a gang. Every node runs a DaemonSet's pod.
class BusyFleet {
 public:
  using Uids = std::vector<std::string>;

  enum class Variant {
    kPlain,
    kSubSlices,  // The 16-host slices are quarters of 64-host pools.
    kRules,      // Every gang is a Workload::with_rules.
    kUnlike,     // No two gangs request the same amount of memory.
  };

  BusyFleet(int nodes, Variant variant);

  // Creates the pods of a gang of 16.
  Uids submit(int32_t priority = 0);
  // Settles, and throws unless exactly this many pods get bound.
  void expect_bound(size_t pods);
  void remove(const Uids& uids);

  // Takes the free slices, and queues this many gangs behind them.
  void fill(int waiting);
  // Deletes a running gang, picked at random, and binds the first waiter if there is one.
  void finish_one();
  // Lets time pass, so that timers ring.
  void wait(Duration duration);

  const std::string& any_running_pod();
  const std::string& any_node() { return nodes_[dice_() % nodes_.size()]; }
  [[nodiscard]] const std::vector<std::string>& cpu_nodes() const { return cpu_nodes_; }

  Stage stage{Config()};
  std::vector<Uids> running;
  std::deque<Uids> waiting;

 private:
  void start_gangs(size_t total);

  std::string_view pool_topology_;
  Variant variant_;
  std::vector<std::string> nodes_;
  std::vector<std::string> cpu_nodes_;
  size_t slices_ = 0;
  int jobs_ = 0;
  std::mt19937_64 dice_;
};

}  // namespace slicepack::bench
