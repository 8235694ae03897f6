#include "kube/decoding/timestamp.h"

#include <algorithm>

#include "model/text.h"

namespace slicepack {
namespace {

// In `shape`, 0 stands for any digit.
bool starts_like(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text.substr(0, shape.size()), shape, [](char c, char wanted) {
    return wanted == '0' ? c >= '0' && c <= '9' : c == wanted;
  });
}

int number_at(std::string_view text, size_t at, size_t digits = 2) {
  return static_cast<int>(parse_integer(text.substr(at, digits)).value_or(0));
}

}  // namespace

std::optional<Time> parse_timestamp(std::string_view text) {
  using namespace std::chrono;
  constexpr std::string_view kShape = "0000-00-00T00:00:00";
  if (!starts_like(text, kShape)) return std::nullopt;
  const auto date = year(number_at(text, 0, 4)) / number_at(text, 5) / number_at(text, 8);
  const hours hour(number_at(text, 11));
  const minutes minute(number_at(text, 14));
  const seconds second(number_at(text, 17));
  if (!date.ok() || hour >= 24h || minute >= 60min || second > 60s) return std::nullopt;
  Time time = sys_days(date) + hour + minute + second;

  text.remove_prefix(kShape.size());
  if (starts_like(text, ".0")) {
    text.remove_prefix(1);
    for (int weight = 100; starts_like(text, "0"); weight /= 10, text.remove_prefix(1)) {
      time += milliseconds(weight * (text[0] - '0'));
    }
  }
  if (text == "Z") return time;
  if (text.size() != 6 || !(starts_like(text, "+00:00") || starts_like(text, "-00:00"))) {
    return std::nullopt;
  }
  if (number_at(text, 1) > 23 || number_at(text, 4) > 59) return std::nullopt;
  const minutes offset = hours(number_at(text, 1)) + minutes(number_at(text, 4));
  return text[0] == '+' ? time - offset : time + offset;
}

Time wall_clock() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

}  // namespace slicepack
