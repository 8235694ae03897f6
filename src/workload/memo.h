#pragma once

#include <algorithm>
#include <expected>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace slicepack::workload {

// Remembers what a parser made of each text. The same text gives the same pointer for as long as
// anyone holds that pointer, or the value's in_use() is true; other results are dropped as more
// come. Thread-safe, and no thread waits for another's parser.
template <typename T>
class Memo {
 public:
  using Parser = std::expected<T, std::string> (*)(std::string_view);
  using Result = std::expected<std::shared_ptr<const T>, std::string>;

  explicit Memo(Parser parser) : parser_(parser) {}

  Result get(std::string_view text) { return *keep(text); }

  // While the result is held, the text is not parsed again, even if it has a fault.
  std::shared_ptr<const Result> keep(std::string_view text) {
    std::unique_lock lock(mutex_);
    if (const auto known = results_.find(text); known != results_.end()) return known->second;
    lock.unlock();
    auto result = std::make_shared<const Result>(parser_(text).transform(
        [](T value) { return std::make_shared<const T>(std::move(value)); }));
    lock.lock();
    if (weight_ > limit_) sweep();
    const auto [entry, added] = results_.emplace(text, std::move(result));
    if (added) weight_ += weight_of(text);
    return entry->second;
  }

 private:
  static constexpr size_t kSpare = size_t{4} << 20;

  // YAML aliases let a short text stand for a large value, so every text weighs a good deal.
  static size_t weight_of(std::string_view text) { return text.size() + (size_t{16} << 10); }

  static bool is_held(const std::shared_ptr<const T>& value) {
    if constexpr (requires { value->in_use(); }) {
      if (value->in_use()) return true;
    }
    return value.use_count() > 1;
  }

  void sweep() {
    std::erase_if(results_, [this](const auto& entry) {
      const bool held = entry.second.use_count() > 1 || (*entry.second && is_held(**entry.second));
      if (!held) weight_ -= weight_of(entry.first);
      return !held;
    });
    limit_ = weight_ + std::max(weight_ / 4, kSpare);
  }

  Parser parser_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Result>, std::less<>> results_;
  size_t weight_ = 0;
  size_t limit_ = kSpare;
};

}  // namespace slicepack::workload
