#include "cli/config_follower.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <memory>

#include "cli/config_changes.h"
#include "cli/config_file.h"
#include "cli/file_writes.h"
#include "kube/log.h"

namespace slicepack {
namespace {

// Polling by path finds new content however it got there, on any file system.
constexpr Duration kConfigLookPause = std::chrono::milliseconds(500);

// Opening a pipe would wait for its writer.
bool is_stream(const std::string& path) {
  std::error_code error;
  return path == "-" || std::filesystem::is_other(path, error);
}

void take_change(const ConfigChanges::Change& change, Inbox& inbox, Metrics& metrics) {
  if (!change) {
    log::error("the configuration file is bad, so the old settings stay in force",
               {{"error", change.error()}});
    return metrics.config_rejected();
  }
  inbox.post(
      [config = change->config](Engine& engine, Time now) { engine.configure(config, now); });
  log::info("configuration reloaded", {{"teams", change->config.teams.size()}});
  if (!change->awaiting_restart.empty()) {
    log::warning("these keys have changed, and take effect only after a restart",
                 {{"keys", fmt::to_string(fmt::join(change->awaiting_restart, ", "))}});
  }
  metrics.config_reloaded(change->config, change->awaiting_restart);
}

}  // namespace

std::jthread follow_config(const std::string& path, const std::string& text, const Config& config,
                           Inbox& inbox, Metrics& metrics) {
  if (path.empty() || is_stream(path)) return {};
  return std::jthread([path, changes = ConfigChanges(path, text, config),
                       writes = std::make_unique<FileWrites>(path), &inbox,
                       &metrics](const std::stop_token& stop) mutable {
    while (sleep_for(kConfigLookPause, stop)) {
      // Checked before and after the read, as the writer may begin or end during the read.
      const bool was_unfinished = writes->unfinished();
      ConfigChanges::Text latest = is_stream(path)
                                       ? std::unexpected(path + ": it is no longer a regular file")
                                       : read_config_text(path);
      const bool unfinished = writes->unfinished() || was_unfinished;
      if (const auto change = changes.look(std::move(latest), unfinished, Clock::now())) {
        take_change(*change, inbox, metrics);
      }
    }
  });
}

}  // namespace slicepack
