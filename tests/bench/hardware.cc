#include "bench/hardware.h"

#include <algorithm>
#include <utility>

#include "model/keys.h"

namespace slicepack::bench {

void Hardware::play(const At& at, Stop stop) {
  stop_ = std::move(stop);
  for (const Node& node : trace_.nodes) show(hosts_[node.name] = {node});
  const auto change = [&](Duration time, const Node& node, auto edit) {
    at(time, [this, &host = hosts_.at(node.name), edit] {
      edit(host);
      show(host);
    });
  };
  for (const Failure& failure : trace_.failures) {
    change(failure.at, trace_.nodes[failure.node], [](Host& host) { host.has_failed = true; });
    change(failure.repaired_at, trace_.nodes[failure.node], [this](Host& host) {
      host.has_failed = false;
      if (trace_.hides_history) host.node.machine = ++machines_;
    });
  }
  for (const Maintenance& event : trace_.maintenances) {
    for (const Node& node : trace_.nodes) {
      if (node.labels.get(keys::kNodePool) != event.pool) continue;
      if (!trace_.hides_dates)
        change(event.announced_at, node, [&event](Host& host) { host.date = event.at; });
      change(event.at, node, [](Host& host) { host.in_maintenance = true; });
      change(event.until, node, [](Host& host) {
        host.in_maintenance = false;
        host.date.reset();
      });
    }
  }
}

void Hardware::show(Host& host) {
  Node node = host.node;
  if (host.has_failed) {
    node.ready = false;
    node.taints.push_back({.key = "node.kubernetes.io/not-ready", .effect = "NoSchedule"});
  }
  if (host.in_maintenance) node.labels.set(keys::kActiveMaintenance, "ONGOING");
  if (host.date) {
    node.labels.set(
        keys::kMaintenanceTime,
        std::to_string((start_ + *host.date).time_since_epoch() / std::chrono::seconds(1)));
  }
  stage_.engine().put_node(std::move(node));
  if (!host.has_failed && !host.in_maintenance) {
    down_.erase(host.node.name);
  } else if (down_.insert(host.node.name).second) {
    stop_(host.node.name);
  }
}

std::optional<Duration> Hardware::time_to_failure(const std::string& node) {
  const Duration now = stage_.now() - start_;
  const auto is_now = [&](const FlakySpell& spell) {
    return spell.from <= now && now < spell.until && trace_.nodes[spell.node].name == node;
  };
  // Four in five, within half a minute to five.
  if (std::ranges::none_of(trace_.flaky_spells, is_now) || dice_() % 5 == 0) return std::nullopt;
  return std::chrono::seconds(30 + (dice_() % 270));
}

}  // namespace slicepack::bench
