#include "chaos/witness.h"

#include "chaos/progress.h"
#include "chaos/promises.h"

#include <algorithm>
#include <utility>

namespace slicepack::chaos {
namespace {

bool goes_with(const Placed& pod, const Placed& victim, EvictionCause cause) {
  return cause == EvictionCause::kRelocation ? pod.in_gang_of(victim) : pod.in_unit_of(victim);
}

}  // namespace

void Witness::set_mode(Mode mode) {
  mode_ = mode;
  if (mode != Mode::kStandby) return;
  for (const auto& [pod, binding] : std::map(bindings_)) {
    if (binding == Binding::kUnknown) forget_binding(pod);
  }
  for (auto& [id, placed] : shown_.pods) placed.evicted = false;
}

void Witness::restore(const state::State& stored, const std::vector<KeptRoom>& rooms) {
  kept_ = read_kept(world_, rooms);
  for (const state::Eviction& eviction : stored.evictions) condemned_.insert(id_of(eviction.uid));
}

void Witness::show(const Change& change) {
  if (change.of_node) return change.apply_to(shown_.cluster);
  only_met_.erase(change.id);
  if (!change.pod || change.pod->site != kNone) bindings_.erase(change.id);
  if (!change.pod || (change.pod->site == kNone && claimless_.contains(change.id) &&
                      !bindings_.contains(change.id))) {
    if (shown_.pods.erase(change.id) > 0) deleted_.insert(change.id);
    return;
  }
  Placed& placed = shown_.pods[change.id];
  const Placed before = placed;
  if (!bindings_.contains(change.id)) placed = Placed::of(change.pod);
  placed.pod = change.pod;
  placed.evicted =
      before.evicted || (deleted_.contains(change.id) && condemned_.contains(change.id));
  placed.deleted = before.deleted;
}

void Witness::claim_gone(int pod) {
  claimless_.insert(pod);
  const Placed* placed = shown_.find(pod);
  if (placed != nullptr && placed->site == kNone) show({.id = pod});
}

void Witness::show_slice(const std::string& name, const std::optional<CatalogObject>& slice) {
  shown_.slices.erase(name);
  if (slice) shown_.slices[name] = std::get<DynamicSlice>(*slice);
}

void Witness::retain(const Cluster& listed) {
  shown_.cluster.nodes = listed.nodes;
  std::erase_if(shown_.pods, [&](const auto& entry) { return !listed.pod(entry.first); });
  std::erase_if(bindings_, [&](const auto& entry) { return !listed.pod(entry.first); });
}

void Witness::meet(const PodPtr& pod) {
  if (deleted_.contains(pod->id)) return;
  if (shown_.pods.try_emplace(pod->id, Placed{pod}).second || only_met_.contains(pod->id))
    only_met_[pod->id] = world_.time.now();
}

// An engine believes a call about a pod for two minutes.
void Witness::forget_old_calls() {
  std::erase_if(only_met_, [this](const auto& entry) {
    const auto& [pod, met_at] = entry;
    const bool is_over =
        met_at + 2min < world_.time.now() && !world_.truth().pod(pod) && !bindings_.contains(pod);
    if (is_over) shown_.pods.erase(pod);
    return is_over;
  });
}

void Witness::filtered(const PodPtr& pod, const std::vector<int>& offered,
                       const FilterResult& result) {
  meet(pod);
  for (const size_t index : result.allowed) allowed_.emplace(pod->id, offered.at(index));
  if (!result.allowed.empty()) return;
  require(!result.rejected.empty() && result.rejected[0].text.size() > kMessagePrefix.size(), "G7",
          "{} is rejected without a reason", pod->name());
}

void Witness::preempted(const PodPtr& pod, const std::vector<PreemptCandidate>& candidates,
                        const std::vector<size_t>& kept) {
  meet(pod);
  for (const size_t index : kept) {
    require(!pod->workload->is_gang(), "G6", "member {} may preempt by itself", pod->name());
    for (const std::string& uid : candidates.at(index).victim_uids) {
      const PodPtr victim = world_.truth().pod(id_of(uid));
      require(!victim || !victim->live() || !victim->workload->is_gang(), "G6",
              "{} may preempt pod {}, a gang's member", pod->name(), uid);
    }
  }
}

void Witness::called(CallId call, const SimPod& pod, int site) {
  calls_[call] = {pod.id, site, world_.time.now(),
                  pod.workload->is_gang() ? Amount() : reserved_on(site)};
}

void Witness::forget_binding(int pod) {
  bindings_.erase(pod);
  Placed& placed = shown_.pods.at(pod);
  placed = Placed::of(placed.pod);
  if (claimless_.contains(pod)) claim_gone(pod);
}

void Witness::binding_done(int pod, WriteResult result) {
  if (!bindings_.contains(pod)) return;
  if (result == WriteResult::kGone) {
    show({.id = pod});
  } else if (result == WriteResult::kDone) {
    bindings_[pod] = Binding::kDone;
  } else if (result == WriteResult::kRefused || mode_ == Mode::kStandby) {
    forget_binding(pod);
  } else {
    bindings_[pod] = Binding::kUnknown;
  }
}

void Witness::eviction_done(const Evict& evict) {
  for (const PodRef& pod : evict.pods) {
    if (const auto known = shown_.pods.find(id_of(pod.uid)); known != shown_.pods.end())
      known->second.deleted = true;
  }
}

void Witness::note_write(const PodRef& pod) const {
  require(mode_ != Mode::kStandby, "standby", "a write to {}", pod.name);
}

void Witness::judge(const std::vector<Effect>& effects, const std::vector<KeptRoom>& rooms) {
  forget_old_calls();
  for (const Workload& w : world_.scenario.workloads) {
    if (may_be_booked(world_, w)) world_.were_booked.insert(&w);
  }
  // The room that was kept before the settle, and what has been granted in it so far.
  std::vector<Kept> so_far = std::exchange(kept_, read_kept(world_, rooms));
  for (const Kept& kept : kept_)
    require(!kept.workload->absurd, "G9", "{} keeps room for pods that do not exist", kept.owner);

  std::optional<Picture> before;
  std::vector<const Placed*> bound;
  std::set<int> direct;
  for (const Effect& effect : effects) {
    if (const auto* nominate = std::get_if<Nominate>(&effect)) {
      note_write(nominate->pod);
    } else if (const auto* event = std::get_if<Announce>(&effect)) {
      note_write(event->pod);
      announced_.insert(id_of(event->pod.uid));
    } else if (std::holds_alternative<CreateSlice>(effect) ||
               std::holds_alternative<DeleteSlice>(effect) ||
               std::holds_alternative<MarkNode>(effect) ||
               std::holds_alternative<ReleaseClaim>(effect)) {
      require(mode_ == Mode::kActive, "G5", "a write on stale state");
    } else if (std::holds_alternative<SaveState>(effect)) {
      require(mode_ == Mode::kActive || mode_ == Mode::kStopping, "G5", "stale state is stored");
    } else if (const auto* grant = std::get_if<Granted>(&effect)) {
      const Placed& member = shown_.pods.at(id_of(grant->uid));
      if (grant->is_guest) world_.guests.insert(member.pod->workload);
      check_takings(shown_, *grant);
      if (world_.is_calm) check_grant(shown_, so_far, kept_, *grant);
      Kept& room =
          so_far.emplace_back(Kept{.workload = member.pod->workload, .pod = member.pod->id});
      for (const std::string& node : grant->nodes) room.sites.push_back(world_.site_named(node));
    } else if (const auto* report = std::get_if<Displacement>(&effect)) {
      judge_displacement(*report, so_far);
    } else if (const auto* evict = std::get_if<Evict>(&effect)) {
      judge_eviction(*evict);
    } else if (const auto* bind = std::get_if<Bind>(&effect)) {
      note_write(bind->pod);
      const int site = world_.site_named(bind->node);
      const auto known = shown_.pods.find(id_of(bind->pod.uid));
      // A binding in doubt is repeated until the pod's own watch settles it.
      if (!written_.emplace(id_of(bind->pod.uid), site).second && known == shown_.pods.end() &&
          claimless_.contains(id_of(bind->pod.uid)))
        continue;
      require(known != shown_.pods.end(), "bind", "{} is deleted", bind->pod.name);
      Placed& placed = known->second;
      bindings_[placed.pod->id] = Binding::kWriting;
      if (placed.site == site) continue;
      require(placed.site == kNone, "bind", "{} is bound twice", bind->pod.name);
      if (!before) before = shown_;
      placed.site = site;
      placed.assigned = bind->gang;
      world_.note_binding(placed.workload());
      world_.tally["heads bound"] += &placed.part() != &placed.workload() ? 1 : 0;
      world_.tally["spare workers bound"] +=
          placed.workload().adds_to != nullptr && !placed.workload().is_extra() ? 1 : 0;
      world_.tally["pods of extra gangs bound"] += placed.workload().is_extra() ? 1 : 0;
      world_.tally["pods bound as guests"] += bind->lenders.empty() ? 0 : 1;
      bound.push_back(&placed);
      if (bind->path == Path::kDirect) direct.insert(placed.pod->id);
    }
  }
  for (const Placed* placed : bound) shown_.check_neighbours(*placed);
  for (const Placed* placed : bound) {
    judge_binding(*placed,
                  direct.contains(placed->pod->id) ? judge_direct(*placed) : judge_call(*placed));
    if (!placed->workload().is_gang() || before->has_started(*placed)) continue;
    judge_start(*placed, *before);
  }
  for (const Effect& effect : effects) {
    if (const auto* answer = std::get_if<Answer>(&effect)) judge_answer(*answer);
  }
  if (calls_.empty()) return;
  const auto& [call, oldest] = *calls_.begin();
  require(world_.time.now() <= oldest.since + world_.scenario.config.longest_bind() + 2s, "bind",
          "call {} is held for too long", call);
}

void Witness::judge_answer(const Answer& answer) {
  const auto call = calls_.extract(answer.call);
  require(!call.empty(), "bind", "call {} is answered, but is not open", answer.call);
  const PodPtr pod = world_.truth().pod(call.mapped().pod);
  require(!answer.error.empty() || !pod || pod->site == call.mapped().site, "bind",
          "call {} succeeds, but the API server has no such binding", answer.call);
}

Amount Witness::reserved_on(int site) const {
  Amount reserved;
  for (const Kept& kept : kept_) {
    if (kept.is_hold() || !kept.workload->is_gang()) continue;
    for (const int at : kept.sites) {
      if (at == site) reserved += kept.workload->part_on(world_.site(site)).request;
    }
  }
  return reserved;
}

Amount Witness::judge_call(const Placed& placed) const {
  const int id = placed.pod->id;
  const Call* call = nullptr;
  for (const auto& [number, open] : calls_) {
    if (open.pod == id && open.site == placed.site) call = &open;
  }
  require(call != nullptr && allowed_.contains({id, placed.site}), "G2",
          "{} is bound where kube-scheduler has not accepted it", placed.pod->name());
  return call->reserved;
}

Amount Witness::judge_direct(const Placed& placed) {
  ++world_.tally["direct bindings"];
  const Workload& w = placed.workload();
  const std::string& name = placed.pod->name();
  require(
      world_.scenario.config.direct_binding && !w.by_claim && !(w.unmodelled && placed.pod->last()),
      "G2", "{} is bound without kube-scheduler", name);
  require(placed.part().accepts(world_.site(placed.site)), "G2",
          "{} is bound where kube-scheduler would not accept it", name);
  return w.is_gang() ? Amount() : reserved_on(placed.site);
}

void Witness::judge_displacement(const Displacement& report, const std::vector<Kept>& kept) {
  constexpr std::array kTallies{"preemptions",
                                "relocations",
                                "reclaims",
                                "guests evicted",
                                "moves",
                                "incomplete gangs evicted",
                                "deadlocks broken",
                                "evictions for a booking",
                                "evictions past maxRuntime"};
  for (const Displacement::Party& party : report.victims) {
    ++world_.tally[kTallies[std::to_underlying(party.cause)]];
    for (const std::string& uid : party.uids) {
      Placed& placed = shown_.pods.at(id_of(uid));
      placed.evicted = true;
      condemned_.insert(placed.pod->id);
      require(!placed.pod->undeletable() || !world_.truth().pod(placed.pod->id), "G6",
              "an eviction begins though {} cannot be deleted", placed.pod->name());
    }
    // A Deployment's waiting pods are in no gang that the checker can tell, and a second pod for
    // one place is no member while the first is thought to live.
    const Placed& victim = shown_.pods.at(id_of(party.uids.front()));
    const auto is_left_behind = [&](const Placed& p) {
      const auto is_rival = [&](const Placed& other) {
        return &other != &p && other.in_gang_of(p) && other.pod->live() &&
               other.pod->slot == p.pod->slot;
      };
      // A pod that is pinned to a node which has vanished joins no gang until that returns.
      const auto& pins = p.workload().pins;
      if (!pins.empty() &&
          !shown_.cluster.nodes.contains(world_.site_named(pins[p.pod->slot]->name)))
        return false;
      return goes_with(p, victim, party.cause) && p.waits() && p.is_member() && !p.evicted &&
             world_.truth().pod(p.pod->id) && shown_.count(is_rival) == 0;
    };
    const Workload& w = victim.workload();
    if (party.cause == EvictionCause::kIncomplete) {
      world_.timed_out.insert(&w);
      world_.last_timeout = world_.time.now();
    }
    const bool is_full = std::ssize(party.uids) >= w.members();
    require(w.kind == Kind::kDeployment || is_full || shown_.count(is_left_behind) == 0, "G6",
            "{} is evicted, and a pending member is left behind", victim.pod->name());
  }
  if (!report.preemptor.uids.empty()) count_displacement(report);
  world_.tally["evictions to spare held room"] += report.is_detour ? 1 : 0;
  world_.tally["evictions for a relocation"] += report.to_leave.empty() ? 0 : 1;
  check_displacement(shown_, kept, report);
}

// Once the faults have stopped, no pod evicts the same victim's replacements again and again.
void Witness::count_displacement(const Displacement& report) {
  const SimPod& taker = *shown_.pods.at(id_of(report.preemptor.uids.front())).pod;
  ++world_.displacements[taker.workload];
  if (!world_.is_frozen) return;
  for (const Displacement::Party& party : report.victims) {
    const SimPod& victim = *shown_.pods.at(id_of(party.uids.front())).pod;
    std::vector<Time>& times = displaced_at_[{taker.id, victim.workload, victim.slot}];
    times.push_back(world_.time.now());
    require(times.size() < 3 || times[times.size() - 3] + 10min < times.back(), "progress",
            "{} evicts {} again and again", taker.name(), victim.workload->name);
  }
}

void Witness::judge_binding(const Placed& placed, const Amount& reserved) {
  ++world_.tally["bindings"];
  const std::string& name = placed.pod->name();
  require(mode_ == Mode::kActive, "G5", "{} is bound on stale state", name);
  require(shown_.cluster.usable(placed.site), "G1", "{} is bound to an unusable node", name);
  const Amount left =
      shown_.room([&](const Placed& other) { return &other != &placed; })[placed.site];
  require(left.times(placed.part().request) > 0, "G3", "{} is bound to a full node", name);
  const Amount lasting = shown_.room(
      [&](const Placed& other) { return &other != &placed && stays(other); })[placed.site];
  require((lasting - reserved).times(placed.part().request) > 0, "G3",
          "{} takes room that a gang has reserved", name);
}

void Witness::judge_start(const Placed& member, const Picture& before) {
  const Workload& w = member.workload();
  const std::string& name = member.pod->name();
  check_limit(shown_, w);
  if (const DynamicSlice* slice = shown_.slice_at(member.site);
      slice != nullptr && member.part().request.chips > 0)
    require(slice->ready && !slice->owner, "capacity",
            "{} starts in a Slice that is not ready, or is another's", name);
  if (w.as_created) {
    require(shown_.has_room_for_unit(member, anyone), "G2", "{} starts without room for the rest",
            name);
  } else {
    const int placed = shown_.arrived(member, &Placed::runs);
    require(placed >= w.members(), "G2", "{} starts with only {} members", name, placed);
  }
  const auto has_started = [&](const Placed& p) {
    return &p.workload().owner() == w.adds_to && p.runs() && !p.in_gang_of(member);
  };
  require(w.adds_to == nullptr ||
              (w.is_extra() ? shown_.count(has_started) > 0 : has_its_members(shown_, member)),
          "G2", "{} starts before the gang that it adds to", name);
  if (member.part().owns_slices()) {
    const int done =
        before.count([&](const Placed& p) { return p.in_gang_of(member) && p.succeeded(); });
    require(std::ranges::contains(before.open_slices(w, w.size - done, anyone),
                                  w.slice_at(world_.site(member.site))),
            "G3", "{} starts in a slice that is broken or in use", name);
  }
}

void Witness::judge_eviction(const Evict& evict) {
  for (const PodRef& pod : evict.pods) note_write(pod);
  require(mode_ == Mode::kActive, "G5", "an eviction on stale state");
  if (!evictions_.insert(evict.id).second) return;
  for (const PodRef& pod : evict.pods) {
    // The watch may have shown a pending pod's claim go before the pod.
    const int id = id_of(pod.uid);
    if (shown_.pods.contains(id) || !claimless_.contains(id)) shown_.pods.at(id).evicted = true;
  }
  const Placed* first = shown_.find(id_of(evict.pods.at(0).uid));
  if (first == nullptr) return;
  const Placed& victim = *first;
  const std::string& name = victim.pod->name();
  const auto any_of_unit = [&](const PodTest& test) {
    return shown_.count(
               [&](const Placed& p) { return goes_with(p, victim, evict.cause) && test(p); }) > 0;
  };
  require(victim.workload().kind != Kind::kRival || victim.workload().forged, "G6",
          "{} is not ours to evict", name);
  require(!victim.runs() || !any_of_unit([](const Placed& p) { return p.runs() && !p.evicted; }),
          "G6", "{} is evicted without the rest of its gang", name);
  require(!victim.pod->live() || any_of_unit([this](const Placed& p) {
    return condemned_.contains(p.pod->id) || p.pod->object.marked_for_eviction;
  }),
          "G6", "{} is evicted without grounds", name);
  for (const Evict::ThroughOwner& each : evict.through_owners) {
    if (const auto* write = std::get_if<Suspend>(&each.write)) judge_suspension(*write);
  }
}

// A suspension ends all of a Job's gangs, so each that runs must be a victim.
void Witness::judge_suspension(const Suspend& write) const {
  for (const auto& [id, member] : shown_.pods) {
    const Workload& w = member.workload();
    if (w.owner().name != write.workload.name || w.kind == Kind::kJobSet || !member.runs())
      continue;
    const auto is_victim = [&](const Placed& p) {
      return p.in_unit_of(member) &&
             (p.evicted || condemned_.contains(p.pod->id) || p.pod->object.marked_for_eviction);
    };
    require(shown_.count(is_victim) > 0, "G6", "{} is suspended, though {} is no victim", w.name,
            member.pod->name());
  }
}

}  // namespace slicepack::chaos
