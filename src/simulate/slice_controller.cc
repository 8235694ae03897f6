#include "simulate/slice_controller.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "model/keys.h"
#include "placement/gke.h"
#include "placement/partitions.h"

namespace slicepack::simulate {

void SliceController::load(Scenario& scenario, const Config& config) {
  if (!config.form_slices) return;
  std::set<std::string> names;
  for (const CatalogObject& object : scenario.catalog.objects) {
    if (std::holds_alternative<DynamicSlice>(object)) names.insert(key_of(object));
  }
  for (const Node& node : scenario.nodes) {
    if (!is_sliced_dynamically(node)) continue;
    nodes_.push_back(node);
    const std::string name(node.labels.get(keys::kDynamicSlice));
    if (name.empty() || !names.insert(name).second) continue;
    scenario.catalog.objects.emplace_back(
        DynamicSlice{.key = name,
                     .uid = name,
                     .formed_by = name.starts_with(kOurSlicePrefix) ? config.signature() : "",
                     .topology = std::string(node.labels.get(keys::kTpuTopology)),
                     .ready = true});
  }
  scenario.catalog.complete.push_back(CatalogKind::kSlice);
}

void SliceController::create(DynamicSlice slice, Time now) {
  engine_.slice_created(slice.key, WriteResult::kDone, "", now);
  slice.uid = slice.key;
  slice.ready = true;
  engine_.put_object(slice);
  const std::string key = partition_key(recipe_for(slice.topology)->shape);
  for (Node& node : nodes_) {
    if (!std::ranges::contains(slice.partitions, node.labels.get(key))) continue;
    node.labels.set(keys::kDynamicSlice, slice.key);
    node.labels.set(keys::kTpuTopology, slice.topology);
    engine_.put_node(node);
  }
  formed_[slice.key] = slice;
}

void SliceController::remove(const std::string& name) {
  for (Node& node : nodes_) {
    if (node.labels.get(keys::kDynamicSlice) != name) continue;
    node.labels.erase(keys::kDynamicSlice);
    node.labels.erase(keys::kTpuTopology);
    engine_.put_node(node);
  }
  engine_.remove_object(CatalogKind::kSlice, name);
  formed_.erase(name);
}

std::vector<std::string> SliceController::notes() const {
  std::vector<std::string> notes;
  notes.reserve(formed_.size());
  for (const auto& [name, slice] : formed_) {
    notes.push_back(
        fmt::format("slice {} would be formed of {}", name, fmt::join(slice.partitions, ", ")));
  }
  return notes;
}

}  // namespace slicepack::simulate
