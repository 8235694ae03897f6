#include "model/text.h"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <charconv>
#include <ranges>

namespace slicepack {
namespace {

// JSON writers escape the controls below the space themselves.
bool is_unescaped_control(uint32_t code) {
  const auto within = [code](uint32_t first, uint32_t last) {
    return code >= first && code <= last;
  };
  return within(0x7F, 0x9F) || code == 0x61C || within(0x200B, 0x200F) || within(0x2028, 0x202E) ||
         within(0x2060, 0x206F) || code == 0xFEFF;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return "";
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const char* first = text.data();
  const char* last = first + text.size();
  const auto [end, error] = std::from_chars(first, last, value);
  if (error != std::errc() || end != last) return std::nullopt;
  return value;
}

std::string shorten(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  while (limit > 0 && (static_cast<unsigned char>(text[limit]) & 0xC0U) == 0x80U) --limit;
  return std::string(text.substr(0, limit)) + "...";
}

std::string quote(std::string_view text) { return fmt::format("{:?}", shorten(text, 80)); }

std::string escape_controls_in_json(std::string_view json) {
  std::string escaped;
  escaped.reserve(json.size());
  while (!json.empty()) {
    const auto lead = static_cast<unsigned char>(json[0]);
    // Every control takes at most three bytes, so longer characters can pass byte by byte.
    size_t size = 1;
    if (lead >= 0xC0 && lead < 0xF0) size = lead < 0xE0 ? 2 : 3;
    const std::string_view character = json.substr(0, size);
    uint32_t code = size == 1 ? lead : lead & (0x7FU >> size);
    for (const unsigned char next : character.substr(1)) code = (code << 6U) | (next & 0x3FU);
    if ((size > 1 || lead < 0x80) && is_unescaped_control(code)) {
      escaped += fmt::format("\\u{:04x}", code);
    } else {
      escaped += character;
    }
    json.remove_prefix(character.size());
  }
  return escaped;
}

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr size_t kShown = 3;
  std::string text = fmt::to_string(fmt::join(names | std::views::take(kShown), ", "));
  if (names.size() > kShown) text += fmt::format(" and {} more", names.size() - kShown);
  return text;
}

}  // namespace slicepack
