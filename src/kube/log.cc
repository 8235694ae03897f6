#include "kube/log.h"

// spdlog may bundle its own version of fmt, so this file must not include ours.
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <utility>

#include "kube/decoding/json.h"
#include "model/text.h"

namespace slicepack::log {
namespace {

// Container runtimes split a line at 16 KiB, and its halves are no longer JSON.
constexpr size_t kLongestLogValue = 4096;

std::string log_text(std::string_view text) {
  return escape_controls_in_json(json_string(shorten(text, kLongestLogValue)));
}

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels.at(std::to_underlying(level));
}

struct Output {
  Output() { set(Level::kWarning, Format::kText); }

  void set(Level level, Format chosen) {
    format = chosen;
    logger.set_level(to_spdlog(level));
    // Cloud Logging reads "time", "severity" and "message".
    logger.set_pattern(format == Format::kJson
                           ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","severity":"%l",%v})"
                           : "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v",
                       spdlog::pattern_time_type::utc);
  }

  spdlog::logger logger{"slicepack", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  Format format = Format::kText;
};

Output& output() {
  static Output instance;
  return instance;
}

}  // namespace

void configure(Level level, Format format) { output().set(level, format); }

bool enabled(Level level) { return output().logger.should_log(to_spdlog(level)); }

void write(Level level, std::string_view message, Fields fields) {
  if (!enabled(level)) return;
  const bool json = output().format == Format::kJson;
  std::string line = json ? "\"message\":" + json_string(message) : std::string(message);
  for (const Field& field : fields) {
    line.append(json ? ",\"" : " ").append(field.key).append(json ? "\":" : "=");
    line += field.is_text ? log_text(field.value) : field.value;
  }
  output().logger.log(to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace slicepack::log
