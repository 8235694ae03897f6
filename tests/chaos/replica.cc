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
    engine_->load_catalog(make_catalog(world_.scenario));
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
    witness_->restore(stored, kept_room());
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
  witness_->forget_slices();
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
  for (const WorkloadKind kind : world_.scenario.readable) {
    keys.clear();
    for (const auto& [name, object] : world_.owners()) {
      if (object.ref.kind != kind) continue;
      show({.owner = {{object.ref, object}}});
      keys.insert(object.ref.ns + "/" + name);
    }
    engine_->retain_workloads(kind, keys, world_.time.now());
    engine_->set_watched(kind, true, world_.time.now());
  }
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
  if (const auto& owner = change.owner) {
    if (!world_.scenario.readable.contains(owner->ref.kind)) return;
    world_.time.trace("engine: sees owner {}", owner->ref.uid);
    return owner->object ? engine_->put_workload(*owner->object, world_.time.now())
                         : engine_->remove_workload(owner->ref, world_.time.now());
  }
  if (const auto& other = change.other) {
    world_.time.trace("engine: sees {}", other->key);
    if (other->kind == CatalogKind::kResourceClaim && !other->object)
      witness_->claim_gone(id_of(other->key.substr(other->key.find('/') + 1)));
    if (other->kind == CatalogKind::kSlice) witness_->show_slice(other->key, other->object);
    return other->object ? engine_->put_object(*other->object)
                         : engine_->remove_object(other->kind, other->key);
  }
  if (tampering_.hides && tampering_.hides(change)) return;
  if (world_.scenario.faults.watch_lag > 5ms) {
    world_.time.trace("engine: sees {} {}", change.of_node ? "site" : "pod", change.id);
  }
  witness_->show(change);
  if (change.node) {
    if (const Site& site = world_.site(change.id); site.has_nics)
      engine_->put_object(make_nics(site));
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

}  // namespace slicepack::chaos
