#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <typeindex>
#include <unordered_map>
#include <vector>

#include "model/config.h"
#include "placement/catalog.h"
#include "placement/effort.h"
#include "placement/footprint_index.h"
#include "placement/gke.h"
#include "placement/host.h"
#include "placement/partitions.h"
#include "selector/label_index.h"

namespace slicepack {

// Slices that can stand in for each other. Smaller shapes sort first.
struct Shape {
  int hosts = 0;
  int chips_per_host = 0;
  bool sub_slice = false;
  std::string accelerator;
  std::string topology;

  static Shape of(const Slice& slice);
  auto operator<=>(const Shape&) const = default;
};

// The slices of one shape.
struct Stock {
  std::set<const Slice*, ByName> all;
  std::set<const Slice*, ByName> free;  // Whole, with no host taken.
  // Whole, and taken at most by loose loads: see Load::is_loose.
  std::set<const Slice*, ByName> loose;
};

// Names one of a Stock's three sets.
using Shelf = std::set<const Slice*, ByName> Stock::*;

struct LoadRef {
  HostId host = 0;
  uint64_t id = 0;
};

// The nodes, what is on them, and the slices that they form. Each change costs what it touches:
// one host and its slices. Pointers to hosts and slices last until the next change to nodes, or to
// the loads of a vanished node; keep ids and keys for longer.
class Fleet {
 public:
  // `former` is Config::signature if slices may be formed, and otherwise empty.
  explicit Fleet(Scoring scoring, std::string former = "");
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  // Returns the host, or null if nothing that matters has changed.
  const Host* put_node(Node node);
  void remove_node(const std::string& name);
  // For a host whose Slice object has changed.
  void relink(HostId id);

  // The node need not be known.
  LoadRef add_load(const std::string& node, OwnerId owner, LoadKind kind, Resources amount,
                   Occupant occupant = {});
  LoadRef add_load(HostId id, OwnerId owner, LoadKind kind, Resources amount,
                   Occupant occupant = {});
  void remove_load(LoadRef ref);
  [[nodiscard]] const Load& load_at(LoadRef ref) const;

  [[nodiscard]] Catalog& catalog() { return catalog_; }
  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] Partitions& partitions() { return partitions_; }
  [[nodiscard]] const Partitions& partitions() const { return partitions_; }
  // Making a footprint changes no answer about the fleet, so a const fleet allows it.
  [[nodiscard]] FootprintIndex& footprints() const { return *footprints_; }

  // This fleet's one cache of that type, which is made at first use. The fleet tells a cache
  // nothing, so a cache must check the editions when it is read.
  template <typename Cache>
  [[nodiscard]] Cache& cache() const {
    std::shared_ptr<void>& cache = caches_[typeid(Cache)];
    if (!cache) cache = std::make_shared<Cache>();
    return *static_cast<Cache*>(cache.get());
  }

  // Counting the steps of a plan changes no answer either.
  [[nodiscard]] Effort& effort() const { return effort_; }
  [[nodiscard]] Budget budget() const { return {.effort = &effort_}; }

  // Null if unknown. A vanished node stays known while it has loads.
  [[nodiscard]] const Host* find(const std::string& name) const;
  [[nodiscard]] const Host* find(HostId id) const { return hosts_[id].get(); }
  [[nodiscard]] std::vector<const Slice*> slices_named(const std::string& name) const;

  // The present hosts that match.
  [[nodiscard]] std::vector<const Host*> select(const Selector& selector) const;
  [[nodiscard]] const LabelIndex& index() const { return index_; }
  [[nodiscard]] const std::map<Shape, Stock>& shapes() const { return shapes_; }
  // The present hosts, by the scarce resources that they have. Each list is sorted.
  [[nodiscard]] const std::map<uint32_t, std::vector<HostId>>& by_scarce() const {
    return by_scarce_;
  }
  [[nodiscard]] size_t size() const { return present_; }
  // What the present nodes have in all.
  [[nodiscard]] const Resources& allocatable() const { return allocatable_; }
  // Whether any present node has status.declaredFeatures.
  [[nodiscard]] bool declares_features() const { return declaring_ > 0; }
  // Null if no present node has a field in its spec that we do not know.
  [[nodiscard]] const Host* host_with_unknown_field() const {
    return with_unknown_field_.empty() ? nullptr : *with_unknown_field_.begin();
  }
  [[nodiscard]] size_t load_count() const { return load_count_; }
  // Rises by one whenever a load comes or goes.
  [[nodiscard]] uint64_t load_edition() const { return (2 * last_load_) - load_count_; }
  // The hosts where a load has come or gone since that load edition, each once. Nothing if the
  // edition is too old.
  [[nodiscard]] std::optional<std::vector<HostId>> hosts_loaded_since(uint64_t edition) const;
  // Changes whenever the nodes or their permanent loads do, which can change what is feasible.
  [[nodiscard]] uint64_t edition() const { return edition_; }
  // The hosts whose node or loads have changed since the last call, each once.
  [[nodiscard]] std::vector<HostId> take_changed_hosts();
  [[nodiscard]] bool has_changed_hosts() const { return !changed_.empty(); }
  [[nodiscard]] const Scoring& scoring() const { return scoring_; }

 private:
  Host& host_named(const std::string& name);
  void detach(Host& host);
  void link_slices(Host& host, std::vector<SliceLabels> slices);
  void forget_if_unused(Host& host);
  void remove_occupant(const Host& host, const Load& load);
  void update_taken(Host& host);
  void note_change(Host& host);
  void link(Host& host, Slice described, Health health);
  void unlink(Host& host, Host::Link link);
  void stock(Slice& slice);
  void unstock(const Slice& slice);

  Scoring scoring_;
  Catalog catalog_;
  Partitions partitions_;
  std::shared_ptr<FootprintIndex> footprints_ = std::make_shared<FootprintIndex>();
  std::vector<std::unique_ptr<Host>> hosts_;  // By id; null once forgotten.
  std::unordered_map<std::string, HostId> ids_;
  size_t present_ = 0;
  size_t declaring_ = 0;
  std::set<const Host*, ByName> with_unknown_field_;
  Resources allocatable_;
  mutable Effort effort_;
  LabelIndex index_;
  std::map<uint32_t, std::vector<HostId>> by_scarce_;
  std::unordered_map<std::string, Slice> slices_;  // By key.
  std::multimap<std::string, const Slice*> slices_by_name_;
  std::map<Shape, Stock> shapes_;
  std::vector<HostId> changed_;
  std::vector<HostId> load_log_;  // A ring: the host of the change that ended each load edition.
  mutable std::map<std::type_index, std::shared_ptr<void>> caches_;
  uint64_t last_load_ = 0;
  size_t load_count_ = 0;
  uint64_t edition_ = 1;
};

}  // namespace slicepack
