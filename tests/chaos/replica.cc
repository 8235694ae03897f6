#include "chaos/replica.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "chaos/gke.h"
#include "model/keys.h"

namespace slicepack::chaos {
namespace {

constexpr std::array kModes{"syncing", "active", "stale", "standby", "stopping"};
template <typename... Kinds>
bool is_any(const Effect& effect) {
  return (std::holds_alternative<Kinds>(effect) || ...);
}

constexpr std::array kResults{"done", "gone", "refused", "unknown"};

}  // namespace

Replica::Replica(World& world, const Tampering& tampering)
    : world_(world), tampering_(tampering), watch_(world, [this](const Change& change) {
        if (!up()) return;
        show(change);
        settle_soon();
      }) {}

std::vector<KeptRoom> Replica::kept_room() const {
  std::vector<KeptRoom> rooms = engine_->kept_room();
  if (tampering_.kept) tampering_.kept(world_, rooms);
  return rooms;
}

void Replica::resume(Mode mode) {
  if (up()) {
    watch_.catch_up();
  } else {
    world_.time.trace("engine: starts");
    engine_ = std::make_unique<Engine>(world_.scenario.config);
    if (world_.scenario.budgets) engine_->put_budget({"default", "all", PodSelector(), 0});
    engine_->load_catalog(make_catalog());
    witness_ = std::make_unique<Witness>(world_);
    relist();
  }
  set_mode(mode);
}

void Replica::set_mode(Mode mode) {
  if (!up()) return;
  world_.time.trace("engine: is {}", kModes[std::to_underlying(mode)]);
  if (mode == Mode::kStandby) {
    ++term_;
    has_restored_ = false;
  } else if (mode == Mode::kActive && !std::exchange(has_restored_, true) && world_.stored) {
    state::State stored = *world_.stored;
    if (tampering_.state) tampering_.state(stored);
    engine_->restore(stored, world_.time.now());
    witness_->restore(stored);
  }
  engine_->set_mode(mode, world_.time.now());
  witness_->set_mode(mode);
  settle();
}

// A list is in the order of names, which is not the order of creation.
void Replica::relist() {
  watch_.skip();
  const Cluster& truth = world_.truth();
  std::unordered_set<std::string> names;
  for (const auto& [site, node] : truth.nodes) {
    show({.of_node = true, .id = site, .node = node});
    names.insert(node->object.name);
  }
  engine_->retain_nodes(names);
  std::unordered_set<std::string> keys;
  for (const auto& [name, slice] : world_.slices()) {
    show({.other = {{CatalogKind::kSlice, name, slice}}});
    keys.insert(name);
  }
  for (const auto& [id, claim] : world_.claims()) {
    engine_->put_object(claim);
    keys.insert(claim.key);
  }
  for (const auto kind : {CatalogKind::kSlice, CatalogKind::kResourceClaim})
    engine_->retain_objects(kind, keys);
  std::map<std::string, PodPtr> pods;
  for (const auto& [id, pod] : truth.pods) pods[pod->name()] = pod;
  std::unordered_set<std::string> uids;
  for (const auto& [name, pod] : pods) {
    show({.id = pod->id, .pod = pod});
    uids.insert(pod->object.ref.uid);
  }
  engine_->retain_pods(uids, world_.time.now());
  witness_->retain(truth);
  settle_soon();
}

void Replica::restart() {
  const auto after_crash = std::exchange(on_crash, [] {});
  crash();
  on_crash = after_crash;
  resume(Mode::kActive);
}

void Replica::reload() {
  if (!up()) return;
  settle();
  engine_->configure(world_.scenario.config, world_.time.now());
  settle();
}

void Replica::check_plan() {
  try {
    engine_->check_plan();
  } catch (const std::logic_error& broken) {
    require(false, "memo", "{}", broken.what());
  }
}

void Replica::crash() {
  if (!up()) return;
  has_restored_ = false;
  if (const int chance = world_.scenario.faults.lost_states;
      chance > 0 && world_.dice.percent(chance)) {
    ++world_.tally["states lost"];
    world_.time.trace("api: the state is lost");
    world_.stored = nullptr;
  }
  world_.time.trace("engine: crashes");
  engine_ = nullptr;
  ++life_;
  ++term_;
  wakes_at_ = Time::max();
  for (const auto& [call, reply] : std::exchange(replies_, {})) reply(false);
  on_crash();
}

Pod Replica::as_read(const SimPod& pod) const {
  Pod object = pod.object;
  if (tampering_.pod) tampering_.pod(object);
  return object;
}

std::vector<std::string> Replica::names_of(const std::vector<int>& sites) const {
  std::vector<std::string> names;
  names.reserve(sites.size());
  for (const int site : sites) names.push_back(world_.site(site).name);
  return names;
}

FilterResult Replica::filter(const PodPtr& pod, const std::vector<int>& sites) {
  const std::vector<std::string> names = names_of(sites);
  FilterResult result = engine_->filter(as_read(*pod), names, world_.time.now());
  if (tampering_.filter) tampering_.filter(result);
  world_.time.trace("filter {} nominated [{}] on {}: {} {}", pod->name(),
                    pod->object.nominated_node, names, result.code, result.allowed);
  witness_->filtered(pod, sites, result);
  settle();
  return result;
}

std::vector<int> Replica::prioritize(const PodPtr& pod, const std::vector<int>& sites) {
  return engine_->prioritize(pod->object, names_of(sites));
}

std::vector<size_t> Replica::preempt(const PodPtr& pod,
                                     const std::vector<PreemptCandidate>& candidates) {
  std::vector<size_t> kept = engine_->preempt(as_read(*pod), candidates, world_.time.now());
  world_.time.trace("preempt for {}: {} of {}", pod->name(), kept.size(), candidates.size());
  witness_->preempted(pod, candidates, kept);
  settle();
  return kept;
}

CallId Replica::bind(const PodPtr& pod, int site, std::function<void(bool)> reply) {
  if (!pod->workload->is_gang()) settle();
  const CallId call = ++last_call_;
  replies_[call] = std::move(reply);
  world_.time.trace("bind call {}: {} to {}", call, pod->name(), world_.site(site).name);
  witness_->called(call, *pod, site);
  engine_->bind(call, {pod->object.ref, world_.site(site).name}, world_.time.now());
  settle();
  return call;
}

void Replica::abandon(CallId call) {
  if (!replies_.contains(call)) return;
  // The answer may be on its way already.
  settle();
  if (replies_.erase(call) == 0) return;
  world_.time.trace("bind call {} hangs up", call);
  engine_->abandon(call);
  witness_->abandoned(call);
  settle_soon();
}

void Replica::show(const Change& change) {
  if (const auto& other = change.other) {
    world_.time.trace("engine: sees {}", other->key);
    if (other->kind == CatalogKind::kResourceClaim && !other->object)
      witness_->claim_gone(id_of(other->key.substr(other->key.find('/') + 1)));

    return other->object ? engine_->put_object(*other->object)
                         : engine_->remove_object(other->kind, other->key);
  }
  if (tampering_.hides && tampering_.hides(change)) return;
  if (world_.scenario.faults.watch_lag > 5ms) {
    world_.time.trace("engine: sees {} {}", change.of_node ? "site" : "pod", change.id);
  }
  witness_->show(change);
  if (change.node) {
    engine_->put_node(change.node->object);
  } else if (change.pod) {
    engine_->put_pod(as_read(*change.pod), world_.time.now());
  } else if (change.of_node) {
    engine_->remove_node(world_.site(change.id).name);
  } else {
    engine_->remove_pod(std::to_string(change.id), world_.time.now());
  }
}

void Replica::settle() {
  const Time now = world_.time.now();
  std::vector<Effect> effects = engine_->settle(now);
  try {
    engine_->check_invariants();
  } catch (const std::logic_error& broken) {
    require(false, "invariant", "{}", broken.what());
  }
  // Planning afresh is slow, and a stale answer lasts for many settles.
  if (++settles_ % 4 == 0 || world_.time.tracing()) check_plan();
  if (tampering_.effects) tampering_.effects(world_, effects);
  for (const Effect& effect : effects) carry_out(effect);
  const std::vector<KeptRoom> rooms = kept_room();
  if (world_.time.tracing()) trace_kept(rooms);
  witness_->judge(effects, rooms);
  const Time next = engine_->next_deadline().value_or(Time::max());
  require(next > now, "liveness", "the next deadline has passed already");
  if (next >= wakes_at_) return;
  wakes_at_ = next;
  world_.time.after(next - now, [this, next] {
    if (wakes_at_ != next) return;
    wakes_at_ = Time::max();
    settle();
  });
}

void Replica::trace_kept(const std::vector<KeptRoom>& rooms) {
  constexpr std::array kKinds{"reserves", "holds", "has cleared", "restarts in", "will move to"};
  std::string text;
  for (const KeptRoom& room : rooms) {
    text += fmt::format(" {} {} {};", room.owner, kKinds[std::to_underlying(room.kind)],
                        room.spots | std::views::transform(&KeptRoom::Spot::node));
  }
  if (std::exchange(traced_kept_, text) != text) world_.time.trace("engine: keeps:{}", text);
}

// Inputs reach the engine in batches of any size.
void Replica::settle_soon() {
  if (world_.dice.percent(50)) return settle();
  const Time at = wakes_at_ = std::min(wakes_at_, world_.time.now() + 2ms);
  world_.time.after(at - world_.time.now(), [this, at] {
    if (wakes_at_ != at) return;
    wakes_at_ = Time::max();
    settle();
  });
}

template <typename Kind>
void Replica::write_other(const Kind& effect, Done done) {
  const auto apply = [this, effect] {
    apply_write(world_, effect);
    return WriteResult::kDone;
  };
  write(kNone, apply, std::move(done));
}

void Replica::carry_out(const Effect& effect) {
  const Timeline& time = world_.time;
  world_.writes += is_any<Nominate, Bind, MarkScheduled, Announce, Evict, CreateSlice, DeleteSlice,
                          MarkNode, ReleaseClaim>(effect)
                       ? 1
                       : 0;
  if (const auto* nomination = std::get_if<Nominate>(&effect)) {
    time.trace("engine: {} {} [{}]", nomination->set_node ? "nominates" : "wakes",
               nomination->pod.name, nomination->node);
    nominate(*nomination);
  } else if (const auto* binding = std::get_if<Bind>(&effect)) {
    time.trace("engine: binds {} to {} in {}", binding->pod.name, binding->node, binding->gang);
    bind(*binding);
  } else if (const auto* repair = std::get_if<MarkScheduled>(&effect)) {
    time.trace("engine: marks {} as scheduled", repair->pod.name);
    mark_scheduled(id_of(repair->pod.uid));
  } else if (const auto* trial = std::get_if<DryRun>(&effect)) {
    time.trace("engine: tries evicting {} and {} more", trial->pods[0].name,
               trial->pods.size() - 1);
    dry_run(*trial);
  } else if (const auto* eviction = std::get_if<Evict>(&effect)) {
    for (const PodRef& pod : eviction->pods) {
      time.trace("engine: evicts {}: {}", pod.name, eviction->message);
    }
    evict(*eviction, /*round=*/1);
  } else if (const auto* creation = std::get_if<CreateSlice>(&effect)) {
    time.trace("engine: creates {}", creation->slice.key);
    write_other(*creation, [this, name = creation->slice.key](WriteResult result) {
      engine_->slice_created(name, result, "injected", world_.time.now());
    });
  } else if (const auto* deletion = std::get_if<DeleteSlice>(&effect)) {
    time.trace("engine: deletes {}", deletion->name);
    write_other(*deletion);
  } else if (const auto* mark = std::get_if<MarkNode>(&effect)) {
    write_other(*mark);
  } else if (const auto* release = std::get_if<ReleaseClaim>(&effect)) {
    time.trace("engine: releases claim {}", release->name);
    write_other(*release);
  } else if (const auto* state = std::get_if<SaveState>(&effect)) {
    save(*state);
  } else if (const auto* question = std::get_if<ReadOwner>(&effect)) {
    read_owner(*question);
  } else if (const auto* event = std::get_if<Announce>(&effect)) {
    time.trace("engine: event on {}: {}: {}", event->pod.name, event->reason, event->message);
  } else if (const auto* answer = std::get_if<Answer>(&effect)) {
    time.trace("engine: answers call {}: {} {}", answer->call, answer->code, answer->error);
    if (auto reply = replies_.extract(answer->call)) reply.mapped()(answer->error.empty());
  }
}

void Replica::write(int pod, std::function<WriteResult()> apply, Done done) {
  world_.time.after(world_.latency(), [this, pod, apply = std::move(apply), done = std::move(done),
                                       life = life_, term = term_] {
    Dice& dice = world_.dice;
    const Faults& faults = world_.scenario.faults;
    WriteResult result = WriteResult::kUnknown;
    if (term != term_) {
      // It was never sent.
    } else if (!dice.percent(faults.failed_writes)) {
      result = apply();
    } else if (const int how = dice.below(4); how == 0) {
      ++world_.tally["writes that succeeded but timed out"];
      apply();
    } else if (how == 1) {
      ++world_.tally["writes that landed after their timeout"];
      ++stragglers_[pod];
      world_.time.after(dice.up_to(2s), [=, this] {
        --stragglers_[pod];
        if (term == term_) apply();
      });
    } else {
      ++world_.tally["failed writes"];
      // The writer reads the pod before it calls a refusal final.
      const PodPtr now = world_.truth().pod(pod);
      if (how == 2 && stragglers_[pod] == 0 && now && now->site == kNone) {
        result = WriteResult::kRefused;
      }
    }
    if (life != life_) return;
    if (term == term_ && dice.percent(faults.crashes_after_write)) {
      ++world_.tally["crashes after a write"];
      return crash();
    }
    world_.time.after(world_.latency(), [=, this] {
      if (life != life_) return;
      if (result != WriteResult::kDone) {
        world_.time.trace("engine: write to pod {}: {}", pod, kResults[std::to_underlying(result)]);
      }
      done(result);
      if (up()) settle_soon();
    });
  });
}

// The resource version keeps a write that timed out from landing after a later one.
void Replica::save(const SaveState& save) {
  const auto apply = [this, state = save.state] {
    if (world_.stored && world_.stored->saved_at > state->saved_at) return WriteResult::kUnknown;
    ++world_.tally["states stored"];
    world_.time.trace("api: the state is stored");
    world_.stored = state;
    return WriteResult::kDone;
  };
  write(kNone, apply, [this, term = term_](WriteResult result) {
    if (term == term_) engine_->state_saved(result, world_.time.now());
  });
}

void Replica::read_owner(const ReadOwner& question) {
  const Workload& w = world_.scenario.workloads.at(std::stoul(question.owner.name.substr(1)));
  world_.time.after(world_.latency(), [this, &w, id = question.id, life = life_] {
    if (life != life_) return;
    OwnerState state = world_.ended.contains(&w) ? OwnerState::kEnded : OwnerState::kWantsPods;
    if (!w.owner_is_readable) state = OwnerState::kUnreadable;
    if (world_.dice.percent(world_.scenario.faults.failed_writes)) state = OwnerState::kNoAnswer;
    constexpr std::array kStates{"wants pods", "has ended", "is unreadable", "gives no answer"};
    world_.time.trace("engine: the owner of {} {}", w.name, kStates[std::to_underlying(state)]);
    ++world_.tally["owners read"];
    engine_->owner_read(id, state, world_.time.now());
    settle_soon();
  });
}

void Replica::nominate(const Nominate& nominate) {
  const int id = id_of(nominate.pod.uid);
  const auto apply = [this, id, nominate] {
    const PodPtr old = world_.truth().pod(id);
    if (!old) return WriteResult::kGone;
    world_.edit_pod(id, [&](SimPod& pod) {
      pod.object.annotations.set(keys::kWake, nominate.wake);
      if (nominate.set_node && pod.site == kNone) pod.nominated = world_.site_named(nominate.node);
    });
    return WriteResult::kDone;
  };
  write(id, apply, [this, id](WriteResult result) {
    engine_->nomination_done(std::to_string(id), result, world_.time.now());
  });
}

void Replica::bind(const Bind& bind) {
  const int id = id_of(bind.pod.uid);
  const auto apply = [this, id, bind] {
    const PodPtr old = world_.truth().pod(id);
    const int site = world_.site_named(bind.node);
    if (!old) return WriteResult::kGone;
    if (old->site == kNone && old->unbindable()) return WriteResult::kRefused;
    if (old->site != kNone) return old->site == site ? WriteResult::kDone : WriteResult::kRefused;
    world_.edit_pod(id, [&](SimPod& pod) {
      pod.site = site;
      pod.nominated = kNone;
      pod.object.unschedulable_message.clear();
      pod.object.started = std::chrono::floor<std::chrono::seconds>(world_.time.now());
      if (!bind.lenders.empty()) pod.object.annotations.set(keys::kLenders, bind.lenders);
      pod.object.annotations.set(keys::kPath, name_of(bind.path));
      if (!bind.gang.empty()) pod.object.annotations.set(keys::kAssignedGang, bind.gang);
      if (!bind.slice.empty()) pod.object.annotations.set(keys::kAssignedSlice, bind.slice);
    });
    return WriteResult::kDone;
  };
  write(id, apply, [this, id](WriteResult result) {
    witness_->binding_done(id, result);
    engine_->binding_done(std::to_string(id), result, "injected", world_.time.now());
  });
}

void Replica::mark_scheduled(int id) {
  const auto apply = [this, id] {
    world_.edit_pod(id, [](SimPod& pod) { pod.object.said_unscheduled = false; });
    return WriteResult::kDone;
  };
  write(id, apply, [](WriteResult /*result*/) {});
}

void Replica::dry_run(const DryRun& run) {
  std::vector<Denial> denials;
  for (const PodRef& ref : run.pods) {
    const PodPtr pod = world_.truth().pod(id_of(ref.uid));
    if (pod && pod->undeletable()) denials.push_back({ref.uid, "it is guarded"});
  }
  world_.tally["pods that a dry run spared"] += std::ssize(denials);
  for (const Bind& binding : run.bindings) {
    const PodPtr pod = world_.truth().pod(id_of(binding.pod.uid));
    if (pod && pod->unbindable()) denials.push_back({binding.pod.uid, "it may not be bound"});
  }
  ++world_.tally["dry runs"];
  world_.last_dry_run = world_.time.now();
  const auto done = [this, id = run.id, denials](WriteResult result) {
    const bool answered = result == WriteResult::kDone;
    engine_->dry_run_done(id, answered ? result : WriteResult::kUnknown,
                          answered ? denials : std::vector<Denial>(), world_.time.now());
  };
  write(id_of(run.pods[0].uid), [] { return WriteResult::kDone; }, done);
}

// Marks the bound pods, marks the rest, and then deletes all.
void Replica::evict(const Evict& evict, int round) {
  const bool marking = round < 3;
  std::span pods(evict.pods);
  if (round == 1) pods = pods | std::views::take(evict.bound);
  if (round == 2) pods = pods | std::views::drop(evict.bound);
  if (pods.empty()) return this->evict(evict, round + 1);
  const auto results = std::make_shared<std::vector<WriteResult>>();
  const Done done = [=, this, term = term_, count = pods.size()](WriteResult result) {
    results->push_back(result);
    if (results->size() < count) return;
    const bool failed = term != term_ || std::ranges::max(*results) > WriteResult::kGone;
    if (marking && !failed && world_.dice.percent(5 * world_.scenario.faults.crashes_after_write)) {
      ++world_.tally["crashes between marks and deletions"];
      return crash();
    }
    if (marking && !failed) return this->evict(evict, round + 1);
    engine_->eviction_done(evict.id, failed ? WriteResult::kUnknown : WriteResult::kDone,
                           world_.time.now());
  };
  for (const PodRef& ref : pods) {
    const int id = id_of(ref.uid);
    const auto shortened = evict.shortened.find(ref.uid);
    const auto grace =
        shortened != evict.shortened.end() ? std::optional(shortened->second) : std::nullopt;
    const auto apply = [this, id, marking, cause = evict.cause, message = evict.message, grace] {
      if (marking) {
        world_.edit_pod(id, [&](SimPod& pod) {
          pod.object.marked_for_eviction = cause;
          pod.object.eviction_message = message;
        });
      } else if (const PodPtr pod = world_.truth().pod(id)) {
        ++world_.evictions[pod->workload];
        world_.delete_pod(id, grace);
      }
      return WriteResult::kDone;
    };
    write(id, apply, done);
  }
}

}  // namespace slicepack::chaos
