#include <gmock/gmock.h>

#include "kube/decoding/workload_paths.h"
#include "kube/decoding/workload_state.h"

namespace slicepack {
namespace {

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
