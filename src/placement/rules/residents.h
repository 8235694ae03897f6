#pragma once

#include <string>
#include <string_view>

#include "placement/view.h"

// The pods that rules see in a view.
namespace slicepack::rules {

enum class Presence {
  kPlaced,     // Bound, or an earlier member of the plan that is being made.
  kReserved,   // The pod may come or not, so a rule must hold both with it and without.
  kNominated,  // Like kReserved, but kube-scheduler sees it only from its own node.
};

struct Resident {
  const Footprint* pod = nullptr;
  const Host* host = nullptr;
  Presence presence = Presence::kPlaced;
  const Load* load = nullptr;  // Null for a member of the plan.

  static Resident of(const Host& host, const Load& load) {
    Presence presence = Presence::kPlaced;
    if (load.kind == LoadKind::kReserved) presence = Presence::kReserved;
    if (load.kind == LoadKind::kNominated) presence = Presence::kNominated;
    return {load.occupant.footprint.get(), &host, presence, &load};
  }

  // As Objection::pod.
  [[nodiscard]] std::string name() const {
    const PodRef* ref = load != nullptr ? load->occupant.pod : nullptr;
    return ref != nullptr ? ref->ns + "/" + ref->name : "";
  }
};

// Of the pods in the way, the one that a reason names. The choice does not depend on their order,
// so that the reason is stable.
class Culprit {
 public:
  void consider(const Resident& resident) {
    std::string name = resident.name();
    if (!found_ || name_.empty() || (!name.empty() && name < name_)) name_ = std::move(name);
    found_ = true;
  }
  explicit operator bool() const { return found_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  bool found_ = false;
  std::string name_;
};

template <typename Visit>
void for_each_on(const View& view, const Host& host, Visit visit) {
  for (const Load& load : host.loads) {
    if (load.occupant.footprint && view.counts(load)) visit(Resident::of(host, load));
  }
  for (const Footprint* pod : view.added_on(host)) visit(Resident{pod, &host});
}

// Visits, on every node, those of the candidates and of the plan's members for which `wanted`
// holds, but no nominated pod. `counts` says which loads to include.
template <typename Wanted, typename Counts, typename Visit>
void for_each_among(const View& view, const Candidates& candidates, Wanted wanted, Counts counts,
                    Visit visit) {
  candidates.for_each([&](const Footprint& pod) {
    if (pod.hosts().empty() || !wanted(pod)) return;
    for (uint32_t position = 0; position < pod.hosts().size(); ++position) {
      const Host& host = *view.fleet().find(pod.hosts()[position]);
      const Load& load = host.load_of(pod, position);
      if (host.present && load.kind != LoadKind::kNominated && counts(load)) {
        visit(Resident::of(host, load));
      }
    }
  });
  for (const View::Added& added : view.added()) {
    if (!wanted(*added.pod)) continue;
    for (const Host* host : added.hosts) visit(Resident{added.pod, host});
  }
}

template <typename Wanted, typename Visit>
void for_each_among(const View& view, const Candidates& candidates, Wanted wanted, Visit visit) {
  for_each_among(
      view, candidates, wanted, [&view](const Load& load) { return view.counts(load); },
      std::move(visit));
}

}  // namespace slicepack::rules
