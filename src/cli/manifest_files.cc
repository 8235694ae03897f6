#include "cli/manifest_files.h"

#include <algorithm>
#include <filesystem>

#include "cli/read_file.h"
#include "simulate/manifests.h"

namespace slicepack {
namespace {

namespace fs = std::filesystem;

std::expected<std::vector<std::string>, std::string> files_at(const std::string& path,
                                                              bool recursive) {
  std::error_code error;
  if (path == "-" || !fs::is_directory(path, error)) return std::vector{path};
  std::vector<std::string> files;
  for (fs::recursive_directory_iterator at(path, error), end; at != end; at.increment(error)) {
    if (!recursive) at.disable_recursion_pending();
    const fs::path extension = at->path().extension();
    // The resource forks that macOS leaves in archives have the same extensions.
    if ((extension == ".yaml" || extension == ".yml" || extension == ".json") &&
        !at->is_directory(error) && !at->path().filename().string().starts_with("._")) {
      files.push_back(at->path().string());
    }
  }
  if (error) return std::unexpected(path + ": " + error.message());
  if (files.empty()) return std::unexpected(path + ": the folder has no .yaml, .yml or .json file");
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::expected<simulate::Scenario, std::string> load_scenario(const ManifestFiles& files) {
  simulate::Manifests manifests(files.ns);
  for (const std::string& path : files.paths) {
    const auto found = files_at(path, files.recursive);
    if (!found) return std::unexpected(found.error());
    for (const std::string& file : *found) {
      const auto done =
          read_bounded_file(file, simulate::kMaxManifestBytes).and_then([&](const auto& text) {
            return manifests.read(text, file == "-" ? "standard input" : file);
          });
      if (!done) return std::unexpected(done.error());
    }
  }
  return std::move(manifests).finish();
}

}  // namespace slicepack
