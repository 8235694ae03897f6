#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/resources.h"
#include "placement/catalog.h"
#include "selector/device_selector.h"

namespace slicepack::engine {

// Counts the devices that drivers offer on each node, as two resources for each DeviceClass.
//
// The first is the number of the class's devices. The second keeps a claim for all of them apart
// from any other claim: a node has kWhole of that resource, a claim for all takes kWhole, and any
// other claim takes 1. With a tainted device the node has one less, as kube-scheduler then refuses
// a claim for all.
class Inventory {
 public:
  static constexpr int64_t kWhole = 1000;

  explicit Inventory(const Catalog& catalog) : catalog_(catalog) {}

  // Call this before the catalog changes the ResourceSlice, and again after.
  void note(const ResourceSlice& slice, bool is_listed);
  // The DeviceClasses or the DeviceTaintRules have changed.
  void read_selectors();

  [[nodiscard]] bool has_devices(const std::string& node) const { return slices_.contains(node); }
  [[nodiscard]] std::vector<std::string> nodes() const;
  // Counts only the devices that are not tainted.
  [[nodiscard]] int64_t count_of_driver(const std::string& node, std::string_view driver) const;
  [[nodiscard]] Resources offered_on(const std::string& node) const;
  // The resources that a request takes before it has been allocated.
  [[nodiscard]] static Resources taken_by(const DeviceRequest& request);
  // The resources that an allocated claim takes. A device counts in every class that it is in.
  [[nodiscard]] Resources taken_by(const ResourceClaim& claim) const;

  // Whether the class exists, and every ResourceSlice is known.
  [[nodiscard]] bool knows(const std::string& device_class) const {
    return classes_.contains(device_class) && catalog_.watched(CatalogKind::kResourceSlice);
  }
  // Why the class's devices cannot be counted; nothing if they can.
  [[nodiscard]] std::optional<std::string> doubt_about(const std::string& device_class) const;
  // Changes whenever the result of doubt_about may change, other than through read_selectors.
  [[nodiscard]] uint64_t edition() const { return edition_; }

 private:
  // Nothing if compile_device_selector does not support one of the expressions.
  using Selectors = std::optional<std::vector<DeviceSelector>>;
  struct TaintRule {
    const DeviceTaintRule* rule;
    Selectors selectors;
  };

  // Calls visit(slice, device), for each pool's latest generation.
  void for_each_on(const std::string& node, const auto& visit) const;
  [[nodiscard]] bool is_tainted(const ResourceSlice& slice, const Device& device) const;

  const Catalog& catalog_;
  std::map<std::string, std::set<std::string>> slices_;  // ResourceSlice names, by node.
  std::set<std::string> unmodelled_slices_;
  std::map<std::string, Selectors> classes_;
  std::vector<TaintRule> taint_rules_;
  uint64_t edition_ = 0;
};

std::string resource_of_class(const std::string& device_class);

}  // namespace slicepack::engine
