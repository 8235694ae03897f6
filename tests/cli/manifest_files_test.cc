#include "cli/manifest_files.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "cli/read_file.h"

namespace slicepack {
namespace {

namespace fs = std::filesystem;

TEST(ManifestFiles, ReadsFoldersAsKubectlDoes) {
  std::string folder = fs::temp_directory_path() / "slicepack-manifests-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const auto names = [&](bool recursive) {
    const auto scenario = load_scenario({.paths = {folder}, .recursive = recursive, .ns = "team"});
    if (!scenario) return scenario.error();
    std::string text;
    for (const auto& pods : scenario->arrivals)
      text += pods[0].ref.ns + "/" + pods[0].ref.name + " ";
    return text;
  };
  EXPECT_EQ(names(false), folder + ": the folder has no .yaml, .yml or .json file");

  fs::create_directory(folder + "/d.yaml");
  for (const fs::path file :
       {"c.json", "a.yaml", "b.yml", "notes.txt", "._a.yaml", "d.yaml/e.yaml"}) {
    std::ofstream(folder / file) << "{kind: Pod, metadata: {name: " << file.stem() << "}}";
  }
  EXPECT_EQ(names(false), "team/a team/b team/c ");
  EXPECT_EQ(names(true), "team/a team/b team/c team/e ");
  fs::remove_all(folder);
  EXPECT_EQ(names(false), folder + ": No such file or directory");
}

TEST(ManifestFiles, ReadsUpToTheLimitAndNoFurther) {
  std::string folder = fs::temp_directory_path() / "slicepack-limit-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const std::string path = folder + "/file";
  std::ofstream(path) << "12345";
  EXPECT_EQ(read_bounded_file(path, 5), "12345");
  EXPECT_EQ(read_bounded_file(path, 4).error_or(""), path + ": the file is over 4 bytes long");
  EXPECT_EQ(read_bounded_file("/dev/zero", 3 << 20).error_or(""),
            "/dev/zero: the file is over 3Mi bytes long");
  fs::remove_all(folder);
}

}  // namespace
}  // namespace slicepack
