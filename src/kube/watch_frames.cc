#include "kube/watch_frames.h"

#include "model/text.h"

namespace slicepack {

bool WatchFrames::feed(std::string_view bytes, const std::function<bool(std::string_view)>& each) {
  while (!bytes.empty()) {
    const size_t end = bytes.find('\n');
    const std::string_view piece = bytes.substr(0, end);
    if (!skipping_ && partial_.size() + piece.size() > max_bytes_) {
      skipping_ = true;
      ++oversized_;
      partial_.clear();
    }
    if (!skipping_) partial_ += piece;
    if (end == std::string_view::npos) break;
    bytes.remove_prefix(end + 1);

    const std::string_view line = trim(partial_);
    const bool go_on = line.empty() || each(line);
    partial_.clear();
    skipping_ = false;
    if (!go_on) return false;
  }
  return true;
}

}  // namespace slicepack
