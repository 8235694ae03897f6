#include "model/resources.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "model/quantity.h"

namespace slicepack {
namespace {

// Wraps instead of overflowing, so that taking an absurd amount away again restores the total.
int64_t add(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
int64_t subtract(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

}  // namespace

Resources::Resources(std::initializer_list<std::pair<std::string_view, int64_t>> amounts) {
  for (const auto& [name, amount] : amounts) set(name, amount);
}

int64_t Resources::get(std::string_view name) const {
  for (size_t i = 0; i < kCommon.size(); ++i) {
    if (kCommon[i] == name) return common_[i];
  }
  const auto at =
      std::ranges::lower_bound(other_, name, {}, &std::pair<std::string, int64_t>::first);
  return at != other_.end() && at->first == name ? at->second : 0;
}

void Resources::set(std::string_view name, int64_t amount) {
  if (const auto* slot = std::ranges::find(kCommon, name); slot != kCommon.end()) {
    common_[slot - kCommon.begin()] = amount;
    return;
  }
  const auto at =
      std::ranges::lower_bound(other_, name, {}, &std::pair<std::string, int64_t>::first);
  if (at == other_.end() || at->first != name) {
    if (amount != 0) other_.emplace(at, name, amount);
  } else if (amount == 0) {
    other_.erase(at);
  } else {
    at->second = amount;
  }
}

Resources& Resources::operator+=(const Resources& other) {
  for (size_t i = 0; i < common_.size(); ++i) common_[i] = add(common_[i], other.common_[i]);
  for (const auto& [name, amount] : other.other_) set(name, add(get(name), amount));
  return *this;
}

Resources& Resources::operator-=(const Resources& other) {
  for (size_t i = 0; i < common_.size(); ++i) common_[i] = subtract(common_[i], other.common_[i]);
  for (const auto& [name, amount] : other.other_) set(name, subtract(get(name), amount));
  return *this;
}

void Resources::lower_to(const Resources& other) {
  Resources(*this).for_each(
      [&](std::string_view name, int64_t amount) { set(name, std::min(amount, other.get(name))); });
}

void Resources::raise_to(const Resources& other) {
  other.for_each([this](std::string_view name, int64_t amount) {
    if (amount > get(name)) set(name, amount);
  });
}

int64_t Resources::times_fitting(const Resources& request) const {
  int64_t times = std::numeric_limits<int32_t>::max();
  for (size_t i = 0; i < common_.size(); ++i) {
    if (request.common_[i] > 0) times = std::min(times, common_[i] / request.common_[i]);
  }
  for (const auto& [name, amount] : request.other_) {
    if (amount > 0) times = std::min(times, get(name) / amount);
  }
  return std::max<int64_t>(times, 0);
}

std::optional<std::string_view> Resources::shortage(const Resources& request) const {
  for (size_t i = 0; i < common_.size(); ++i) {
    if (request.common_[i] > 0 && request.common_[i] > common_[i]) return kCommon[i];
  }
  for (const auto& [name, amount] : request.other_) {
    if (amount > 0 && amount > get(name)) return name;
  }
  return std::nullopt;
}

std::string describe(const Resources& resources) {
  std::string text;
  resources.for_each([&text](std::string_view name, int64_t amount) {
    if (name == kPods || name.ends_with(kWholeSuffix)) return;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", format_amount(name, amount), name);
  });
  return text.empty() ? "no resources" : text;
}

}  // namespace slicepack
