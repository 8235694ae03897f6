#include <gmock/gmock.h>

#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {
namespace {

using testing::ElementsAre;

class Operators : public testing::Test, public Rig {
 protected:
  Operators() { add(tpu_pool("a", "4x4")); }

  static PodBuilder mpi(const std::string& role, std::optional<int> index) {
    PodBuilder pod("m-" + role + std::to_string(index.value_or(0)));
    pod.tpu("4x4")
        .label("training.kubeflow.org/operator-name", "mpi-operator")
        .label("training.kubeflow.org/job-name", "m")
        .label("training.kubeflow.org/job-role", role);
    if (index) pod.label("training.kubeflow.org/replica-index", std::to_string(*index));
    return role == "launcher" ? pod.owner("Job", "m-launcher") : pod.owner("MPIJob", "m");
  }

  void add_replica(const std::string& group, int index, const Labels& environment,
                   const std::string& set_size = "") {
    const std::string replica = group + std::to_string(index);
    for (int host = 0; host < 4; ++host) {
      PodBuilder builder("r-" + replica + "-" + std::to_string(host));
      builder.tpu("4x4")
          .label("ray.io/cluster", "r")
          .label("ray.io/group", group)
          .label("ray.io/worker-group-replica-name", replica)
          .label("ray.io/worker-group-replica-index", std::to_string(index))
          .label("ray.io/replica-host-index", std::to_string(host));
      if (!set_size.empty()) builder.annotate("slicepack.io/gang-set-size", set_size);
      Pod pod = builder;
      pod.environment = environment;
      add(pod);
    }
    schedule();
  }
};

TEST_F(Operators, MpiWorkersStartBeforeALauncherThatWaitsForThem) {
  // Older releases count the workers from 0, and give the launcher no index.
  for (const int first : {1, 0}) {
    add(mpi("worker", first));
    add(mpi("worker", first + 1));
    schedule();
    EXPECT_EQ(bound("m"), 0);
    add(mpi("worker", first + 2));
    schedule();
    EXPECT_EQ(bound("m"), 3);
    add(mpi("launcher", first == 1 ? std::optional(0) : std::nullopt));
    schedule();
    EXPECT_EQ(bound("m"), 4);
    EXPECT_THAT(slices("m"), ElementsAre("a"));
    remove_all("m");
  }
}

TEST_F(Operators, AnMpiJobThatHasItsLauncherStartsTogether) {
  add(mpi("launcher", 0));
  for (const int index : {1, 2}) add(mpi("worker", index));
  schedule();
  EXPECT_EQ(bound("m"), 0);
}

TEST_F(Operators, RayReplicasOfOneMultisliceJobStartTogether) {
  for (int i = 0; i < 4; ++i) add_replica("g", i, {{keys::kNumSlices, "2"}});
  EXPECT_EQ(bound("r"), 0);
  add(tpu_pool("b", "4x4"));
  add(tpu_pool("c", "4x4"));
  schedule();
  EXPECT_EQ(bound("r-g0") + bound("r-g1"), 8);
  EXPECT_EQ(bound("r"), 8);
}

TEST_F(Operators, RayGroupsWithOneCoordinatorAreOneJob) {
  const Labels environment{{keys::kNumSlices, "2"}, {keys::kCoordinator, "g-0-0.r-headless"}};
  add_replica("g", 0, environment);
  add_replica("h", 0, environment);
  EXPECT_EQ(bound("r"), 0);
  add(tpu_pool("b", "4x4"));
  schedule();
  EXPECT_EQ(bound("r"), 8);
}

TEST_F(Operators, RayReplicasStandAloneWithoutAKnownNumberOfSlices) {
  for (const auto* value : {"1", "0", "$(SLICES)"}) {
    add_replica("g", 0, {{keys::kNumSlices, value}});
    EXPECT_EQ(bound("r"), 4) << value;
    remove_all("r");
  }
  add_replica("g", 0, {{keys::kNumSlices, "2"}}, /*set_size=*/"1");
  EXPECT_EQ(bound("r"), 4);
}

}  // namespace
}  // namespace slicepack::test
