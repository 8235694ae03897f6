#pragma once

// The fixture for faults that the seeded simulation has found, each in its smallest form.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {

using namespace std::chrono_literals;

class Regression : public testing::Test, public Rig {
 protected:
  // A member of a gang without ranks, on a two-host slice.
  static PodBuilder member(const std::string& name, const std::string& gang) {
    return PodBuilder(name).tpu("2x4").gang(gang, 2);
  }
  static PodBuilder eager(const std::string& name) {
    return member(name, "g").annotate("slicepack.io/start", "as-created");
  }
  // A gang runs whole beside a free slice, and a third pod comes in calls alone.
  CallId call_ahead_of_the_watch() {
    add(tpu_pool("a", "2x4"));
    add(tpu_pool("b", "2x4"));
    add(eager("g-0"));
    add(eager("g-1"));
    schedule();

    pods["g-2"] = eager("g-2");
    return bind("g-2", filter("g-2").at(0));
  }
  static PodBuilder on_cpus(const std::string& name, int size, int cpus) {
    return PodBuilder(name)
        .gang(name.substr(0, name.find('-')), size)
        .wants(kCpu, std::to_string(cpus));
  }
  static PodBuilder in_set(PodBuilder pod) {
    return pod.annotate("slicepack.io/gang-set", "s").annotate("slicepack.io/gang-set-size", "2");
  }
  // Two pools of four sub-slices each. In every sub-slice, a pod of priority 0 terminates.
  void add_draining_pools() {
    for (const std::string pool : {"a", "b"}) {
      for (int host = 0; host < 8; ++host) {
        const std::string name = fmt::format("{}-{}", pool, host);
        add(NodeBuilder(name)
                .tpu(pool, "2x4x4")
                .label(keys::kTpuAccelerator, "tpu7x")
                .label("cloud.google.com/gke-tpu-partition-2x2x2-id",
                       fmt::format("{}{}", pool, host / 2))
                .label("cloud.google.com/gke-tpu-partition-2x2x2-state", "HEALTHY"));
        Pod leaving = PodBuilder("old-" + name).wants(kTpu, "4").on(name);
        leaving.terminating = true;
        if (host % 2 == 0) add(leaving);
      }
    }
  }
  static PodBuilder on_tpus(const std::string& gang, int rank, int size) {
    return PodBuilder(fmt::format("{}-{}", gang, rank))
        .gang(gang, size)
        .wants(kTpu, "4")
        .tolerates(kTpu);
  }
  // "small" is drawn to the pool of which most is held. "small" outranks "large", which holds a
  // whole pool and so must move to the other. If "small" followed, settle would never end.
  void expect_no_chase(bool preempts) {
    add_draining_pools();
    for (int rank = 0; rank < 8; ++rank) {
      add(on_tpus("large", rank, 8).selects(keys::kTpuTopology, "2x4x4").priority(10));
    }
    for (int rank = 0; rank < 2; ++rank) {
      // A hold is worth choosing again at every event if the gang has a fallback.
      Pod pod = on_tpus("small", rank, 2)
                    .annotate(keys::kSliceTopology, "2x2x2")
                    .annotate("slicepack.io/label-selector", "{disk: '!hdd'}")
                    .annotate("slicepack.io/fallback-selectors", "[{disk: hdd}]")
                    .priority(20);
      pod.may_preempt = preempts;
      add(pod);
    }
    advance(10min);
    EXPECT_EQ(engine->kept_room().size(), 2);
    drain();
    schedule();
    EXPECT_EQ(bound("small") + bound("large"), 10);
  }
  static auto event_saying(const std::string& words) {
    return testing::Field(&Announce::message, testing::HasSubstr(words));
  }
};

}  // namespace slicepack::test
