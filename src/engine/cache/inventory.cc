#include "engine/cache/inventory.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace slicepack::engine {
namespace {

std::string whole_of(const std::string& device_class) {
  return device_class + std::string(kWholeSuffix);
}

std::optional<std::vector<DeviceSelector>> compile(const std::vector<std::string>& expressions) {
  std::vector<DeviceSelector> selectors;
  for (const std::string& expression : expressions) {
    auto selector = compile_device_selector(expression);
    if (!selector) return std::nullopt;
    selectors.push_back(std::move(*selector));
  }
  return selectors;
}

bool matches(const std::vector<DeviceSelector>& selectors, const ResourceSlice& slice,
             const Device& device) {
  return std::ranges::all_of(
      selectors, [&](const DeviceSelector& selector) { return selector(slice.driver, device); });
}

}  // namespace

std::string resource_of_class(const std::string& device_class) {
  return std::string(kClassPrefix) + device_class;
}

void Inventory::note(const ResourceSlice& slice, bool is_listed) {
  if (!slice.unmodelled.empty()) {
    ++edition_;
    unmodelled_slices_.erase(slice.key);
    if (is_listed) unmodelled_slices_.insert(slice.key);
  }
  if (slice.node.empty()) return;
  std::set<std::string>& names = slices_[slice.node];
  if (is_listed) {
    names.insert(slice.key);
  } else if (names.erase(slice.key); names.empty()) {
    slices_.erase(slice.node);
  }
}

void Inventory::read_selectors() {
  classes_.clear();
  for (const auto& [name, each] : catalog_.device_classes())
    classes_[name] = compile(each.selectors);
  taint_rules_.clear();
  for (const auto& [name, rule] : catalog_.device_taint_rules()) {
    std::vector<std::string> expressions = rule.selectors;
    if (!rule.device_class.empty()) {
      const auto named = catalog_.device_classes().find(rule.device_class);
      if (named == catalog_.device_classes().end()) continue;
      expressions.append_range(named->second.selectors);
    }
    if (rule.bars)
      taint_rules_.push_back({&rule, rule.unmodelled.empty() ? compile(expressions) : Selectors()});
  }
}

std::vector<std::string> Inventory::nodes() const {
  return {std::from_range, slices_ | std::views::keys};
}

void Inventory::for_each_on(const std::string& node, const auto& visit) const {
  const auto names = slices_.find(node);
  if (names == slices_.end()) return;
  std::map<std::pair<std::string_view, std::string_view>, int64_t> generations;
  for (const std::string& name : names->second) {
    const ResourceSlice& slice = *catalog_.find_resource_slice(name);
    int64_t& latest = generations[{slice.driver, slice.pool}];
    latest = std::max(latest, slice.generation);
  }
  for (const std::string& name : names->second) {
    const ResourceSlice& slice = *catalog_.find_resource_slice(name);
    if (slice.generation < generations.at({slice.driver, slice.pool})) continue;
    for (const Device& device : slice.devices) visit(slice, device);
  }
}

bool Inventory::is_tainted(const ResourceSlice& slice, const Device& device) const {
  const auto allows = [](const std::string& wanted, const std::string& name) {
    return wanted.empty() || wanted == name;
  };
  return device.tainted || std::ranges::any_of(taint_rules_, [&](const TaintRule& each) {
           const DeviceId& wanted = each.rule->devices;
           return allows(wanted.driver, slice.driver) && allows(wanted.pool, slice.pool) &&
                  allows(wanted.name, device.name) && each.selectors &&
                  matches(*each.selectors, slice, device);
         });
}

int64_t Inventory::count_of_driver(const std::string& node, std::string_view driver) const {
  int64_t count = 0;
  for_each_on(node, [&](const ResourceSlice& slice, const Device& device) {
    count += (driver.empty() || slice.driver == driver) && !is_tainted(slice, device) ? 1 : 0;
  });
  return count;
}

Resources Inventory::offered_on(const std::string& node) const {
  Resources offered;
  for (const auto& [name, selectors] : classes_) {
    if (!selectors) {
      offered.set(resource_of_class(name),
                  count_of_driver(node, catalog_.device_classes().at(name).driver));
      continue;
    }
    int64_t usable = 0;
    int64_t tainted = 0;
    for_each_on(node, [&](const ResourceSlice& slice, const Device& device) {
      if (matches(*selectors, slice, device)) ++(is_tainted(slice, device) ? tainted : usable);
    });
    if (usable == 0) continue;
    offered.set(resource_of_class(name), usable);
    offered.set(whole_of(name), tainted > 0 ? kWhole - 1 : kWhole);
  }
  return offered;
}

Resources Inventory::taken_by(const DeviceRequest& request) {
  return {{resource_of_class(request.device_class), request.count.value_or(1)},
          {whole_of(request.device_class), request.count ? 1 : kWhole}};
}

Resources Inventory::taken_by(const ResourceClaim& claim) const {
  Resources taken;
  for_each_on(claim.node, [&](const ResourceSlice& slice, const Device& device) {
    if (!std::ranges::contains(claim.devices, DeviceId{slice.driver, slice.pool, device.name}))
      return;
    for (const auto& [name, selectors] : classes_) {
      if (!selectors || !matches(*selectors, slice, device)) continue;
      taken += {{resource_of_class(name), is_tainted(slice, device) ? 0 : 1}};
      taken.set(whole_of(name), 1);
    }
  });
  return taken;
}

std::optional<std::string> Inventory::doubt_about(const std::string& device_class) const {
  for (const CatalogKind kind : {CatalogKind::kDeviceClass, CatalogKind::kResourceSlice}) {
    if (!catalog_.watched(kind))
      return fmt::format("slicepack cannot watch {}", resource_of(kind).plural);
  }
  const auto known = classes_.find(device_class);
  if (known == classes_.end()) return fmt::format("deviceclass {} does not exist", device_class);
  const std::string& unmodelled = catalog_.device_classes().at(device_class).unmodelled;
  if (!unmodelled.empty()) return fmt::format("deviceclass {} {}", device_class, unmodelled);
  if (!known->second)
    return fmt::format("slicepack cannot evaluate spec.selectors of deviceclass {}", device_class);
  for (const TaintRule& each : taint_rules_) {
    if (!each.selectors)
      return fmt::format("slicepack cannot evaluate the spec of devicetaintrule {}",
                         each.rule->key);
  }
  for (const std::string& name : unmodelled_slices_) {
    const ResourceSlice& slice = *catalog_.find_resource_slice(name);
    const auto is_in_class = [&](const Device& device) {
      return matches(*known->second, slice, device);
    };
    if (std::ranges::any_of(slice.devices, is_in_class))
      return fmt::format("resourceslice {} {}", name, slice.unmodelled);
  }
  return std::nullopt;
}

}  // namespace slicepack::engine
