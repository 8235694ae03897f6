#include "bench/stage.h"

#include <fmt/format.h>

#include <ctime>
#include <stdexcept>

#include "model/keys.h"

namespace slicepack::bench {

std::chrono::nanoseconds cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::string Stage::create(Pod pod) {
  std::string uid = fmt::format("7d1c2f04-9b3e-4a57-8c60-{:012x}", ++last_id_);
  pod.ref.uid = uid;
  pod.created = now_;
  if (pod.node.empty() && tries_pods_) untried_.push_back(uid);
  show(pods_[uid] = std::move(pod));
  return uid;
}

void Stage::terminate(const std::string& uid) {
  Pod& pod = pods_.at(uid);
  pod.terminating = true;
  show(pod);
}

void Stage::fail(const std::string& uid) {
  Pod& pod = pods_.at(uid);
  pod.phase = PodPhase::kFailed;
  show(pod);
}

void Stage::remove(const std::string& uid) {
  timed([&] { engine_.remove_pod(uid, now_); });
  pods_.erase(uid);
}

Stage::Changes Stage::settle() {
  Changes changes;
  while (true) {
    std::vector<Effect> effects;
    timed([&] { effects = engine_.settle(now_); });
    for (const Effect& effect : effects) carry_out(effect, changes);
    if (!effects.empty()) continue;
    auto& queue = nominated_.empty() ? untried_ : nominated_;
    if (queue.empty()) return changes;
    const auto found = pods_.find(queue.front());
    queue.pop_front();
    if (found == pods_.end() || !found->second.node.empty()) continue;
    // One that has been nominated has had its try.
    if (&queue == &nominated_ || found->second.nominated_node.empty()) attempt(found->second);
  }
}

void Stage::show(Pod pod) {
  timed([&] { engine_.put_pod(std::move(pod), now_); });
}

// A pod may have gone between the engine's decision and the write.
void Stage::carry_out(const Effect& effect, Changes& changes) {
  if (const auto* nominate = std::get_if<Nominate>(&effect)) {
    if (!pods_.contains(nominate->pod.uid))
      return timed([&] { engine_.nomination_done(nominate->pod.uid, WriteResult::kGone, now_); });
    Pod& pod = pods_.at(nominate->pod.uid);
    if (nominate->set_node) pod.nominated_node = nominate->node;
    pod.annotations.set(keys::kWake, nominate->wake);
    timed([&] { engine_.nomination_done(pod.ref.uid, WriteResult::kDone, now_); });
    show(pod);
    nominated_.push_back(pod.ref.uid);
  } else if (const auto* bind = std::get_if<Bind>(&effect)) {
    if (!pods_.contains(bind->pod.uid))
      return timed([&] { engine_.binding_done(bind->pod.uid, WriteResult::kGone, "", now_); });
    Pod& pod = pods_.at(bind->pod.uid);
    pod.node = bind->node;
    pod.started = now_;
    if (!bind->lenders.empty()) pod.annotations.set(keys::kLenders, bind->lenders);
    if (!bind->gang.empty()) pod.annotations.set(keys::kAssignedGang, bind->gang);
    if (!bind->slice.empty()) pod.annotations.set(keys::kAssignedSlice, bind->slice);
    timed([&] { engine_.binding_done(pod.ref.uid, WriteResult::kDone, "", now_); });
    show(pod);
    changes.bound.push_back(pod.ref.uid);
  } else if (const auto* trial = std::get_if<DryRun>(&effect)) {
    timed([&] { engine_.dry_run_done(trial->id, WriteResult::kDone, {}, now_); });
  } else if (const auto* evict = std::get_if<Evict>(&effect)) {
    for (const PodRef& ref : evict->pods) {
      if (!pods_.contains(ref.uid)) continue;
      pods_.at(ref.uid).marked_for_eviction = evict->cause;
      terminate(ref.uid);
      changes.evicted.push_back(ref.uid);
    }
    timed([&] { engine_.eviction_done(evict->id, WriteResult::kDone, now_); });
  } else if (const auto* answer = std::get_if<Answer>(&effect)) {
    // A gang can lose its reservation to a higher priority while it assembles.
    if (!answer->error.empty() && answer->code != "reservation_dropped") {
      throw std::runtime_error("a bind call failed: " + answer->error);
    }
  }
}

void Stage::attempt(const Pod& pod) {
  const auto node = engine_.best_node(pod.ref.uid);
  const std::vector<std::string> offered{node.value_or("some-other-node")};
  FilterResult result;
  timed([&] { result = engine_.filter(pod, offered, now_); });
  if (result.allowed.empty()) return;
  timed([&] { engine_.bind(++last_id_, {pod.ref, offered[0]}, now_); });
}

}  // namespace slicepack::bench
