#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "simulate/driver.h"
#include "simulate/manifests.h"

namespace slicepack::simulate {

inline std::string example(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream("manifests/examples/" + name + ".yaml").rdbuf();
  EXPECT_FALSE(text.str().empty()) << name;
  return text.str();
}

// Reads the texts as the files f1, f2, ...
inline std::expected<Scenario, std::string> scenario_of(const std::vector<std::string>& texts) {
  Manifests manifests;
  int number = 0;
  for (const std::string& text : texts) {
    const auto done = manifests.read(text, fmt::format("f{}", ++number));
    if (!done) return std::unexpected(done.error());
  }
  return std::move(manifests).finish();
}

// `text` with every `from` replaced, of which there must be one.
inline std::string edit(std::string text, std::string_view from, std::string_view to) {
  EXPECT_THAT(text, ::testing::HasSubstr(std::string(from)));
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace slicepack::simulate
