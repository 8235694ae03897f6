#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "engine/cache/inventory.h"
#include "engine/cache/pod_record.h"
#include "placement/fleet.h"

namespace slicepack::engine {

// Turns dynamic resource allocation into plain amounts, as nodes and pods come in: a driver's
// devices into a node's allocatable, and claims into a pod's requests. No other part of
// the engine needs to know, except that only kube-scheduler can allocate.
//
// When an object that a node's or pod's translation depends on changes, take_stale_nodes or
// take_stale_pods returns that node or pod, to be put again.
class Devices {
 public:
  explicit Devices(const Fleet& fleet) : fleet_(fleet), catalog_(fleet.catalog()) {}

  void translate(Node& node) const;
  // `assumed_node` is where we have bound a pod that the watch still shows as pending.
  void translate(Pod& pod, bool ours, Source source, const std::string& assumed_node);
  void note_failed_binding(const std::string& uid);
  void forget(const std::string& uid);

  // Call this both before and after the catalog changes the object.
  void note(CatalogKind kind, const std::string& key, bool before);
  void note_watched();

  std::vector<Node> take_stale_nodes();
  std::vector<std::pair<Pod, Source>> take_stale_pods();

  // Set if a DeviceClass provides one of these resources.
  [[nodiscard]] std::optional<Unmodelled> why_unmodelled(const Resources& requests) const;
  // The claim that the pod lacks, as "resourceclaim NAME", or empty. A pod that lacks one counts as
  // gated.
  [[nodiscard]] const std::string& awaited_by(const std::string& uid) const {
    return entry_of(uid).awaited;
  }
  // The keys of the pod's claims for TPUs, and of those that were made for it alone.
  [[nodiscard]] const std::vector<std::string>& own_claims_of(const std::string& uid) const {
    return entry_of(uid).own_claims;
  }
  // The UIDs of the pods for which claims on the node are reserved.
  [[nodiscard]] std::vector<std::string> users_of(const std::string& node) const;
  [[nodiscard]] size_t size() const { return pods_.size(); }

 private:
  struct Entry {
    std::optional<std::pair<Pod, Source>> as_given;  // Kept while the translation may change.
    std::vector<std::string> keys;                   // Of the pod's claims and claim templates.
    std::vector<std::string> own_claims;
    std::string awaited;
    int64_t chips = 0;
    Resources devices;  // Other than TPUs.
  };
  // The facts about the whole fleet that a pod's translation depends on.
  struct Background {
    std::vector<std::tuple<int, std::string, std::string>> shapes;  // Chips, accelerator, topology.
    std::vector<std::string>
        uncounted;  // Resources of a DeviceClass that no node is known to have.
    uint64_t inventory_edition = 0;

    bool operator==(const Background&) const = default;
  };

  [[nodiscard]] const Entry& entry_of(const std::string& uid) const;
  [[nodiscard]] bool is_for_tpus(const DeviceRequest& request) const;
  [[nodiscard]] int64_t chips_on_its_host(const Pod& pod) const;
  [[nodiscard]] int64_t chips_of(const ResourceClaimTemplate& asked, const ResourceClaim* claim,
                                 const Pod& pod) const;
  [[nodiscard]] Resources devices_of(const ResourceClaimTemplate& asked, const ResourceClaim* claim,
                                     const Pod& pod) const;
  [[nodiscard]] std::optional<std::string> doubt_about(const ResourceClaimTemplate& asked,
                                                       const PodResourceClaim& use,
                                                       const ResourceClaim* claim,
                                                       const Pod& pod) const;
  [[nodiscard]] bool shares_with_earlier_pod(const ResourceClaim* claim, const Pod& pod) const;
  [[nodiscard]] Background read_background() const;
  bool read_claims(Pod& pod, Entry& entry, const std::string& assumed_node) const;
  void read_classes();
  void mark_readers_stale(const std::string& key);
  void mark_all_stale();

  const Fleet& fleet_;
  const Catalog& catalog_;
  Inventory inventory_{catalog_};
  std::unordered_map<std::string, Entry> pods_;                // By UID.
  std::map<std::string, std::set<std::string>> readers_;       // UIDs, by claim or template.
  std::map<std::string, std::set<std::string>> allocated_on_;  // Claims, by node.
  // By the extended resource that the class provides.
  std::map<std::string, const DeviceClass*> extended_;
  Background background_;
  uint64_t background_edition_ = 0;
  std::set<std::string> stale_nodes_;
  std::set<std::string> stale_pods_;
};

}  // namespace slicepack::engine
