#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "kube/inbox.h"
#include "kube/reading/reflector.h"

namespace slicepack {

// Feeds the inbox with the objects that make pods, of each kind that the cluster has and that we
// may read. Thread-safe.
class WorkloadWatch {
 public:
  WorkloadWatch(Client& client, Inbox& inbox, std::chrono::seconds stale_after);

  // Tells the engine which kinds it can rely on. Returns whether each has had its first try.
  bool report();
  // The pod's owner may be of a kind whose definition has been installed since the last try.
  void note_pod(const Pod& pod);

 private:
  struct Feed {
    Feed(Client& client, Inbox& inbox, const WorkloadResource& resource,
         std::chrono::seconds stale_after);

    WorkloadKind kind;
    std::unique_ptr<Mirror> mirror;
    Reflector reflector;
    bool watched = false;  // What the engine was last told.
  };

  Inbox& inbox_;
  const std::chrono::seconds stale_after_;
  std::mutex mutex_;
  std::list<Feed> feeds_;
};

}  // namespace slicepack
