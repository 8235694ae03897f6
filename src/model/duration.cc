#include "model/duration.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "model/text.h"

namespace slicepack {

std::optional<double> take_number(std::string_view& text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const char* first = text.data();
  const auto [end, error] = std::from_chars(first, first + text.size(), number);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  text.remove_prefix(end - first);
  return number;
}

std::optional<Duration> parse_duration(std::string_view text) {
  using namespace std::chrono_literals;
  constexpr std::array<std::pair<std::string_view, Duration>, 5> kUnits{
      {{"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}}};
  if (text == "0") return 0s;
  double total = 0;
  do {
    const auto number = take_number(text);
    text = trim(text);
    const auto* unit = std::ranges::find_if(
        kUnits, [text](const auto& candidate) { return text.starts_with(candidate.first); });
    if (!number || unit == kUnits.end()) return std::nullopt;
    total += *number * static_cast<double>(unit->second.count());
    text = trim(text.substr(unit->first.size()));
  } while (!text.empty());
  return Duration(std::llround(std::min(total, 1e15)));
}

}  // namespace slicepack
