#include "cli/config_changes.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "cli/config_file.h"
#include "cli/file_writes.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

class ConfigChangesTest : public testing::Test {
 protected:
  static std::string with_limit(int chips) {
    return "nominate: true\nteams:\n  red: {namespaces: [red], limit: {tpu-v6e-slice: " +
           std::to_string(chips) + "}}\n";
  }

  // The changes that are reported while the file has that content for that long.
  std::vector<ConfigChanges::Change> keep(const ConfigChanges::Text& text, Clock::duration time,
                                          bool is_being_written = false) {
    std::vector<ConfigChanges::Change> found;
    for (const auto end = now_ + time; now_ <= end; now_ += 500ms) {
      if (auto change = changes_.look(text, is_being_written, now_)) found.push_back(*change);
    }
    return found;
  }

  ConfigChanges::Change settle(const ConfigChanges::Text& text) {
    const auto found = keep(text, 1min);
    EXPECT_EQ(found.size(), 1);
    return found.at(0);
  }

  Clock::time_point now_;
  ConfigChanges changes_{"c.yaml", with_limit(16), parse_config(with_limit(16), "").value()};
};

TEST_F(ConfigChangesTest, AChangeIsReportedOnceWhenItHasLasted) {
  EXPECT_THAT(keep(with_limit(16), 1min), IsEmpty());
  EXPECT_THAT(keep(with_limit(3), 500ms), IsEmpty());
  const auto found = keep(with_limit(32), 1s);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0]->config.teams.at(0).limit.at("tpu-v6e-slice"), 32);
  EXPECT_THAT(found[0]->awaiting_restart, IsEmpty());
  EXPECT_THAT(keep(with_limit(32), 1min), IsEmpty());
}

TEST_F(ConfigChangesTest, AHalfWrittenFileRemovesNoTeam) {
  EXPECT_THAT(keep("", 500ms), IsEmpty());
  EXPECT_THAT(keep("nominate: true\n", 4s), IsEmpty());
  EXPECT_THAT(keep("nominate: true\nteams:\n", 25s, /*is_being_written=*/true), IsEmpty());
  EXPECT_THAT(keep(with_limit(16), 1min), IsEmpty());
  EXPECT_THAT(settle("{}")->config.teams, IsEmpty());
}

TEST_F(ConfigChangesTest, AWriterThatNeverClosesTheFileIsNotWaitedForForEver) {
  EXPECT_EQ(keep(with_limit(32), 1min, /*is_being_written=*/true).size(), 1);
}

TEST_F(ConfigChangesTest, ABadEmptyOrMissingFileIsAnErrorUntilItIsMended) {
  EXPECT_THAT(settle(with_limit(32) + "gangz: {}").error(), StartsWith("c.yaml:4: gangz"));
  for (const char* blank : {"", "# teams\n---\n"}) {
    EXPECT_THAT(settle(blank).error(), StartsWith("c.yaml:1: the file is empty"));
  }
  EXPECT_EQ(settle(std::unexpected("c.yaml: gone")).error(), "c.yaml: gone");
  EXPECT_EQ(settle(with_limit(16)).value().config.teams.at(0).name, "red");
}

TEST_F(ConfigChangesTest, KeysThatNeedARestartAreNamedAndKeepTheirValues) {
  const auto reload = settle(R"(
schedulerName: other
nominate: false
directBinding: true
scarceResources: {}
scoring: {avoidanceWeight: 2, fitWeight: 2, fit: {resources: {}}}
gangs: {assembleTimeout: 5s, minRunTime: 7s}
capacity: {formSlices: true, taintStranded: true}
)")
                          .value();
  EXPECT_THAT(
      reload.awaiting_restart,
      ElementsAre("schedulerName", "nominate", "directBinding", "scarceResources",
                  "scoring.avoidanceWeight", "scoring.fitWeight", "scoring.fit.resources",
                  "gangs.assembleTimeout", "capacity.formSlices", "capacity.taintStranded"));
  EXPECT_EQ(reload.config.assemble_timeout, 60s);
  EXPECT_EQ(reload.config.min_run_time, 7s);
  EXPECT_THAT(settle("scarceResources: {nvidia.com/gpu: {}, google.com/tpu: {}}")->awaiting_restart,
              IsEmpty());
}

TEST(FileWrites, AreUnfinishedUntilTheWriterClosesTheFile) {
  const std::filesystem::path folder = testing::TempDir() + "writes-" + std::to_string(getpid());
  std::filesystem::create_directories(folder / "data");
  std::ofstream(folder / "data/file") << "old";
  std::filesystem::create_symlink("data/file", folder / "link");
  FileWrites writes(folder / "link");
  for (const bool anew : {false, true}) {
    if (anew) std::filesystem::remove(folder / "data/file");
    EXPECT_FALSE(writes.unfinished());
    std::ofstream file(folder / "data/file");
    file << "half" << std::flush;
    std::ofstream(folder / "data/other") << "whole";
    EXPECT_TRUE(writes.unfinished());
    file.close();
    EXPECT_FALSE(writes.unfinished());
  }
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace slicepack
