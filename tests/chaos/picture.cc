#include "chaos/picture.h"

#include <algorithm>
#include <set>

#include <ranges>
#include "model/keys.h"

namespace slicepack::chaos {
namespace {

// A gang of the unit, and what its running members fix.
struct Remainder {
  int members = 0;
  std::set<int> sites;
  std::set<int> barred;  // By the host port or anti-affinity of a member that does not end.
  std::set<int> pools;   // That its followers are tied to.
  bool is_head = false;
  bool has_finished_leader = false;
  bool any_live = false;
  bool any_succeeded = false;

  [[nodiscard]] bool done() const { return any_succeeded && !any_live; }
};

// A Deployment's unbound pods are in no gang yet, so they stand for a new one.
std::vector<Remainder> remainders(const Picture& picture, const Placed& member,
                                  const PodTest& has_room = &Placed::runs) {
  const Workload& w = member.workload();
  std::vector<Remainder> gangs(w.is_set ? w.gangs : 1, {.members = w.size});
  if (w.head) gangs.push_back({.members = 1, .is_head = true});
  for (const auto& [id, other] : picture.pods) {
    if (!other.in_unit_of(member)) continue;
    Remainder& gang = gangs[w.is_set ? other.pod->slot / w.size : 0];
    gang.any_live |= other.pod->live();
    gang.any_succeeded |= other.succeeded();
    gang.has_finished_leader |= other.succeeded() && other.pod->slot % w.size == 0;
    if (has_room(other) || other.succeeded()) --gang.members;
    if (other.runs()) gang.sites.insert(other.site);
    if (w.in_pod_spec && other.pod->stuck()) gang.barred.insert(other.site);
    if (other.waits() && other.is_member() && other.pod->pinned_pool != kNone)
      gang.pools.insert(other.pod->pinned_pool);
  }
  // Followers do not confine a leader that is still to be placed.
  for (Remainder& gang : gangs) {
    if (w.pins.empty() && !gang.has_finished_leader) gang.pools.clear();
  }
  // Only its Job can tell that a gang without live pods has work left.
  const bool shows_work_left = w.kind == Kind::kJobSet && w.owner_is_readable;
  std::erase_if(gangs, [&](const Remainder& gang) {
    return gang.members <= 0 || (gang.done() && !shows_work_left);
  });
  return gangs;
}

// In the gang's own domain, or the roomiest if it has none yet.
int most_seats(const Picture& picture, const Workload& w, const Remainder& gang,
               const std::vector<Amount>& room) {
  const auto domain = [&](int index) {
    const Site& site = picture.world->site(index);
    if (w.owns_slices()) return w.slice_at(site);
    return w.rule == Rule::kOneRack ? site.rack : 0;
  };
  std::map<int, int> seats_in;
  int most = 0;
  for (const auto& [site, node] : picture.cluster.nodes) {
    if (w.rule == Rule::kOwnNodes && (gang.sites.contains(site) || gang.barred.contains(site)))
      continue;
    if (gang.sites.empty() || domain(site) == domain(*gang.sites.begin())) {
      most = std::max(most, seats_in[domain(site)] += picture.seats(w, site, room));
    }
  }
  return most;
}

// Of an elastic set.
struct ElasticCount {
  int lacking = 0;  // Its first gangs that do not run.
  bool lacks_head = false;
  std::vector<int> extras;  // Its further gangs that do.
};

ElasticCount count_gangs(const Picture& picture, const Workload& set) {
  const auto runs = [&](bool is_extra, int gang, int size) {
    int running = 0;
    int succeeded = 0;
    for (const auto& [id, p] : picture.pods) {
      if (&p.workload().owner() != &set || p.workload().is_extra() != is_extra ||
          p.pod->gang() != gang)
        continue;
      running += p.runs() && !picture.is_on_lost_node(p) ? 1 : 0;
      succeeded += p.succeeded() ? 1 : 0;
    }
    return running + succeeded >= size;
  };
  ElasticCount count{.lacks_head = set.head && !runs(false, set.gangs, 1)};
  for (int gang = 0; gang < set.gangs; ++gang) count.lacking += runs(false, gang, set.size) ? 0 : 1;
  for (int gang = 0; gang < set.extra_gangs; ++gang) {
    if (runs(true, gang, set.size)) count.extras.push_back(gang);
  }
  return count;
}

}  // namespace

Placed Placed::of(const PodPtr& pod) {
  return {pod, pod->site, std::string(pod->object.annotations.get(keys::kAssignedGang))};
}

bool Placed::is_member() const {
  return !pod->object.gated && pod->object.annotations.get("slicepack.io/rank").empty();
}

bool Placed::in_gang_of(const Placed& other) const {
  const Workload& w = workload();
  if (&w != &other.workload()) return false;
  if (!w.is_gang() || w.queues) return pod->id == other.pod->id;
  if (w.kind == Kind::kDeployment) {
    return w.pins.empty() ? assigned == other.assigned : pod->pinned_pool == other.pod->pinned_pool;
  }
  // A Job that its JobSet has made anew is a new gang.
  return pod->slot / w.size == other.pod->slot / w.size &&
         (w.kind != Kind::kJobSet ||
          (pod->attempt == other.pod->attempt && pod->incarnation == other.pod->incarnation));
}

bool Placed::in_unit_of(const Placed& other) const {
  if (!workload().is_set) return in_gang_of(other);
  // Only a JobSet's pods show which attempt they are of.
  return pod->workload == other.pod->workload &&
         (workload().kind != Kind::kJobSet || pod->attempt == other.pod->attempt);
}

Picture Picture::of_truth(const World& world) {
  Picture picture{.world = &world, .cluster = {.nodes = world.truth().nodes}};
  for (const auto& [id, pod] : world.truth().pods) picture.pods[id] = Placed::of(pod);
  return picture;
}

const Placed* Picture::find(int id) const {
  const auto found = pods.find(id);
  return found == pods.end() ? nullptr : &found->second;
}

bool Picture::has_started(const Placed& member) const {
  return count([&](const Placed& p) { return p.runs() && !p.evicted && p.in_unit_of(member); }) > 0;
}

int Picture::lacks(const Placed& member) const {
  const Workload& w = member.workload();
  return w.members() - arrived(member, &Placed::runs);
}

const DynamicSlice* Picture::slice_at(int site) const {
  const auto node = cluster.nodes.find(site);
  if (slices.empty() || node == cluster.nodes.end()) return nullptr;
  const auto slice = slices.find(std::string(node->second->object.labels.get(keys::kDynamicSlice)));
  return slice != slices.end() ? &slice->second : nullptr;
}

bool Picture::is_on_lost_node(const Placed& pod) const {
  const DynamicSlice* slice =
      pod.runs() && pod.part().request.chips > 0 ? slice_at(pod.site) : nullptr;
  if (slice != nullptr && !slice->failure.empty()) return true;
  const auto node = cluster.nodes.find(pod.site);
  return pod.runs() && (node == cluster.nodes.end() || node->second->health == Health::kNotReady);
}

bool Picture::is_stopped(const Placed& member) const {
  return lacks(member) > 0 ||
         count([&](const Placed& p) { return p.in_unit_of(member) && is_on_lost_node(p); }) > 0;
}

bool Picture::is_short(const Placed& member) const {
  const Workload& w = member.workload();
  if (w.spare_workers > 0) {
    const int lost =
        count([&](const Placed& p) { return p.in_unit_of(member) && is_on_lost_node(p); });
    return lacks(member) + lost > count([&](const Placed& p) {
             return p.workload().adds_to == &w && p.runs() && !is_on_lost_node(p);
           });
  }
  if (!w.is_elastic_set() || (w.is_extra() && is_stopped(member))) return is_stopped(member);
  const ElasticCount gangs = count_gangs(*this, w.owner());
  return gangs.lacks_head || gangs.lacking > std::ssize(gangs.extras);
}

int Picture::gangs_stood_in_for(const Placed& member) const {
  const Workload& w = member.workload();
  if (!w.is_elastic_set() || w.is_extra()) return 0;
  const ElasticCount gangs = count_gangs(*this, w);
  return std::min(gangs.lacking, static_cast<int>(gangs.extras.size()));
}

bool Picture::is_spare(const Placed& member) const {
  if (!member.workload().is_extra()) return member.workload().adds_to != nullptr;
  const ElasticCount gangs = count_gangs(*this, member.workload().owner());
  return !std::ranges::contains(gangs.extras | std::views::take(gangs.lacking), member.pod->gang());
}

bool Picture::has_outlived_workers(const Placed& member) const {
  const auto nobody = [](const Placed& /*placed*/) { return false; };
  return member.workload().head &&
         std::ranges::all_of(remainders(*this, member, nobody), &Remainder::is_head);
}

Time Picture::waits_since(const Placed& member) const {
  Time newest = Time::min();
  Time oldest_member = Time::max();
  for (const auto& [id, other] : pods) {
    if (!other.pod->live() || !other.in_unit_of(member)) continue;
    newest = std::max(newest, other.pod->object.created);
    if (other.is_member()) oldest_member = std::min(oldest_member, other.pod->object.created);
  }
  return member.workload().kind == Kind::kDeployment ? newest : oldest_member;
}

int Picture::count(const PodTest& test) const {
  return static_cast<int>(
      std::ranges::count_if(pods, [&](const auto& entry) { return test(entry.second); }));
}

std::vector<Amount> Picture::room(const PodTest& present) const {
  std::vector<Amount> left;
  left.reserve(world->scenario.sites.size());
  for (const Site& site : world->scenario.sites) left.push_back(site.capacity);
  for (const auto& [id, placed] : pods) {
    if (placed.uses_room() && present(placed)) {
      left[placed.site] = left[placed.site] - placed.part().request;
    }
  }
  for (const auto& [workload, site] : set_aside)
    left[site] = left[site] - workload->part_on(world->site(site)).request;
  return left;
}

int Picture::seats(const Workload& workload, int index, const std::vector<Amount>& room) const {
  const Site& site = world->site(index);
  if (!cluster.usable(index) || !workload.accepts(site) || (workload.wants_ssd && !site.ssd)) {
    return 0;
  }
  // Only a gang's reservation takes our taint off.
  const auto& taints = cluster.nodes.at(index)->object.taints;
  if (!workload.is_gang() && std::ranges::contains(taints, keys::kStrandedTaint, &Taint::key))
    return 0;
  const int count = room[index].times(workload.request);
  return workload.rule == Rule::kOwnNodes ? std::min(count, 1) : count;
}

int Picture::arrived(const Placed& member, const PodTest& test) const {
  const Workload& w = member.workload();
  int count = w.members();
  for (const Remainder& gang : remainders(*this, member, test)) count -= gang.members;
  return count;
}

std::vector<int> Picture::open_slices(const Workload& workload, int members,
                                      const PodTest& present) const {
  const std::vector<Amount> left = room(present);
  std::set<int> owned;
  const auto slice_label = [this](int site) {
    const auto node = cluster.nodes.find(site);
    return node != cluster.nodes.end() ? node->second->object.labels.get(keys::kDynamicSlice) : "";
  };
  const auto own = [&](const Workload& theirs, int at) {
    if (!theirs.owns_slices() || !cluster.nodes.contains(at)) return;
    for (const auto& [site, node] : cluster.nodes) {
      if (theirs.slice_at(world->site(site)) == theirs.slice_at(world->site(at)))
        owned.insert(site);
    }
  };
  for (const auto& [id, owner] : pods) {
    if (owner.runs() && present(owner)) own(owner.part(), owner.site);
    if (!owner.uses_room() || !present(owner) || owner.part().request.chips == 0) continue;
    // No other slice can be formed of any part of a Slice that still has a pod.
    const std::string_view formed = slice_label(owner.site);
    for (const auto& [site, node] : cluster.nodes) {
      if (!formed.empty() && slice_label(site) == formed) owned.insert(site);
    }
  }
  for (const auto& [theirs, site] : set_aside) own(theirs->part_on(world->site(site)), site);
  std::map<int, std::pair<int, int>> idle_and_seats;
  for (const auto& [index, node] : cluster.nodes) {
    const Site& site = world->site(index);
    if (!workload.accepts(site) || !cluster.usable(index) || owned.contains(index) ||
        left[index].chips < site.capacity.chips) {
      continue;
    }
    auto& [idle, free_seats] = idle_and_seats[workload.slice_at(site)];
    ++idle;
    free_seats += seats(workload, index, left);
  }
  std::vector<int> open;
  for (const auto& [slice, counts] : idle_and_seats) {
    if (counts.first == workload.slice_hosts() && counts.second >= members) {
      open.push_back(slice);
    }
  }
  return open;
}

void Picture::unplace_gang_of(const Placed& member) {
  for (auto& [id, placed] : pods) {
    if (placed.runs() && placed.in_gang_of(member)) placed.site = kNone;
  }
}

bool Picture::has_room_for_unit(const Placed& member, const PodTest& present) const {
  const Workload& w = member.workload();
  const std::vector<Amount> left = room(present);
  const auto lacks_its_host = [&](const Placed& p) {
    const auto is_in_its_place = [&p](const Placed& other) {
      return other.runs() && other.in_gang_of(p) && other.pod->slot == p.pod->slot;
    };
    return p.waits() && p.in_unit_of(member) && count(is_in_its_place) == 0 &&
           seats(w, world->site_named(w.pins[p.pod->slot]->name), left) == 0;
  };
  if (!w.pins.empty() && count(lacks_its_host) > 0) return false;
  int slices_wanted = 0;
  std::map<int, int> wanted_in_pool;
  int most_members = 0;
  int wanted_anywhere = 0;
  for (const Remainder& gang : remainders(*this, member)) {
    if (gang.is_head) {
      if (most_seats(*this, *w.head, gang, left) == 0) return false;
      continue;
    }
    if (w.owns_slices() && gang.sites.empty()) {
      ++slices_wanted;
      if (gang.pools.size() > 1) return false;
      for (const int pool : gang.pools) ++wanted_in_pool[pool];
      most_members = std::max(most_members, gang.members);
      continue;
    }
    // The gangs of a set that owns no slices share one domain.
    const int wanted = w.owns_slices() ? gang.members : wanted_anywhere += gang.members;
    if (most_seats(*this, w, gang, left) < wanted) return false;
  }
  if (slices_wanted == 0) return true;
  const std::vector<int> open = open_slices(w, most_members, present);
  // A slice goes by the number of its first site.
  for (const int slice : open) --wanted_in_pool[world->site(slice).pool];
  return std::ssize(open) >= slices_wanted &&
         std::ranges::none_of(wanted_in_pool, [](const auto& entry) { return entry.second > 0; });
}

void Picture::check_neighbours(const Placed& placed) const {
  const Workload& w = placed.part();
  const Site& here = world->site(placed.site);
  const std::string& name = placed.pod->name();
  require(w.accepts(here) && (here.ssd || !w.wants_ssd), "G1", "{} does not select {}", name,
          here.name);
  int members = 1;
  for (const auto& [id, other] : pods) {
    if (id == placed.pod->id || !other.runs() || other.deleted || !other.workload().is_gang())
      continue;
    const Site& there = world->site(other.site);
    if (other.in_gang_of(placed)) {
      ++members;
      const bool apart = (w.owns_slices() && w.slice_at(here) != w.slice_at(there)) ||
                         (w.rule == Rule::kOneRack && here.rack != there.rack) ||
                         (w.rule == Rule::kOwnNodes && &here == &there);
      require(!apart, "G1", "{} is on {}, but {} of its gang is on {}", name, here.name,
              other.pod->name(), there.name);
    } else if (w.request.chips > 0 && other.part().owns_slices()) {
      // A gang whose every node has vanished gives up its slice, and a sub-slice can be whole again
      // before the rest of the pool is.
      // Of two such bindings, either may land first.
      const bool has_vanished =
          there.replaced || (here.replaced && !cluster.nodes.contains(placed.site));
      if (has_vanished || (there.pool_lost_a_node && w.wants_half != other.workload().wants_half)) {
        continue;
      }
      const bool halves = w.wants_half && other.workload().wants_half;
      require(halves ? here.half != there.half : here.pool != there.pool, "G3",
              "{} is on {}, in the slice of {} on {}", name, here.name, other.pod->name(),
              there.name);
    }
  }
  require(members <= w.size, "G3", "{} makes its gang one too many", name);
}

}  // namespace slicepack::chaos
