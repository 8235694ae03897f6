#include "chaos/gke.h"

#include <algorithm>

#include "chaos/picture.h"

namespace slicepack::chaos {
namespace {

bool is_in(const DynamicSlice& slice, const Site& site) {
  return site.dynamic && (slice.partitions[0] == fmt::format("pool{}", site.pool) ||
                          slice.partitions[0] == fmt::format("half{}", site.half));
}

// Null once it has gone, even if another has its name.
const DynamicSlice* still(const World& world, const DynamicSlice& slice) {
  const auto found = world.slices().find(slice.key);
  return found != world.slices().end() && found->second.uid == slice.uid ? &found->second : nullptr;
}

bool has_pods(const World& world, const DynamicSlice& slice, const PodTest& test) {
  return Picture::of_truth(world).count([&](const Placed& p) {
    return p.uses_room() && p.workload().request.chips > 0 && is_in(slice, world.site(p.site)) &&
           test(p);
  }) > 0;
}

void set_labels(World& world, const DynamicSlice& slice) {
  for (int index = 0; index < std::ssize(world.scenario.sites); ++index) {
    if (!is_in(slice, world.site(index))) continue;
    world.time.after(world.dice.up_to(1s), [&world, slice, index] {
      const DynamicSlice* now = still(world, slice);
      if (now == nullptr || now->terminating) return;
      for (int other = 0; other < std::ssize(world.scenario.sites); ++other) {
        // A node may have been replaced meanwhile.
        Site& site = world.scenario.sites[other];
        if (!site.name.starts_with(world.site(index).name)) continue;
        site.formed = slice.key;
        site.formed_as = slice.topology;
        world.refresh_node(other);
      }
    });
  }
}

void activate(World& world, DynamicSlice slice) {
  const DynamicSlice* now = still(world, slice);
  if (now == nullptr || now->terminating) return;
  const bool overlaps = std::ranges::any_of(world.slices(), [&](const auto& other) {
    return other.first != slice.key &&
           std::ranges::any_of(world.scenario.sites, [&](const Site& site) {
             return is_in(slice, site) && is_in(other.second, site);
           });
  });
  if (overlaps || world.dice.percent(world.scenario.faults.failed_writes)) {
    ++world.tally[overlaps ? "slices that overlapped another" : "slices that failed or hung"];
    if (!overlaps && world.dice.percent(50)) return;
    slice.failure = "SliceCreationFailed";
  } else {
    ++world.tally["slices formed"];
    slice.ready = true;
    world.were_ready.insert(slice.uid);
    set_labels(world, slice);
  }
  world.put_slice(slice);
}

void dissolve(World& world, DynamicSlice slice) {
  slice.terminating = true;
  slice.ready = false;
  world.put_slice(slice);
  world.time.after(world.dice.up_to(3s), [&world, slice] {
    for (int index = 0; index < std::ssize(world.scenario.sites); ++index) {
      if (world.site(index).formed != slice.key) continue;
      world.scenario.sites[index].formed.clear();
      world.refresh_node(index);
    }
    world.remove_slice(slice.key);
  });
}

bool is_broken(const World& world, const Site& site) {
  int usable = 0;
  for (const auto& [index, node] : world.truth().nodes)
    usable += world.site(index).pool == site.pool && world.truth().usable(index) ? 1 : 0;
  return usable != hosts_of(site.hardware);
}

}  // namespace

void apply_write(World& world, const CreateSlice& write) {
  if (world.slices().contains(write.slice.key)) return;
  DynamicSlice slice = write.slice;
  slice.uid = std::to_string(world.time.steps());
  world.put_slice(slice);
  world.time.after(world.dice.up_to(5s), [&world, slice] { activate(world, slice); });
}

void apply_write(World& world, const DeleteSlice& write) {
  const DynamicSlice* found = still(world, {.key = write.name, .uid = write.uid});
  if (found == nullptr || found->terminating) return;
  DynamicSlice slice = *found;
  require(!slice.owner, "capacity", "{} is not ours to delete", slice.key);
  // Others' pods can land on it faster than any watch shows.
  const auto is_ours = [](const Placed& p) { return p.workload().kind != Kind::kRival; };
  require(!world.were_ready.contains(slice.uid) || !has_pods(world, slice, is_ours), "capacity",
          "{} is deleted under its pods", slice.key);
  dissolve(world, slice);
}

void upset_slice(World& world) {
  if (world.slices().empty()) return;
  const DynamicSlice well =
      std::next(world.slices().begin(), world.dice.below(world.slices().size()))->second;
  if (!well.ready) return;
  DynamicSlice upset = well;
  upset.ready = false;
  upset.in_doubt = world.dice.percent(50);
  if (!upset.in_doubt) upset.failure = "FAILED";
  ++world.tally[upset.in_doubt ? "health probes that failed" : "slices that failed and recovered"];
  world.put_slice(upset);
  world.time.after(world.dice.up_to(30s), [&world, well] {
    if (const DynamicSlice* now = still(world, well); now != nullptr && !now->terminating)
      world.put_slice(well);
  });
}

void add_owned_slice(World& world) {
  const auto site = std::ranges::find_if(world.scenario.sites, &Site::dynamic);
  if (site == world.scenario.sites.end()) return;
  ++world.tally["slices of other controllers"];
  const bool is_half = world.dice.percent(50);
  const DynamicSlice slice{.key = "theirs",
                           .uid = "theirs",
                           .topology = is_half ? "2x2x2" : "2x2x4",
                           .partitions = {is_half ? fmt::format("half{}", site->half)
                                                  : fmt::format("pool{}", site->pool)},
                           .ready = true,
                           .owner = SliceOwner{"elsewhere", "job"}};
  world.put_slice(slice);
  set_labels(world, slice);
  world.time.after(world.dice.up_to(world.scenario.storm),
                   [&world, slice] { dissolve(world, slice); });
}

void apply_write(World& world, const MarkNode& write) {
  const int index = world.site_named(write.node);
  Site& site = world.scenario.sites[index];
  if (!world.truth().nodes.contains(index) ||
      (site.stranded == write.stranded && site.kept == write.kept))
    return;
  world.tally["hosts tainted as stranded"] += write.stranded && !site.stranded ? 1 : 0;
  world.tally["slices kept from scale-down"] += write.kept && !site.kept ? 1 : 0;
  site.stranded = write.stranded;
  site.kept = write.kept;
  world.refresh_node(index);
}

void apply_write(World& world, const ReleaseClaim& write) {
  const int id = id_of(write.name);
  const auto claim = world.claims().find(id);
  if (claim == world.claims().end() || claim->second.version != write.version) return;
  require(world.truth().pod(id)->site == kNone, "capacity", "claim {} is taken from a bound pod",
          id);
  ++world.tally["claims released"];
  world.edit_claim(id, [](ResourceClaim& edited) { edited = {{edited.key, edited.requests}}; });
}

void audit_capacity_of(const World& world, const SimPod& pod) {
  const Site& site = world.site(pod.site);
  const Workload& w = *pod.workload;
  if (w.by_claim) {
    require(world.claims().at(pod.id).node == site.name, "capacity",
            "{} is bound without its chips", pod.name());
  }
  if (!site.dynamic || w.request.chips == 0) return;
  const auto slice = world.slices().find(site.formed);
  // It may have failed since, faster than any watch shows.
  require(slice != world.slices().end() && world.were_ready.contains(slice->second.uid) &&
              !slice->second.terminating &&
              slice->second.topology == (w.wants_half ? "2x2x2" : "2x2x4"),
          "capacity", "{} is bound outside a ready slice of its shape", pod.name());
}

void audit_capacity(const World& world) {
  const Picture truth = Picture::of_truth(world);
  const auto any_waiter = [&](Hardware hardware, const PodTest& test) {
    return truth.count([&](const Placed& p) {
      return p.waits() && p.workload().hardware == hardware && test(p);
    }) > 0;
  };
  for (const auto& [name, slice] : world.slices()) {
    require(has_pods(world, slice, anyone) || any_waiter(Hardware::kCube, anyone) ||
                truth.count([](const Placed& p) { return p.runs() && p.workload().is_set; }) > 0,
            "leak", "slice {} serves nobody", name);
  }
  for (const auto& [index, node] : world.truth().nodes) {
    const Site& site = world.site(index);
    const bool is_idle = truth.count([&](const Placed& p) {
      return p.uses_room() && p.site == index && p.workload().request.chips > 0;
    }) == 0;
    require(
        !site.stranded || (is_idle && any_waiter(site.hardware, anyone) && is_broken(world, site)),
        "leak", "{} is still tainted", site.name);
    require(!site.kept || truth.count([](const Placed& p) { return p.workload().is_set; }) > 0,
            "leak", "{} is still kept from scale-down", site.name);
  }
  for (const auto& [id, claim] : world.claims()) {
    const SimPod& pod = *world.truth().pod(id);
    // A gang with a pod that is refused or missing goes to the barrier again and again.
    require(!claim.allocated || pod.site != kNone || pod.workload->flawed(), "leak",
            "the claim of {} stays allocated", pod.name());
  }
}

}  // namespace slicepack::chaos
