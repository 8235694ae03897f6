#include "model/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "model/text.h"

namespace slicepack {
namespace {

constexpr size_t kMaxLength = 128;
constexpr std::string_view kDigits = "0123456789";

// A multiplier of 10^decimal * 1024^binary.
struct Scale {
  int decimal = 0;
  int binary = 0;
};

std::optional<Scale> parse_suffix(std::string_view suffix) {
  if (suffix.empty()) return Scale{};
  if (const size_t at = std::string_view("num kMGTPE").find(suffix[0]);
      suffix.size() == 1 && suffix[0] != ' ' && at != std::string_view::npos) {
    return Scale{.decimal = (3 * static_cast<int>(at)) - 9};
  }
  if (const size_t at = std::string_view("KMGTPE").find(suffix[0]);
      suffix.substr(1) == "i" && at != std::string_view::npos) {
    return Scale{.binary = static_cast<int>(at) + 1};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  suffix.remove_prefix(suffix.substr(1).starts_with('+') && !suffix.contains('-') ? 2 : 1);
  int exponent = 0;
  const char* first = suffix.data();
  const char* last = first + suffix.size();
  const auto [end, error] = std::from_chars(first, last, exponent);
  if (error != std::errc() || end != last) return std::nullopt;
  return Scale{.decimal = std::clamp(exponent, -1000, 1000)};
}

// Exact decimal arithmetic: a double would round 0.1 CPU up to 101 millicores.
int64_t scale_and_round_up(std::string digits, Scale scale) {
  for (int i = 0; i < scale.binary; ++i) {
    int carry = 0;
    for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
      carry += (*digit - '0') * 1024;
      *digit = static_cast<char>('0' + (carry % 10));
      carry /= 10;
    }
    digits.insert(0, std::to_string(carry));
  }
  const int whole = static_cast<int>(digits.size()) + scale.decimal;
  int64_t value = 0;
  for (int i = 0; i < whole && value < kMaxAmount; ++i) {
    value = (value * 10) + (std::cmp_less(i, digits.size()) ? digits[i] - '0' : 0);
  }
  if (digits.find_first_not_of('0', std::max(whole, 0)) != std::string::npos) ++value;
  return std::min(value, kMaxAmount);
}

}  // namespace

std::expected<int64_t, std::string> parse_amount(std::string_view resource, std::string_view text) {
  std::string_view rest = trim(text);
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  const auto take_digits = [&rest] {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of(kDigits));
    rest.remove_prefix(digits.size());
    return digits;
  };
  std::string digits(take_digits());
  const size_t whole_digits = digits.size();
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    digits += take_digits();
  }
  auto scale = parse_suffix(rest);
  if (digits.empty() || !scale || text.size() > kMaxLength) {
    return std::unexpected(
        fmt::format("{} is not a quantity such as 4, 250m or 1.5Gi", quote(text)));
  }
  scale->decimal += (resource == "cpu" ? 3 : 0) - static_cast<int>(digits.size() - whole_digits);
  const int64_t amount = scale_and_round_up(std::move(digits), *scale);
  if (negative && amount != 0) return std::unexpected(fmt::format("{} is negative", quote(text)));
  return amount;
}

std::string format_amount(std::string_view resource, int64_t amount) {
  if (resource == "cpu") {
    return amount % 1000 == 0 ? std::to_string(amount / 1000) : fmt::format("{}m", amount);
  }
  constexpr std::array<std::pair<int64_t, std::string_view>, 4> kUnits{
      {{1 << 30, "Gi"}, {1'000'000'000, "G"}, {1 << 20, "Mi"}, {1'000'000, "M"}}};
  for (const auto& [unit, suffix] : kUnits) {
    if (amount != 0 && amount % unit == 0) return fmt::format("{}{}", amount / unit, suffix);
  }
  return std::to_string(amount);
}

}  // namespace slicepack
