#include <gmock/gmock.h>

#include "kube/decoding/workload_paths.h"
#include "kube/decoding/workload_state.h"

namespace slicepack {
namespace {

TEST(WorkloadState, AGangIsShortOnlyIfTheSpecSaysSo) {
  const auto is_short = [](const char* api_version, const char* kind, const std::string& spec) {
    JsonParser parser;
    return leaves_a_gang_short(parser.parse(R"({"spec":{)" + spec + "}}").value(),
                               {.api_version = api_version, .kind = kind, .worker_group = "g"}, 4);
  };
  EXPECT_FALSE(is_short("batch/v1", "Job", R"("parallelism":4,"completions":8)"));
  EXPECT_FALSE(is_short("batch/v1", "Job", R"("parallelism":5,"completions":4)"));
  EXPECT_TRUE(is_short("batch/v1", "Job", R"("parallelism":3,"completions":4)"));
  EXPECT_TRUE(is_short("batch/v1", "Job", R"("parallelism":4,"completions":6)"));
  EXPECT_FALSE(is_short("apps/v1", "StatefulSet", R"("replicas":8)"));
  EXPECT_TRUE(is_short("apps/v1", "ReplicaSet", R"("replicas":1)"));
  const std::string group = R"("workerGroupSpecs":[{"groupName":"g","replicas":2,"numOfHosts":)";
  EXPECT_FALSE(is_short("ray.io/v1", "RayCluster", group + "4}]"));
  EXPECT_TRUE(is_short("ray.io/v1", "RayCluster", group + "2}]"));
  const std::string roles =
      R"("tfReplicaSpecs":{"Chief":{},"Worker":{"template":{"spec":{"containers":[{"resources":)"
      R"({"limits":{"google.com/tpu":4}}}]}},"replicas":)";
  EXPECT_FALSE(is_short("kubeflow.org/v1", "TFJob", roles + "4}}"));
  EXPECT_TRUE(is_short("kubeflow.org/v1", "TFJob", roles + "3}}"));
}

TEST(WorkloadState, OnlyARunningDeadlineIsWarnedOf) {
  const auto warning = [](const std::string& spec) {
    JsonParser parser;
    return deadline_warning(
        parser
            .parse(R"({"kind":"Job","status":{"startTime":"2026-01-02T00:00:00Z"},"spec":)" + spec +
                   "}")
            .value());
  };
  EXPECT_THAT(warning(R"({"activeDeadlineSeconds":90})"),
              testing::HasSubstr("fails at 2026-01-02T00:01:30Z"));
  EXPECT_EQ(warning(R"({"activeDeadlineSeconds":90,"suspend":true})"), "");
  EXPECT_EQ(warning("{}"), "");
}

TEST(WorkloadState, KindsGoByKubectlsWords) {
  EXPECT_EQ(kind_called("jobs.batch"), "Job");
  EXPECT_EQ(kind_called("JobSet"), "JobSet");
  EXPECT_EQ(kind_called("lws"), "LeaderWorkerSet");
  EXPECT_EQ(kind_called("jobs.batch.volcano.sh"), std::nullopt);
  EXPECT_EQ(kind_called(""), std::nullopt);
}

}  // namespace
}  // namespace slicepack
