#include "engine/schedule/quota_check.h"

#include <algorithm>

#include "document/spelling.h"
#include "model/keys.h"

namespace slicepack::engine {
namespace {

constexpr std::array kAcceleratorLabels{std::pair(keys::kTpuAccelerator, kTpu),
                                        std::pair(keys::kGpuAccelerator, kGpu)};

int64_t chips_in_fleet(const Fleet& fleet, const std::string& name) {
  if (name.contains('/')) return fleet.allocatable().get(name);
  int64_t chips = 0;
  for (const auto& [key, resource] : kAcceleratorLabels) {
    for (const HostId id : fleet.index().with(key, name))
      chips += fleet.find(id)->node.allocatable.get(resource);
  }
  return chips;
}

}  // namespace

// A name that is cut short, such as "tpu-v6e", is many edits from the one that was meant.
std::string nearest_accelerator(const Fleet& fleet, std::string_view name) {
  std::set<std::string_view> known;
  for (const Host* host : fleet.select(Selector())) {
    for (const auto& [key, resource] : kAcceleratorLabels) {
      if (host->node.allocatable.get(resource) > 0)
        known.insert(name.contains('/') ? resource
                                        : host->node.labels.find(key).value_or(resource));
    }
  }
  if (known.empty()) return "";
  if (const auto slip = document::nearest_word(name, std::vector(std::from_range, known)))
    return std::string(*slip);
  return std::string(std::ranges::max(known, {}, [name](std::string_view each) {
    return std::pair(each.contains(name), std::ranges::mismatch(each, name).in1 - each.begin());
  }));
}

void QuotaCheck::run(const Facts& facts) {
  const Fleet& fleet = facts.fleet();
  Chips promised;
  const auto warned = std::exchange(unknown_, {});
  for (const Team& team : facts.config().teams) {
    for (const auto& [name, chips] : team.guaranteed) promised[name] += chips;
    for (const Chips* settings : {&team.guaranteed, &team.limit}) {
      for (const auto& [name, chips] : *settings) {
        if (fleet.size() == 0 || chips_in_fleet(fleet, name) > 0) continue;
        if (unknown_.emplace(team.name, name).second && !warned.contains({team.name, name}))
          facts.context.emit(UnknownAccelerator{team.name, name, nearest_accelerator(fleet, name)});
      }
    }
  }
  Chips before = std::exchange(overcommitted_, {});
  for (const auto& [name, chips] : promised) {
    const int64_t present = chips_in_fleet(fleet, name);
    overcommitted_[name] = std::max<int64_t>(chips - present, 0);
    if (before[name] == 0 && chips > present)
      facts.context.emit(Overcommitted{name, chips, present});
  }
}

}  // namespace slicepack::engine
