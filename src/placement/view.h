#pragma once

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "placement/fleet.h"

namespace slicepack {

using Owners = std::unordered_set<OwnerId>;

enum class Horizon {
  kNow,
  kDrained,  // Once the terminating pods have gone.
  kEmpty,    // With only DaemonSet and static pods.
};

// The fleet under a "what if": some loads gone, and others added. It changes nothing in the fleet,
// and must not outlive it or `ignored`.
class View {
 public:
  explicit View(const Fleet& fleet, Horizon horizon = Horizon::kNow,
                const Owners* ignored = nullptr)
      : fleet_(&fleet), horizon_(horizon), ignored_(ignored) {}

  [[nodiscard]] const Fleet& fleet() const { return *fleet_; }
  // Whether it may show room that the fleet does not have now.
  [[nodiscard]] bool hides_loads() const {
    return horizon_ != Horizon::kNow || (ignored_ != nullptr && !ignored_->empty());
  }

  [[nodiscard]] bool counts(const Load& load) const {
    if (horizon_ == Horizon::kEmpty) return load.kind == LoadKind::kPermanent;
    if (horizon_ == Horizon::kDrained && load.kind == LoadKind::kLeaving) return false;
    return ignored_ == nullptr || !ignored_->contains(load.owner);
  }

  [[nodiscard]] Resources free(const Host& host) const {
    Resources free = host.free;
    if (hides_loads()) {
      for (const Load& load : host.loads) {
        if (!counts(load)) free += load.amount;
      }
    }
    if (const auto added = added_.find(host.id); added != added_.end()) free -= added->second;
    return free;
  }

  [[nodiscard]] bool taken(const Host& host) const {
    const auto takes = [this](const Load& load) { return load.takes_host() && counts(load); };
    return (host.taken && std::ranges::any_of(host.loads, takes)) || claimed_.contains(host.id);
  }

  // Whether a new gang may have the slice.
  [[nodiscard]] bool open(const Slice& slice) const {
    if (!slice.whole()) return false;
    if (slice.taken_hosts == 0 && claimed_.empty()) return true;
    return std::ranges::none_of(slice.hosts, [this](const Host* host) { return taken(*host); });
  }

  void add(const Host& host, const Resources& amount) { added_[host.id] += amount; }
  void claim(const Slice& slice) {
    for (const Host* host : slice.hosts) claimed_.insert(host->id);
  }

 private:
  const Fleet* fleet_;
  Horizon horizon_;
  const Owners* ignored_;
  std::unordered_map<HostId, Resources> added_;
  std::unordered_set<HostId> claimed_;
};

}  // namespace slicepack
