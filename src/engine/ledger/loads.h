#pragma once

#include <map>
#include <set>
#include <span>
#include <unordered_set>
#include <vector>

#include "engine/cache/pod_record.h"
#include "engine/core/context.h"
#include "engine/core/table.h"
#include "placement/request.h"
#include "placement/view.h"

namespace slicepack::engine {

// Whether removing a load publishes RoomFreed. It need not if the room is taken again at once.
enum class Freed { kAnnounced, kQuietly };

// The only writer of the fleet's loads. It says whose room a new load takes, and where room comes
// free.
class Loads {
 public:
  Loads(Context& context, Fleet& fleet) : context_(context), fleet_(fleet) {}

  // Brings the pod's load in line with its node and phase, or with kube-scheduler's nomination.
  void charge(const PodRecord& record, OwnerId owner);
  void discharge(const PodRecord& record);

  // The single pods that kube-scheduler has nominated to a node, with their priorities.
  // kube-scheduler keeps their room from all but higher priorities.
  [[nodiscard]] const std::map<PodId, int32_t>& nominees() const { return nominees_; }

  // Keeps room for a single pod that slicepack has nominated to `host`. That room gives way to any
  // reservation.
  void steer(const PodRecord& record, const Host& host);
  void end_steer(const PodRecord& record);
  [[nodiscard]] std::optional<HostId> steered_to(PodId pod) const {
    return steers_.contains(pod) ? std::optional(steers_.get(pod).host) : std::nullopt;
  }
  [[nodiscard]] static bool is_steer(const Load& load) {
    return load.kind == LoadKind::kReserved && load.owner.is<PodId>();
  }

  // For reservations, exclusive slices and holds. A load displaces nobody until check_neighbours is
  // called.
  LoadRef add(HostId host, OwnerId owner, LoadKind kind, Resources amount,
              FootprintPtr footprint = nullptr);
  void check_neighbours(LoadRef ref);
  void remove(LoadRef ref, Freed freed);
  // A home load is in a slice that its owner cannot leave, as the owner has bound members there.
  void mark_as_home(LoadRef ref) { homes_.insert(ref.id); }
  [[nodiscard]] bool is_home(const Load& load) const { return homes_.contains(load.id); }

  // What is left on the host for reservations: holds, nominated and steered pods give way to them.
  [[nodiscard]] static Resources spare_room(const Host& host, Horizon horizon);
  [[nodiscard]] std::vector<HostId> take_changed_hosts() { return fleet_.take_changed_hosts(); }
  [[nodiscard]] const Fleet& fleet() const { return fleet_; }

  // `others` is how many loads Reservations, Exclusives and Holds know of.
  void check_invariants(size_t others) const;

 private:
  void free_domains(const Host& host, const Footprint& pod);
  void displace_by_rules(const Host& host, const Load& added);
  [[nodiscard]] bool displaces(const Host& host, const Load& added, const Load& other) const;

  Context& context_;
  Fleet& fleet_;
  Table<PodId, LoadRef> pods_;
  Table<PodId, LoadRef> steers_;
  std::map<PodId, int32_t> nominees_;
  std::unordered_set<uint64_t> homes_;  // Ids of loads.
};

}  // namespace slicepack::engine
