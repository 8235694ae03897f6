#pragma once

#include <expected>
#include <string>
#include <vector>

#include "simulate/scenario.h"

namespace slicepack {

struct ManifestFiles {
  // Files, "-" for standard input, or folders. A folder's .yaml, .yml and .json files are read in
  // order of name.
  std::vector<std::string> paths;
  bool recursive = false;
  std::string ns = "default";
};

std::expected<simulate::Scenario, std::string> load_scenario(const ManifestFiles& files);

}  // namespace slicepack
