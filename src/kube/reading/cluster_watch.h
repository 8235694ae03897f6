#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "kube/inbox.h"
#include "kube/reading/lease.h"
#include "kube/reading/reflector.h"
#include "kube/reading/workload_watch.h"

namespace slicepack {

// What this replica may do at the moment.
struct Standing {
  Mode mode = Mode::kSyncing;
  bool ready = false;  // The caches are filled, and not stale.
  TermPtr term;        // Null unless we lead.
};

// Feeds the inbox with nodes, pods, disruption budgets, workloads and the catalog, follows the
// Lease, and judges whether what the engine has been told can be acted on. Thread-safe.
class ClusterWatch {
 public:
  struct Lease {
    std::string ns;
    std::string name;
    std::string identity;
  };
  struct Options {
    std::optional<Lease> lease;  // Without a Lease, we always lead.
    std::chrono::seconds stale_after{30};
    bool forms_slices = false;  // If set, it is a fault if GKE's Slice objects cannot be watched.
  };

  ClusterWatch(Client& client, Inbox& inbox, const Options& options);

  // Everything that the verdict rests on is in the inbox by the time this returns.
  Standing standing();

 private:
  struct Feed {
    Feed(Client& client, Inbox& inbox, Reflector::Options options, std::unique_ptr<Mirror> target);

    std::unique_ptr<Mirror> mirror;
    Reflector reflector;
  };

  struct CatalogFeed {
    CatalogFeed(Client& client, Inbox& inbox, const CatalogResource& resource,
                const Options& options);

    CatalogKind kind;
    Feed feed;
    bool watched = false;  // What the engine was last told.
  };

  void note_node(const Node& node);
  // Tells the engine which kinds it can rely on. Returns whether each has had its first try.
  bool report_catalog();
  // Returns whether the Slice objects are up to date as of `moment`.
  bool catch_up_slices(Clock::time_point moment);

  Inbox& inbox_;
  const std::chrono::seconds stale_after_;
  const TermPtr endless_ = std::make_shared<Term>();
  WorkloadWatch workloads_;
  std::mutex catalog_mutex_;
  std::list<CatalogFeed> catalog_;  // Outlasts the nodes' thread, which reads it.
  Feed nodes_;
  Feed pods_;
  Feed budgets_;
  std::optional<Feed> lease_feed_;
  LeaseMirror* lease_ = nullptr;  // Owned by lease_feed_.
};

}  // namespace slicepack
