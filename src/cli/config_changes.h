#pragma once

#include <chrono>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/waiting.h"
#include "model/config.h"

namespace slicepack {

// Decides, from repeated reads of the configuration file, when a change is complete and what the
// change means. A truncated file is often valid, so a change counts only once it has lasted.
class ConfigChanges {
 public:
  static constexpr std::chrono::seconds kSettlingTime{1};
  // For a file that lacks a team or booking now in force, as a half-written file would.
  static constexpr std::chrono::seconds kRemovalTime{5};
  // For a file that its writer has not closed. Some writers never close it.
  static constexpr std::chrono::seconds kWriterTime{30};

  // The file's content, or why it cannot be read.
  using Text = std::expected<std::string, std::string>;

  struct Reload {
    Config config;  // As at start-up, but for the settings that change without a restart.
    std::vector<std::string_view> awaiting_restart;  // The other keys that differ in the file.
  };
  // The error is "PATH:LINE: CAUSE", or "PATH: CAUSE".
  using Change = std::expected<Reload, std::string>;

  // `config` is in force, and was read from `text`.
  ConfigChanges(std::string path, std::string text, Config config);

  // Returns each change once.
  std::optional<Change> look(Text text, bool is_being_written, Clock::time_point now);

 private:
  [[nodiscard]] Change judge(const Text& text) const;

  const std::string path_;
  Config config_;
  Text settled_;
  Text latest_;
  Clock::time_point latest_since_;
};

}  // namespace slicepack
