#include "placement/shortage/causes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "model/keys.h"
#include "model/topology.h"
#include "placement/gke.h"
#include "placement/rules/peers.h"

namespace slicepack::shortage {

std::string shape_text(const Values& accelerators, const Values& topologies) {
  Values words;
  if (accelerators.size() == 1) words.push_back(short_accelerator(accelerators[0]));
  if (!topologies.empty()) words.push_back(fmt::to_string(fmt::join(topologies, " or ")));
  return words.empty() ? "TPU" : fmt::to_string(fmt::join(words, " "));
}

Values allowed(const Need& need, size_t option, std::string_view key) {
  return need.selector(option).allowed_values(key).value_or(Values());
}

Values rules_among(const rules::Peers& peers) {
  Values parts;
  if (const HostPort* port = peers.shared_port()) {
    parts.push_back(
        fmt::format("host port {}/{} (one member to a node)", port->port, port->protocol));
  }
  for (const auto key : peers.keys_apart())
    parts.push_back(fmt::format("pod anti-affinity on {}", key));
  for (const auto key : peers.keys_together())
    parts.push_back(fmt::format("pod affinity on {}", key));
  for (const auto key : peers.keys_spread())
    parts.push_back(fmt::format("topology spread on {}", key));
  return parts;
}

std::string strategies_of(const GangRequest& gang, const rules::Peers& peers, const Rooms& rooms) {
  Values parts = rules_among(peers);
  for (const Level& level : gang.levels) {
    const bool pack = level.strategy == Strategy::kStrictPack;
    if (!pack && level.strategy != Strategy::kStrictSpread) continue;
    std::map<std::string_view, int64_t> domains;
    int64_t roomiest = 0;
    for (const auto& [host, room] : rooms) {
      const std::string_view value = host->node.labels.get(level.key);
      if (!value.empty()) roomiest = std::max(roomiest, domains[value] += room);
    }
    std::string offer = pack ? fmt::format("the roomiest takes {}", roomiest)
                             : fmt::format("room in {} of them", domains.size());
    if (domains.empty() && !rooms.empty()) offer = "no node with room has that label";
    if (gang.has_lost_track(level))
      offer = "a bound member's node has vanished, so its domain is unknown";
    const std::string_view key = level.key;
    parts.push_back(fmt::format(
        "{} on {} ({})", pack ? "STRICT_PACK" : "STRICT_SPREAD",
        key == kNodeNameKey ? keys::kHostname : key.substr(key[0] == '~' ? 1 : 0), offer));
  }
  return fmt::to_string(fmt::join(parts, " and "));
}

std::string barrier(const Host& host, const Want& want, size_t option) {
  switch (obstacle(host, *want.need, option)) {
    case Obstacle::kSelector:
      return "not selected";
    case Obstacle::kCordon:
      return "cordoned";
    case Obstacle::kMaintenance:
      return "in maintenance";
    case Obstacle::kTaint:
      return "untolerated taint " + untolerated(host, *want.need)->key;
    case Obstacle::kChips:
      return fmt::format("{} chips a host, and a pod must take them all", host.chips);
    case Obstacle::kTpuSource:
      return host.node.tpu_source == TpuSource::kResourceClaim
                 ? "its TPUs are given out through resource claims"
                 : fmt::format("its TPUs are given out as {} in limits", kTpu);
    case Obstacle::kSliceOwner:
      return "another controller has made its Slice for a workload of its own";
    case Obstacle::kNone:
      break;
  }
  if (std::ranges::binary_search(want.refused, host.id)) return "refused by kube-scheduler";
  return host.node.ready ? "" : "not ready";
}

std::string objection_to(rules::Peers& peers, int member, const Host& host) {
  auto objection = peers.regardless(member, host);
  if (!objection) objection = peers.conflict(member, host);
  return objection ? describe(*objection, Detail::kStable) : "";
}

Reason no_match(const Need& need, size_t option) {
  return why::NoMatchingNode{need.selector(option).text() +
                             (need.options.size() > 1 ? ", and no fallback selector fits" : "")};
}

std::optional<Reason> missing_shape(const Fleet& fleet, const Need& need, size_t option,
                                    const Values& topologies, bool sub_slice) {
  if (topologies.empty()) return std::nullopt;
  const Values accelerators = allowed(need, option, keys::kTpuAccelerator);
  const int chips = topology_chips(topologies[0]).value_or(0);
  std::set<std::tuple<bool, int, std::string>> nearest;
  for (const auto& [shape, stock] : fleet.shapes()) {
    if (shape.sub_slice && !sub_slice) continue;
    const bool same =
        accelerators.empty() || std::ranges::contains(accelerators, shape.accelerator);
    const int size = shape.hosts * shape.chips_per_host;
    if (same && (shape.topology.empty() ? size == chips
                                        : std::ranges::contains(topologies, shape.topology))) {
      return std::nullopt;
    }
    nearest.emplace(!same, std::abs(size - chips),
                    shape_text({shape.accelerator},
                               {shape.topology.empty() ? fmt::format("{}-host", shape.hosts)
                                                       : shape.topology}));
  }
  // Reasons shorten an accelerator's name, and a user may copy that name into a selector.
  for (const Shape& shape : fleet.shapes() | std::views::keys) {
    if (accelerators.size() == 1 && shape.accelerator != accelerators[0] &&
        short_accelerator(shape.accelerator) == accelerators[0]) {
      return why::NoMatchingNode{fmt::format("{}={}; the nodes have the value {}",
                                             keys::kTpuAccelerator, accelerators[0],
                                             shape.accelerator)};
    }
  }
  why::NoSuchShape reason{.shape = shape_text(accelerators, topologies)};
  for (const auto& entry : nearest) {
    if (reason.nearest.size() < 4) reason.nearest.push_back(std::get<std::string>(entry));
  }
  return reason;
}

std::optional<Reason> wrong_chips(const std::vector<const Host*>& hosts, int64_t chips) {
  const auto tpu_host = std::ranges::find_if(hosts, [](const Host* h) { return h->chips > 0; });
  if (chips == 0 || tpu_host == hosts.end() || std::ranges::contains(hosts, chips, &Host::chips)) {
    return std::nullopt;
  }
  return why::WrongChips{.pod_chips = chips, .host_chips = (*tpu_host)->chips};
}

}  // namespace slicepack::shortage
