// The engine's CPU time and memory at two cluster sizes. docs/performance.md describes the cases.

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <stdexcept>

#include "bench/busy_fleet.h"

namespace slicepack::bench {
namespace {

using namespace std::chrono_literals;
using Nanoseconds = std::chrono::nanoseconds;
using Variant = BusyFleet::Variant;

constexpr std::array kSizes{6'500, 65'000};
constexpr int kWaiters = 500;

double median_microseconds(std::vector<Nanoseconds> times) {
  std::ranges::sort(times);
  return std::chrono::duration<double, std::micro>(times[times.size() / 2]).count();
}

// Each case leaves the fleet as full as it found it, and returns the engine's time.

Nanoseconds place_gang(BusyFleet& fleet) {
  const Nanoseconds time = fleet.stage.engine_time_of([&] {
    fleet.running.push_back(fleet.submit());
    fleet.expect_bound(16);
  });
  fleet.finish_one();
  return time;
}

// From the first pod to the nominations' being ready to write.
Nanoseconds plan_gang(BusyFleet& fleet) {
  Stage& stage = fleet.stage;
  BusyFleet::Uids uids;
  const Nanoseconds time = stage.engine_time_of([&] {
    uids = fleet.submit();
    // A filter call brings plans up to date, and leaves the effects for the stage.
    stage.timed([&] { stage.engine().filter(stage.pod(uids[0]), {}, stage.now()); });
  });
  if (!stage.engine().best_node(uids.back())) throw std::runtime_error("the gang has no plan");
  fleet.running.push_back(uids);
  fleet.expect_bound(16);
  fleet.finish_one();
  return time;
}

Nanoseconds update_member(BusyFleet& fleet) {
  Stage& stage = fleet.stage;
  Pod pod = stage.pod(fleet.any_running_pod());
  return stage.engine_time_of([&] {
    stage.timed([&] { stage.engine().put_pod(std::move(pod), stage.now()); });
    fleet.expect_bound(0);
  });
}

// The mean of the two events.
Nanoseconds add_and_delete_pod(BusyFleet& fleet) {
  Pod pod = cpu_pod("visitor");
  pod.scheduler_name = "default-scheduler";
  pod.node = fleet.any_node();
  return fleet.stage.engine_time_of([&] {
    const std::string uid = fleet.stage.create(std::move(pod));
    fleet.expect_bound(0);
    fleet.stage.remove(uid);
    fleet.expect_bound(0);
  }) / 2;
}

Nanoseconds filter_cpu_pod(BusyFleet& fleet) {
  Stage& stage = fleet.stage;
  Pod pod = cpu_pod("single");
  pod.ref.uid = fmt::format("single-{}", cpu_time().count());
  const auto offered = std::span(fleet.cpu_nodes()).first(500);
  const Nanoseconds time = stage.engine_time_of([&] {
    stage.timed([&] {
      if (stage.engine().filter(pod, offered, stage.now()).allowed.empty()) {
        throw std::runtime_error("no node was allowed");
      }
    });
  });
  stage.remove(pod.ref.uid);
  fleet.expect_bound(0);
  return time;
}

// With nobody else waiting, the gang is queued first, so that only the hand-over is timed.
Nanoseconds hand_over(BusyFleet& fleet) {
  fleet.fill(static_cast<int>(fleet.waiting.size()) + 1);
  fleet.wait(2s);
  return fleet.stage.engine_time_of([&] { fleet.finish_one(); });
}

Nanoseconds queue_gang(BusyFleet& fleet) {
  const Nanoseconds time = fleet.stage.engine_time_of([&] {
    fleet.waiting.push_back(fleet.submit());
    fleet.expect_bound(0);
  });
  fleet.finish_one();
  return time;
}

class Pair {
 public:
  Pair(Variant variant, std::array<int, 2> sizes) {
    for (const int size : sizes) fleets_.push_back(std::make_unique<BusyFleet>(size, variant));
  }

  void fill(std::array<int, 2> waiting) {
    for (size_t f = 0; f < fleets_.size(); ++f) {
      fleets_[f]->fill(waiting[f]);
      fleets_[f]->wait(10min);  // Past starvationTimeout, as in any long queue.
    }
  }

  // The sizes take turns, so that both meet the same load from the rest of the machine.
  std::array<double, 2> measure(std::string_view name, Nanoseconds (*run)(BusyFleet&)) {
    constexpr int kTurns = 5;
    constexpr int kRunsPerTurn = 15;
    std::array<std::vector<Nanoseconds>, 2> times;
    for (int i = 0; i < 2 * kTurns * kRunsPerTurn; ++i) {
      const int f = i / kRunsPerTurn % 2;
      times[f].push_back(run(*fleets_[f]));
    }
    const std::array medians{median_microseconds(times[0]), median_microseconds(times[1])};
    fmt::print("  {:<52}{:>10.1f}{:>10.1f}{:>8.2f}\n", name, medians[0], medians[1],
               medians[1] / medians[0]);
    return medians;
  }

 private:
  std::vector<std::unique_ptr<BusyFleet>> fleets_;
};

void measure_scaling(std::string_view title, Variant variant) {
  const bool sub_slices = variant == Variant::kSubSlices;
  Pair pair(variant, kSizes);
  fmt::print("  {:<52}{:>10}{:>10}{:>8}\n", fmt::format("CPU microseconds, {}", title), kSizes[0],
             kSizes[1], "ratio");
  pair.measure("plan a 16-pod gang", plan_gang);
  pair.measure("the same, through to 16 bindings", place_gang);
  if (!sub_slices) {
    pair.measure("pod event: a running member changes", update_member);
    pair.measure("pod event: another scheduler's pod comes or goes", add_and_delete_pod);
    pair.measure("filter a CPU pod, 500 nodes offered", filter_cpu_pod);
  }
  const auto alone = pair.measure("freed slice to next gang bound", hand_over);
  pair.fill({kWaiters, kWaiters});
  pair.measure("500 waiting: queue a gang", queue_gang);
  if (!sub_slices) pair.measure("500 waiting: a running member changes", update_member);
  pair.measure("500 waiting: another scheduler's pod comes or goes", add_and_delete_pod);
  const auto queued = pair.measure("500 waiting: freed slice to next gang bound", hand_over);
  fmt::print("  {:<52}{:>9.2f}x{:>9.2f}x\n\n", "the same, against none waiting",
             queued[0] / alone[0], queued[1] / alone[1]);
}

void measure_queues() {
  constexpr std::array kLengths{300, 3'000};
  fmt::print("  {:<52}{:>10}{:>10}{:>8}\n", "CPU microseconds for a handover, by waiters",
             kLengths[0], kLengths[1], "ratio");
  for (const auto& [name, variant] : {std::pair("all alike", Variant::kPlain),
                                      std::pair("each with its own requests", Variant::kUnlike),
                                      std::pair("each with its own rules", Variant::kRules)}) {
    Pair pair(variant, {kSizes[0], kSizes[0]});
    pair.fill(kLengths);
    pair.measure(name, hand_over);
  }
  fmt::print("\n");
}

// The pods come one by one, as from a watch.
void measure_large(std::string_view name, std::string_view topology, int gangs,
                   Variant variant = Variant::kPlain) {
  Stage stage{Config()};
  stage.engine().load_catalog(shared_storage());
  for (int pool = 0; pool < gangs + (gangs / 4); ++pool) {
    for (Node& node : tpu_pool(pool, topology)) stage.engine().put_node(std::move(node));
  }
  stage.engine().set_mode(Mode::kActive, stage.now());
  std::vector<Pod> pods = pods_of({.name = "large",
                                   .topology = topology,
                                   .pool_topology = topology,
                                   .gangs = gangs,
                                   .job_set = true,
                                   .with_rules = variant == Variant::kRules});
  std::vector<std::string> uids;
  const Nanoseconds placing = stage.engine_time_of([&] {
    for (Pod& pod : pods) {
      uids.push_back(stage.create(std::move(pod)));
      if (stage.settle().bound.size() != (uids.size() == pods.size() ? pods.size() : 0)) {
        throw std::runtime_error(fmt::format("{} was not bound whole", name));
      }
    }
  });
  const Nanoseconds deleting = stage.engine_time_of([&] {
    for (const std::string& uid : uids) {
      stage.remove(uid);
      stage.settle();
    }
  });
  const auto count = static_cast<double>(uids.size());
  fmt::print("  {:<52}{:>10.0f}{:>10.1f}{:>8.1f}\n", name, (placing + deleting) / 1.0ms,
             placing / 1.0us / count, deleting / 1.0us / count);
}

void measure_memory() {
  const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  constexpr int kPools = 400;
  constexpr int kHosts = kPools * 16;
  Engine engine{Config()};
  size_t before = heap();
  const auto report = [&](std::string_view what) {
    engine.settle(Time());
    const size_t after = heap();
    fmt::print("  {:<52}{:>10}\n", what, (after - std::exchange(before, after)) / kHosts);
  };
  auto add = [&, count = 0](Pod pod) mutable {
    pod.ref.uid = fmt::format("{:036}", ++count);
    engine.put_pod(std::move(pod), Time());
  };
  const auto each_pool = [](auto visit) {
    for (int pool = 0; pool < kPools; ++pool) visit(pool, tpu_pool(pool, "8x8"));
  };
  engine.set_mode(Mode::kActive, Time());
  fmt::print("\n  {:<52}{:>10}\n", "Heap", "bytes");
  each_pool([&](int, const std::vector<Node>& nodes) {
    for (const Node& node : nodes) engine.put_node(node);
  });
  report("a TPU node with 26 labels");
  each_pool([&](int, const std::vector<Node>& nodes) {
    for (const Node& node : nodes) add(daemon_pod("fluentbit", node.name));
  });
  report("another scheduler's pod");
  each_pool([&](int pool, const std::vector<Node>& nodes) {
    std::vector<Pod> pods = pods_of({fmt::format("job-{}", pool), "8x8", "8x8"});
    for (size_t i = 0; i < pods.size(); ++i) {
      pods[i].node = nodes[i].name;
      add(std::move(pods[i]));
    }
  });
  report("a running gang member");
}

int run(std::string_view only) {
  const std::vector<std::pair<std::string_view, std::function<void()>>> parts{
      {"slices", [] { measure_scaling("by nodes", Variant::kPlain); }},
      {"sub-slices", [] { measure_scaling("gangs on sub-slices", Variant::kSubSlices); }},
      {"rules", [] { measure_scaling("gangs with rules", Variant::kRules); }},
      {"queue", measure_queues},
      {"large",
       [] {
         fmt::print("  {:<52}{:>10}{:>10}{:>8}\n", "CPU ms in all, and microseconds a pod to",
                    "all", "place", "delete");
         measure_large("a gang of 64 hosts", "16x16", 1);
         measure_large("a gang of 2,304 hosts", "16x24x24", 1);
         measure_large("the same, with rules", "16x24x24", 1, Variant::kRules);
         measure_large("a set of 256 slices of 16 hosts", "8x8", 256);
         measure_large("the same, with rules", "8x8", 256, Variant::kRules);
       }},
      {"memory", measure_memory}};
  int ran = 0;
  for (const auto& [name, part] : parts) {
    if (!only.empty() && only != name) continue;
    part();
    ++ran;
  }
  if (ran == 0)
    fmt::print(stderr, "usage: engine_bench [slices|sub-slices|rules|queue|large|memory]\n");
  return ran == 0 ? 2 : 0;
}

}  // namespace
}  // namespace slicepack::bench

int main(int argc, char** argv) { return slicepack::bench::run(argc > 1 ? argv[1] : ""); }
