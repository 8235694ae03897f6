#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "placement/objection.h"
#include "placement/rules/residents.h"

namespace slicepack::rules {

// The topology keys on which either pod's required anti-affinity keeps the two apart.
std::vector<std::string_view> keys_apart(const Catalog& catalog, const Footprint& a,
                                         const Footprint& b);

// Required pod anti-affinity, in both directions: the pod's own terms, and those of other pods. A
// node without a term's topology key is free of that term.
class AntiAffinity {
 public:
  AntiAffinity(const View& view, const Footprint& pod);

  std::optional<Objection> check(const Host& host);
  // Visits each pod in the way, anywhere, with the topology key on which it conflicts.
  void for_each_repelled(const std::function<void(const Resident&, std::string_view)>& visit) const;

 private:
  // The pods that one of the pod's terms selects, or that select it on one topology key.
  //
  // Workloads under exclusive placement all repel each other, so there can be as many candidates as
  // the cluster has pods, while a plan asks about a few small domains. The domains are searched one
  // by one, for as long as that is cheaper than one pass over the candidates.
  struct Repulsion {
    std::string_view key;
    const PodAffinityTerm* own_term = nullptr;
    Candidates candidates;
    size_t spent = 0;
    bool complete = false;
    std::unordered_map<std::string_view, Culprit> by_domain;
  };

  [[nodiscard]] bool repels(const Repulsion& repulsion, const Footprint& other) const;
  Culprit in_domain(Repulsion& repulsion, std::string_view domain, const Host& host);
  void complete(Repulsion& repulsion);
  bool heeds_nominated_pods();

  const View& view_;
  const Footprint& pod_;
  std::vector<Repulsion> repulsions_;
};

}  // namespace slicepack::rules
