#include <gtest/gtest.h>

#include <filesystem>

#include "cli/read_file.h"
#include "targets.h"

namespace slicepack::fuzz {
namespace {

TEST(FuzzCorpus, KeepsEveryPromise) {
  for (const Target& target : targets()) {
    int inputs = 0;
    const auto folder = std::filesystem::path("tests/fuzz/corpus") / target.name;
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      const std::string input = read_bounded_file(file.path(), 1 << 20).value();
      EXPECT_NO_THROW(target.run(input)) << file.path();
      ++inputs;
    }
    EXPECT_GT(inputs, 0) << target.name;
  }
}

}  // namespace
}  // namespace slicepack::fuzz
