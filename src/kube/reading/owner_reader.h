#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "engine/effects.h"
#include "kube/access/client.h"
#include "kube/inbox.h"

namespace slicepack {

// Reads the owner of a gang that has lost its pods, and posts the answer to the inbox. Few are in
// that state at a time, so this costs less than a watch on every workload. Thread-safe.
class OwnerReader {
 public:
  OwnerReader(Client& client, Inbox& inbox);

  // Returns at once.
  void submit(ReadOwner question);

 private:
  void work(const std::stop_token& stop);
  OwnerState read(const ReadOwner& question, const std::stop_token& stop);

  Client& client_;
  Inbox& inbox_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<ReadOwner> questions_;
  std::set<std::string> warned_of_;  // Kinds.
  std::vector<std::jthread> threads_;
};

}  // namespace slicepack
