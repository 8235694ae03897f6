#pragma once

#include <algorithm>
#include <expected>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace slicepack::workload {

// Remembers what a parser made of each text. The same text gives the same pointer for as long as
// anyone holds it; results that nobody holds are dropped as others come. Not thread-safe.
template <typename T>
class Memo {
 public:
  using Parser = std::expected<T, std::string> (*)(std::string_view);
  using Result = std::expected<std::shared_ptr<const T>, std::string>;

  explicit Memo(Parser parser) : parser_(parser) {}

  Result get(std::string_view text) {
    if (const auto known = results_.find(text); known != results_.end()) return known->second;
    if (weight_ > limit_) sweep();
    weight_ += weight_of(text);
    Result result = parser_(text).transform(
        [](T value) { return std::make_shared<const T>(std::move(value)); });
    return results_.emplace(text, std::move(result)).first->second;
  }

 private:
  static constexpr size_t kSpare = size_t{4} << 20;

  // Aliases let a short text stand for a large value, so every text weighs a good deal.
  static size_t weight_of(std::string_view text) { return text.size() + (size_t{16} << 10); }

  void sweep() {
    std::erase_if(results_, [this](const auto& entry) {
      const bool held = entry.second && entry.second->use_count() > 1;
      if (!held) weight_ -= weight_of(entry.first);
      return !held;
    });
    limit_ = weight_ + std::max(weight_ / 4, kSpare);
  }

  Parser parser_;
  std::map<std::string, Result, std::less<>> results_;
  size_t weight_ = 0;
  size_t limit_ = kSpare;
};

}  // namespace slicepack::workload
