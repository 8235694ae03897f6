#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

// Structured logs, one line each, on standard error. Thread-safe.
namespace slicepack::log {

enum class Level { kDebug, kInfo, kWarning, kError };
enum class Format { kJson, kText };

// Values are escaped and cut at 4 KiB, so users' text cannot forge a line or a field, or act on a
// terminal.
struct Field {
  Field(std::string_view name, std::string_view text) : key(name), value(text), is_text(true) {}
  Field(std::string_view name, std::integral auto number)
      : key(name), value(std::to_string(number)) {}

  std::string_view key;
  std::string value;
  bool is_text = false;
};
using Fields = std::initializer_list<Field>;

// Call this before any thread starts. Until then, warnings and errors are written as text.
void configure(Level level, Format format);

bool enabled(Level level);
void write(Level level, std::string_view message, Fields fields);

inline void debug(std::string_view text, Fields fields = {}) { write(Level::kDebug, text, fields); }
inline void info(std::string_view text, Fields fields = {}) { write(Level::kInfo, text, fields); }
inline void warning(std::string_view text, Fields fields = {}) {
  write(Level::kWarning, text, fields);
}
inline void error(std::string_view text, Fields fields = {}) { write(Level::kError, text, fields); }

}  // namespace slicepack::log
