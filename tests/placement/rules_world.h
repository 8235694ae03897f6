#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <string>
#include <vector>

#include "model/keys.h"
#include "placement/diagnosis.h"
#include "placement/planner.h"
#include "placement/rules/check.h"
#include "support/builders.h"

// A fleet with pods and volumes, for the tests of the rules.
namespace slicepack::rules_test {

using Names = std::vector<std::string>;
using test::NodeBuilder;
using test::PodBuilder;

inline const std::string kZone = "topology.kubernetes.io/zone";
inline const std::string kHost(keys::kHostname);
inline const std::string kPool(keys::kNodePool);

inline OwnerId owner(int number) { return PodId(number); }

inline PodSelector app(const std::string& name) { return {{"app", Operator::kIn, {name}}}; }
inline PodBuilder pod(std::string_view name, std::string_view of = "") {
  return PodBuilder(name).label("app", of.empty() ? name : of).wants(kCpu, "1");
}
inline Pod with_port(Pod p, HostPort port) {
  p.rules.edit().host_ports.push_back(std::move(port));
  return p;
}
inline Pod near(Pod p, PodAffinityTerm term) {
  p.rules.edit().affinity.push_back(std::move(term));
  return p;
}
inline Pod away(Pod p, PodAffinityTerm term) {
  p.rules.edit().anti_affinity.push_back(std::move(term));
  return p;
}
inline Pod spread(Pod p, SpreadConstraint constraint) {
  p.rules.edit().spread.push_back(std::move(constraint));
  return p;
}
inline Pod mounting(Pod p, const std::string& claim) {
  p.rules.edit().claims.push_back({claim});
  return p;
}
// As JobSet's exclusive placement writes it.
inline Pod exclusive(Pod p, const std::string& job) {
  p.labels.set("job-key", job);
  p = near(p, {{{"job-key", Operator::kIn, {job}}}, kPool, {}, PodSelector()});
  return away(p, {{{"job-key", Operator::kExists}, {"job-key", Operator::kNotIn, {job}}},
                  kPool,
                  {},
                  PodSelector()});
}

class World {
 public:
  World() {
    for (const CatalogResource& resource : kCatalogResources)
      fleet.catalog().set_watched(resource.id, true);
    fleet.catalog().put(Namespace{"default"});
  }

  // Each is in the zone of its first letter.
  void add_nodes(const Names& names, int cpus = 8) {
    for (const std::string& name : names) {
      fleet.put_node(NodeBuilder(name)
                         .label(kHost, name)
                         .label(kZone, name.substr(0, 1))
                         .has(kCpu, std::to_string(cpus)));
    }
  }
  void add_slices(const Names& pools) {
    for (const std::string& pool : pools) {
      for (Node node : test::tpu_pool(pool, "4x4")) {
        node.labels.set(kZone, pool.substr(0, 1));
        fleet.put_node(std::move(node));
      }
    }
  }
  // A claim, bound to a volume of the same name that is in the zone, if one is given.
  void add_volume(const std::string& name, const std::string& zone = "", bool once = false) {
    PersistentVolume volume{.key = name, .csi = CsiVolume{"disk", name}};
    if (!zone.empty()) volume.node_affinity = {{{.expressions = {{kZone, Operator::kIn, {zone}}}}}};
    fleet.catalog().put(volume);
    fleet.catalog().put(PersistentVolumeClaim{
        .key = "default/" + name, .volume = name, .bound = true, .read_write_once_pod = once});
  }

  LoadRef run(const Pod& p, const std::string& node, int by = 1,
              LoadKind kind = LoadKind::kRunning) {
    const PodRef* ref = kind == LoadKind::kReserved ? nullptr : &refs_.emplace_back(p.ref);
    return fleet.add_load(node, owner(by), kind, p.requests, {footprint(p), ref});
  }
  FootprintPtr footprint(const Pod& p) const { return fleet.footprints().intern(p); }

  Names allowed(const Pod& p, const View& view) const {
    const FootprintPtr own = footprint(p);
    rules::Check check(view, *own);
    Names names;
    for (const Host* host : fleet.select({})) {
      if (!check.on(*host)) names.push_back(host->name());
    }
    std::ranges::sort(names);
    return names;
  }
  Names allowed(const Pod& p) const { return allowed(p, View(fleet)); }
  std::string objection(const Pod& p, const std::string& node) const {
    const FootprintPtr own = footprint(p);
    const View view(fleet);
    const auto found = rules::Check(view, *own).on(*fleet.find(node));
    return found ? describe(*found, Detail::kStable) : "";
  }

  // With TPU pods it wants a 4x4 slice, outside which the others sit.
  GangRequest gang(const std::vector<Pod>& pods) {
    GangRequest made;
    const auto on_tpu = [](const Pod& p) { return p.requests.tpus() > 0; };
    if (std::ranges::any_of(pods, on_tpu)) {
      made.slice = SliceRule{.topologies = {"4x4"}, .chips_per_host = 4, .hosts = 4};
    } else {
      made.levels = {{std::string(kNodeNameKey), Strategy::kPack}};
    }
    for (const Pod& p : pods) {
      made.members.push_back(
          {.need = needs_.intern({p.requests, p.tolerations, {Selector::of(p)}}, nullptr),
           .outside = made.slice && !on_tpu(p),
           .footprint = footprint(p)});
    }
    return made;
  }
  Found<Names> place(const Request& request) const {
    Budget budget;
    const auto placement = plan(View(fleet), request, budget);
    if (!placement) return std::unexpected(placement.error());
    Names names;
    for (const GangPlacement& each : placement->gangs) {
      for (const Host* host : each.hosts) names.push_back(host != nullptr ? host->name() : "");
    }
    return names;
  }
  Found<Names> place(const std::vector<Pod>& pods) { return place(Request{.gangs = {gang(pods)}}); }
  std::string why_not(const Request& request) const {
    const auto found = place(request);
    return found ? "it fits"
                 : describe(diagnose(View(fleet), request, found.error()), Detail::kStable);
  }
  std::string why_not(const std::vector<Pod>& pods) {
    return why_not(Request{.gangs = {gang(pods)}});
  }

  Fleet fleet{{}};

 private:
  NeedPool needs_;
  std::deque<PodRef> refs_;
};

// Copies that differ in name and rank, as a Job's pods do.
inline std::vector<Pod> times(int count, const Pod& model) {
  std::vector<Pod> pods(count, model);
  for (int i = 0; i < count; ++i) {
    pods[i].ref.name += "-" + std::to_string(i);
    pods[i].labels.set("rank", std::to_string(i));
  }
  return pods;
}

// The first letter of each.
inline std::string zones_of(const Found<Names>& names) {
  if (!names) return names.error() == Miss::kNoFit ? "no fit" : "undecided";
  std::string zones;
  for (const std::string& name : *names) zones += name.substr(0, 1);
  std::ranges::sort(zones);
  return zones;
}

}  // namespace slicepack::rules_test
