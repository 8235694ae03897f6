#include "cli/file_writes.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace slicepack {

FileWrites::FileWrites(std::filesystem::path path)
    : path_(std::move(path)), inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  follow_links();
}

FileWrites::~FileWrites() {
  if (inotify_ >= 0) close(inotify_);
}

// A watch on the folder also sees the writes to a file that is deleted and created again.
void FileWrites::follow_links() {
  std::error_code error;
  const std::filesystem::path target = std::filesystem::canonical(path_, error);
  if (error || inotify_ < 0) return;
  const int folder = inotify_add_watch(inotify_, target.parent_path().c_str(),
                                       IN_MODIFY | IN_CLOSE_WRITE | IN_MOVED_TO | IN_EXCL_UNLINK);
  if (folder == folder_ && target.filename() == name_) return;
  if (folder != folder_ && folder_ >= 0) inotify_rm_watch(inotify_, folder_);
  folder_ = folder;
  name_ = target.filename();
  unfinished_ = false;
}

bool FileWrites::unfinished() {
  follow_links();
  alignas(inotify_event) std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(inotify_, buffer.data(), buffer.size())) > 0;) {
    for (const char* at = buffer.data(); at < buffer.data() + size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(at);
      if (event->wd == folder_ && event->len > 0 && name_ == event->name)
        unfinished_ = (event->mask & IN_MODIFY) != 0;
      at += sizeof(inotify_event) + event->len;
    }
  }
  return unfinished_;
}

}  // namespace slicepack
