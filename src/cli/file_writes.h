#pragma once

#include <filesystem>
#include <string>

namespace slicepack {

// Tells whether someone is in the middle of writing a file in place.
class FileWrites {
 public:
  explicit FileWrites(std::filesystem::path path);
  FileWrites(const FileWrites&) = delete;
  FileWrites& operator=(const FileWrites&) = delete;
  ~FileWrites();

  // Whether the file has been written to, and not closed since. False where the kernel does not
  // tell, as for a writer on another machine.
  bool unfinished();

 private:
  void follow_links();

  const std::filesystem::path path_;
  const int inotify_;
  int folder_ = -1;   // The inotify watch on the file's folder, after following links.
  std::string name_;  // The file's name there.
  bool unfinished_ = false;
};

}  // namespace slicepack
