#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace slicepack {

// Cuts a watch's byte stream into its events, one a line, however the bytes arrive.
class WatchFrames {
 public:
  // etcd stores at most 1.5 MiB of an object, and JSON can spend six bytes on one.
  static constexpr size_t kMaxFrameBytes = size_t{16} << 20;

  explicit WatchFrames(size_t max_bytes = kMaxFrameBytes) : max_bytes_(max_bytes) {}

  // Calls `each` for every line that `bytes` completes, but not for blank or oversized ones.
  // Returns false as soon as `each` does.
  bool feed(std::string_view bytes, const std::function<bool(std::string_view)>& each);

  [[nodiscard]] int oversized() const { return oversized_; }

 private:
  size_t max_bytes_;
  std::string partial_;
  bool skipping_ = false;
  int oversized_ = 0;
};

}  // namespace slicepack
