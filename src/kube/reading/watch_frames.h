#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace slicepack {

// Cuts a watch's byte stream into its events, however the bytes arrive. In JSON each is a line. In
// protobuf each follows its length, in four bytes of which the first is always zero.
class WatchFrames {
 public:
  using Each = std::function<bool(std::string_view)>;

  // etcd stores at most 1.5 MiB of an object, and JSON can spend six bytes on one.
  static constexpr size_t kMaxFrameBytes = size_t{16} << 20;

  explicit WatchFrames(size_t max_bytes = kMaxFrameBytes) : max_bytes_(max_bytes) {}

  // Calls `each` for every frame that `bytes` completes, but not for blank or oversized ones.
  // Returns false as soon as `each` does.
  bool feed(std::string_view bytes, const Each& each);

  // Known from the stream's first byte.
  [[nodiscard]] bool is_protobuf() const { return protobuf_.value_or(false); }
  [[nodiscard]] int oversized() const { return oversized_; }

 private:
  // Both take the next frame's bytes off the front, and return whether they complete it.
  bool take_line(std::string_view& bytes);
  bool take_counted(std::string_view& bytes);
  void keep(std::string_view piece);

  size_t max_bytes_;
  std::optional<bool> protobuf_;
  int length_bytes_ = 0;  // How many of the four have come.
  size_t remaining_ = 0;
  std::string partial_;
  bool skipping_ = false;
  int oversized_ = 0;
};

}  // namespace slicepack
