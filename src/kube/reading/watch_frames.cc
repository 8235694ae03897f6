#include "kube/reading/watch_frames.h"

#include <algorithm>

#include "model/text.h"

namespace slicepack {

bool WatchFrames::feed(std::string_view bytes, const Each& each) {
  while (!bytes.empty()) {
    if (!protobuf_) protobuf_ = bytes.front() == '\0';
    if (!(is_protobuf() ? take_counted(bytes) : take_line(bytes))) break;
    const std::string_view frame = is_protobuf() ? partial_ : trim(partial_);
    const bool go_on = frame.empty() || each(frame);
    partial_.clear();
    skipping_ = false;
    if (!go_on) return false;
  }
  return true;
}

bool WatchFrames::take_line(std::string_view& bytes) {
  const size_t end = bytes.find('\n');
  keep(bytes.substr(0, end));
  if (end == std::string_view::npos) return false;
  bytes.remove_prefix(end + 1);
  return true;
}

bool WatchFrames::take_counted(std::string_view& bytes) {
  for (; length_bytes_ < 4; ++length_bytes_) {
    if (bytes.empty()) return false;
    remaining_ = (remaining_ << 8U) | static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
  }
  const size_t size = std::min(remaining_, bytes.size());
  keep(bytes.substr(0, size));
  bytes.remove_prefix(size);
  remaining_ -= size;
  if (remaining_ > 0) return false;
  length_bytes_ = 0;
  return true;
}

void WatchFrames::keep(std::string_view piece) {
  if (!skipping_ && partial_.size() + piece.size() > max_bytes_) {
    skipping_ = true;
    ++oversized_;
    partial_.clear();
  }
  if (!skipping_) partial_ += piece;
}

}  // namespace slicepack
