#include <gmock/gmock.h>

#include "support/rig.h"
#include "workload/kinds/labels.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;

// A PyTorchJob that needs two of its three workers, each of which takes a node.
class ElasticJob : public testing::Test, public Rig {
 protected:
  ElasticJob() : Rig({.watches_owners = true}) {
    for (const char* name : {"a", "b", "c"}) add(NodeBuilder(name).has(kGpu, "8"));
    WorkloadObject job = workload_object(WorkloadKind::kPyTorchJob, "torch",
                                         {{.name = "Worker", .pods = 3, .requests_gpus = true}});
    job.spare_workers = 1;
    put(job);
  }

  void add_worker(const std::string& prefix, int index) {
    Pod pod = PodBuilder(prefix + "-" + std::to_string(index))
                  .owner("PyTorchJob", "torch")
                  .label(keys::kubeflow::kName, "torch")
                  .label(keys::kubeflow::kType, "worker")
                  .wants(kGpu, "8");
    pod.controller->api_version = "kubeflow.org/v1";
    add(pod);
    schedule();
  }
};

TEST_F(ElasticJob, ASpareWorkerThatRunsOnDoesNotCostTheOthersTheirRoom) {
  for (int index = 0; index < 2; ++index) add_worker("needed", index);
  add_worker("spare", 2);
  ASSERT_EQ(bound("spare"), 1);
  add(PodBuilder("waiter").wants(kGpu, "8"));
  schedule();

  remove_all("needed");
  advance(10s);
  schedule();
  EXPECT_EQ(bound("waiter"), 0);
  for (int index = 0; index < 2; ++index) add_worker("again", index);
  EXPECT_EQ(bound("again"), 2);
}

// Its victim would evict the job, and the spare worker would go with that.
TEST_F(ElasticJob, ASpareWorkerBorrowsWhileItsJobDoes) {
  configure(
      {.teams = {{.name = "ours", .namespaces = {"default"}, .guaranteed = {{"nvidia.com/gpu", 8}}},
                 {.name = "theirs", .namespaces = {"other"}}},
       .watches_owners = true});
  add(PodBuilder("borrower").in("other").wants(kGpu, "8"));
  schedule();
  for (int index = 0; index < 2; ++index) add_worker("needed", index);
  add_worker("spare", 2);
  EXPECT_EQ(bound("needed"), 2);
  EXPECT_EQ(bound("other/"), 1);
  EXPECT_EQ(terminating("other/"), 0);
}

TEST_F(ElasticJob, ASpareWorkerDoesNotEvictTheOthersForMaxRuntime) {
  configure(
      {.teams = {{.name = "all", .namespaces = {"*"}, .max_runtime = 1h}}, .watches_owners = true});
  remove_node("c");
  for (int index = 0; index < 2; ++index) add_worker("needed", index);
  add_worker("spare", 2);
  advance(2h);
  schedule();
  EXPECT_EQ(bound("needed"), 2);
  EXPECT_EQ(evictions, 0);
}

TEST_F(ElasticJob, RunsOnWhileASpareWorkerMakesUpForALostOne) {
  for (int index = 0; index < 2; ++index) add_worker("needed", index);
  add_worker("spare", 2);
  const auto lose = [this](const std::string& uid) {
    Node node = nodes.at(pods.at(uid).node);
    node.ready = false;
    add(node);
  };
  add(NodeBuilder("d").has(kGpu, "8"));
  lose("needed-1");
  advance(1h);
  EXPECT_EQ(terminating("needed"), 0);
  lose("spare-2");
  advance(3min);
  EXPECT_EQ(terminating("needed"), 2);
}

}  // namespace
}  // namespace slicepack::test
