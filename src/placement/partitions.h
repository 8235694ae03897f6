#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "model/capacity_objects.h"
#include "placement/catalog.h"
#include "placement/host.h"

namespace slicepack {

inline constexpr std::string_view kOurSlicePrefix = "slicepack-";

// The fleet's partitions, and the Slice objects that list them. Fleet links the hosts, and the
// engine reports on the Slice objects. There are no partitions unless we may form slices.
class Partitions {
 public:
  // `signature` is empty if we may not form slices.
  Partitions(const Catalog& catalog, std::string signature)
      : catalog_(catalog), signature_(std::move(signature)) {}

  void link(Host& host);
  void unlink(Host& host);
  void list(const DynamicSlice& slice);
  void unlist(const DynamicSlice& slice);
  // Records that we have begun to delete the Slice, or no longer mean to.
  void set_deleting(const DynamicSlice& slice, bool deleting);
  // After a failure the slice's partitions rest, and are then the last to be chosen.
  void note_failure(const DynamicSlice& slice, const FormingFailure& failure, Time rests_until);
  void note_success(const DynamicSlice& slice);
  void set_history(const Partition& partition, FormingHistory history);

  [[nodiscard]] bool is_on() const { return !signature_.empty(); }
  [[nodiscard]] bool can_form() const { return is_on() && catalog_.watched(CatalogKind::kSlice); }
  [[nodiscard]] const std::string& signature() const { return signature_; }

  // The Slice object of this name; null if there is none.
  [[nodiscard]] const DynamicSlice* find_slice(const std::string& name) const {
    return catalog_.find_slice(name);
  }
  // Whether we formed the slice. Node labels can outlast the Slice object, and then only the name's
  // prefix tells.
  [[nodiscard]] bool is_ours(const std::string& name) const;
  [[nodiscard]] bool is_deleting(const DynamicSlice& slice) const;
  // Whether the Slice is ready, or may yet become so.
  [[nodiscard]] bool is_viable(const DynamicSlice& slice) const {
    return !slice.terminating && slice.failure.empty() && !is_deleting(slice);
  }
  // The health of the slice that nodes' labels name. Where Slice objects cannot be watched, the
  // labels are believed.
  [[nodiscard]] Health health_of(const std::string& name) const;
  [[nodiscard]] bool is_ready(const std::string& name) const {
    return health_of(name) == Health::kHealthy;
  }

  // The partitions of this shape, by id. Some may have no host.
  [[nodiscard]] std::vector<const Partition*> of_shape(std::string_view shape) const;
  [[nodiscard]] const Partition* find(const std::string& shape, const std::string& id) const;
  // The partitions that have failed since their last success.
  [[nodiscard]] std::vector<const Partition*> failed() const;
  // The partitions that the Slice lists, as far as they are known.
  [[nodiscard]] std::vector<const Partition*> of(const DynamicSlice& slice) const;
  // The names of the slices, ours or not, that have or list any host of the partition.
  [[nodiscard]] std::set<std::string_view> slices_over(const Partition& partition) const;

  // The slice that these partitions would make, under the name that it would get. It lasts until
  // the next change to nodes, as do the footprints given to keep().
  [[nodiscard]] const Slice& plan(std::string_view topology,
                                  std::vector<const Partition*> partitions) const;
  void keep(FootprintPtr footprint) const { footprints_.insert(std::move(footprint)); }
  void forget_plans();

 private:
  using Key = std::pair<std::string, std::string>;  // Shape and id.

  void for_each(const DynamicSlice& slice, auto visit);
  void forget_if_unused(const Partition& partition);

  const Catalog& catalog_;
  std::string signature_;
  std::map<Key, Partition> partitions_;
  std::map<std::string, std::string> deleting_;  // UIDs, by name.
  mutable std::map<std::string, Slice> plans_;
  mutable std::set<FootprintPtr> footprints_;
};

}  // namespace slicepack
