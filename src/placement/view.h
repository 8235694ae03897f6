#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "placement/fleet.h"

namespace slicepack {

using Owners = std::unordered_set<OwnerId>;

enum class Horizon {
  kNow,
  kDrained,  // Once the terminating pods have gone.
  kEmpty,    // With only DaemonSet and static pods.
};

// Rules that a view takes as met. No plan that is made under them may be acted on.
enum class Leniency {
  kNone,
  kHopeful,       // Volume claims, and pods that affinity asks for, may yet be created.
  kBetweenGangs,  // Another gang of the request may meet affinity, or even out spread.
};

// The nodes that have one value of a label.
struct Domain {
  std::string_view key;
  std::string_view value;
};

// Narrows a view. Any part may be null.
struct Scope {
  const std::unordered_set<uint64_t>* hidden = nullptr;  // Ids of loads that do not count.
  const std::set<HostId>* hosts = nullptr;               // The only hosts that may be used.
  const std::map<HostId, Resources>* most = nullptr;     // No host has more room than this.
  const std::set<HostId>* barred = nullptr;              // Hosts that may not be used.
};

// The fleet under a "what if": some loads gone, and others added. It changes nothing in the fleet,
// and must not outlive the fleet, `ignored`, the scope's parts, or the footprints that are added.
class View {
 public:
  // Added pods that are alike.
  struct Added {
    const Footprint* pod;
    std::vector<const Host*> hosts;
  };

  explicit View(const Fleet& fleet, Horizon horizon = Horizon::kNow,
                const Owners* ignored = nullptr, Scope scope = {})
      : fleet_(&fleet), horizon_(horizon), ignored_(ignored), scope_(scope) {}

  [[nodiscard]] const Fleet& fleet() const { return *fleet_; }
  [[nodiscard]] Horizon horizon() const { return horizon_; }
  // Whether the view may show room that the fleet does not have now.
  [[nodiscard]] bool hides_loads() const {
    return horizon_ != Horizon::kNow || (ignored_ != nullptr && !ignored_->empty()) ||
           only_bound_ || hides_by_id();
  }
  [[nodiscard]] bool hides_by_id() const {
    return scope_.hidden != nullptr && !scope_.hidden->empty();
  }
  // May be null.
  [[nodiscard]] const Owners* ignored() const { return ignored_; }
  // Whether each host has the room and the pods that it has in the fleet, and no rule is waived.
  [[nodiscard]] bool is_plain() const {
    return !hides_loads() && on_hosts_.empty() && scope_.most == nullptr &&
           leniency_ == Leniency::kNone;
  }
  // The smallest part of a shape's stock that has all the slices which may be open.
  [[nodiscard]] Shelf shelf() const;

  [[nodiscard]] bool counts(const Load& load) const {
    if (horizon_ == Horizon::kEmpty) return load.kind == LoadKind::kPermanent;
    if (horizon_ == Horizon::kDrained && load.kind == LoadKind::kLeaving) return false;
    if (only_bound_ && load.is_unbound_pod()) return false;
    return !ignores(load.owner) && !(hides_by_id() && scope_.hidden->contains(load.id));
  }
  // Whether pod affinity can be met by this load. An empty view asks where room could come free, so
  // unless it is kHopeful, running pods still meet a waiter's affinity.
  [[nodiscard]] bool counts_as_company(const Load& load) const {
    return counts(load) || (horizon_ == Horizon::kEmpty && leniency_ != Leniency::kHopeful &&
                            load.kind == LoadKind::kRunning && !ignores(load.owner));
  }

  [[nodiscard]] Resources free(const Host& host) const {
    Resources free = host.free;
    if (hides_loads()) {
      for (const Load& load : host.loads) {
        if (!counts(load)) free += load.amount;
      }
    }
    if (scope_.most != nullptr && scope_.most->contains(host.id))
      free.lower_to(scope_.most->at(host.id));
    if (const auto added = on_hosts_.find(host.id); added != on_hosts_.end())
      free -= added->second.amount;
    return free;
  }

  [[nodiscard]] bool taken(const Host& host) const {
    const auto takes = [this](const Load& load) { return load.takes_host() && counts(load); };
    return (host.taken && std::ranges::any_of(host.loads, takes)) || exclusive_.contains(host.id);
  }

  // Whether a new gang may have the slice.
  [[nodiscard]] bool open(const Slice& slice) const {
    if (!slice.whole() || (domain_ && !admits(*slice.hosts.front()))) return false;
    const auto is_in_scope = [this](const Host* host) { return scope_.hosts->contains(host->id); };
    if (scope_.hosts != nullptr && !std::ranges::all_of(slice.hosts, is_in_scope)) return false;
    if (bars_any(slice.hosts)) return false;
    if (slice.taken_hosts == 0 && exclusive_.empty()) return true;
    return std::ranges::none_of(slice.hosts, [this](const Host* host) { return taken(*host); });
  }

  // Places a member of the plan that is being made. `pod` may be null.
  void add(const Host& host, const Resources& amount, const Footprint* pod = nullptr);
  void make_exclusive(const Slice& slice) {
    for (const Host* host : slice.hosts) exclusive_.insert(host->id);
  }
  // Whether the plan that is being made has given the host's slice to a gang.
  [[nodiscard]] bool is_exclusive(const Host& host) const { return exclusive_.contains(host.id); }
  // The added pods that some rule can see.
  [[nodiscard]] std::span<const Added> added() const { return added_; }
  [[nodiscard]] size_t added_count() const { return added_count_; }
  [[nodiscard]] std::span<const Footprint* const> added_on(const Host& host) const;

  // Hides reservations, holds and nominations.
  void show_only_bound_pods() { only_bound_ = true; }
  [[nodiscard]] bool shows_only_bound_pods() const { return only_bound_; }

  void set_leniency(Leniency leniency) { leniency_ = leniency; }
  [[nodiscard]] Leniency leniency() const { return leniency_; }

  // Keeps every member to one domain.
  void confine(std::optional<Domain> domain) { domain_ = domain; }
  [[nodiscard]] const std::optional<Domain>& domain() const { return domain_; }
  [[nodiscard]] bool admits(const Host& host) const {
    return (!domain_ || host.node.labels.find(domain_->key) == domain_->value) &&
           (scope_.hosts == nullptr || scope_.hosts->contains(host.id)) &&
           (scope_.barred == nullptr || !scope_.barred->contains(host.id));
  }
  void bar(const std::set<HostId>* hosts) { scope_.barred = hosts; }
  [[nodiscard]] const std::set<HostId>* barred() const { return scope_.barred; }
  [[nodiscard]] bool bars_any(std::span<const Host* const> hosts) const {
    const auto is_barred = [this](const Host* host) { return scope_.barred->contains(host->id); };
    return scope_.barred != nullptr && std::ranges::any_of(hosts, is_barred);
  }

 private:
  struct OnHost {
    Resources amount;
    std::vector<const Footprint*> pods;
  };

  [[nodiscard]] bool ignores(OwnerId owner) const {
    return ignored_ != nullptr && ignored_->contains(owner);
  }

  const Fleet* fleet_;
  Horizon horizon_;
  const Owners* ignored_;
  Scope scope_;
  bool only_bound_ = false;
  Leniency leniency_ = Leniency::kNone;
  std::optional<Domain> domain_;
  std::unordered_map<HostId, OnHost> on_hosts_;
  std::vector<Added> added_;
  size_t added_count_ = 0;
  std::unordered_set<HostId> exclusive_;
};

}  // namespace slicepack
