#include "kube/log.h"

#include <gmock/gmock.h>

namespace slicepack {
namespace {

TEST(Log, EscapesControlsAndCutsLongValues) {
  const std::string reverse{'\xe2', '\x80', '\xae'};
  testing::internal::CaptureStderr();
  log::error("failed", {{"gang", "\u009B" + reverse + "\n" + std::string(100'000, 'x')}});
  const std::string line = testing::internal::GetCapturedStderr();
  EXPECT_THAT(line, testing::HasSubstr(R"(gang="\u009b\u202e\nxxx)"));
  EXPECT_THAT(line, testing::EndsWith("xxx...\"\n"));
  EXPECT_LT(line.size(), 4300);
}

}  // namespace
}  // namespace slicepack
