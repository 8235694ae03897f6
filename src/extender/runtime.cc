#include "extender/runtime.h"

#include <array>
#include <utility>

#include "kube/decoding/timestamp.h"
#include "kube/log.h"
#include "model/time_text.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;

// Staleness and a lapsing Lease come with no event, so they are looked for this often.
constexpr Duration kLongestSleep = 250ms;
// Under load, changes are left to gather this long. Waking for each one costs more than handling
// it.
constexpr Duration kGatheringTime = 3ms;
constexpr Duration kStuckAfter = 2min;
// The longest that a filter call is held for a pod that is being bound directly.
constexpr Duration kLongestHold = 1s;
constexpr Duration kHoldStep = 10ms;
// A reader keeps the lock this long before it gives way, so that it makes progress beside a busy
// engine.
constexpr Duration kReadersShare = 2ms;
// How long stopping waits for the state to be stored, and for workloads to be resumed.
constexpr Duration kLastSave = 2s;

void log_mode(Mode mode) {
  constexpr std::array kWords{"syncing", "active", "stale", "standby", "stopping"};
  log::write(mode == Mode::kStale ? log::Level::kWarning : log::Level::kInfo, "mode changed",
             {{"mode", kWords.at(std::to_underlying(mode))}});
}

}  // namespace

Runtime::Runtime(const Config& config, Inbox& inbox, Cluster cluster, Observer& observer)
    : inbox_(inbox),
      cluster_(std::move(cluster)),
      observer_(observer),
      started_(wall_clock()),
      held_(config.barrier_capacity + kBindsBesideBarrier),
      engine_(config, inbox.classifier()),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

Runtime::~Runtime() {
  thread_.request_stop();
  inbox_.poke();
}

Time Runtime::now() const {
  return started_ + std::chrono::floor<Duration>(Clock::now() - started_steady_);
}

bool Runtime::stuck() const { return Clock::now() - last_cycle_.load() > kStuckAfter; }

FilterResult Runtime::filter(const Pod& pod, std::span<const std::string> nodes) {
  const auto parsed = inbox_.classifier()->read_ahead(pod);
  Lock lock(mutex_);
  await_start(lock);
  take_changes();
  FilterResult result = engine_.filter(pod, nodes, now());
  const bool direct = engine_.is_binding_directly(pod.ref.uid, now());
  settle(lock);
  if (direct) {
    await_direct_bindings(pod.ref.uid);
    lock.lock();
    result = engine_.filter(pod, nodes, now());
    settle(lock);
  }
  if (result.ahead_of_nomination) await_nominations();
  return result;
}

// A new leader catches up in a second or two. Waiting for that spares every pending pod a failed
// attempt, and the API server the write that would record it.
void Runtime::await_start(Lock& lock) {
  mode_changed_.wait_until(lock, mode_since_ + 5s,
                           [this] { return engine_.mode() != Mode::kSyncing; });
}

// kube-scheduler tries one pod at a time, and scans the cluster for each pod that it reaches before
// the pod's nomination is written. Holding it up once lets the nominations get ahead of it.
void Runtime::await_nominations() {
  Lock lock(mutex_);
  nominations_written_.wait_for(lock, 2s,
                                [this] { return engine_.nominations_in_progress() == 0; });
}

// For each pod that kube-scheduler tries in vain, it scans the cluster, and writes a condition and
// an event. While it is held up here, its watch takes the pods that we bind out of its queue.
void Runtime::await_direct_bindings(const std::string& uid) {
  const auto until = Clock::now() + kLongestHold;
  const auto busy = [&] {
    const Lock lock(mutex_);
    return engine_.is_binding_directly(uid, now());
  };
  while (Clock::now() < until && busy()) std::this_thread::sleep_for(kHoldStep);
}

std::vector<int> Runtime::prioritize(const Pod& pod, std::span<const std::string> nodes) {
  const Lock lock(mutex_);
  return engine_.prioritize(pod, nodes);
}

std::vector<size_t> Runtime::preempt(const Pod& pod, std::span<const PreemptCandidate> candidates) {
  const auto parsed = inbox_.classifier()->read_ahead(pod);
  Lock lock(mutex_);
  take_changes();
  std::vector<size_t> kept = engine_.preempt(pod, candidates, now());
  settle(lock);
  return kept;
}

Answer Runtime::bind(const BindRequest& request, const std::stop_token& hung_up) {
  CallId call = 0;
  const auto ask = [&](CallId id) {
    call = id;
    inbox_.post([id, request](Engine& engine, Time at) { engine.bind(id, request, at); });
  };
  auto reply = held_.hold(ask, hung_up);
  if (auto* answer = std::get_if<Answer>(&reply)) return std::move(*answer);
  if (std::get<HeldCalls::Unanswered>(reply) == HeldCalls::Unanswered::kFull) {
    return {.error = std::string(kMessagePrefix) + "too many bind calls are waiting",
            .code = "too_many_calls"};
  }
  inbox_.post([call](Engine& engine, Time /*at*/) { engine.abandon(call); });
  return {.error = std::string(kMessagePrefix) + "the connection is closing", .code = "hung_up"};
}

Clock::duration Runtime::read_in_pieces(const std::function<Reading(const Engine&)>& begin) {
  EngineLock::Reader lock(mutex_);
  Clock::duration held{};
  auto since = Clock::now();
  Reading reading = begin(engine_);
  for (auto piece = reading.begin(); piece != reading.end(); ++piece) {
    if (!lock.is_in_the_way() || Clock::now() - since < kReadersShare) continue;
    held += Clock::now() - since;
    lock.give_way();
    since = Clock::now();
  }
  return held + (Clock::now() - since);
}

size_t Runtime::finish(Duration grace) {
  Lock lock(mutex_);
  stopping_ = true;
  take_changes();
  settle(lock);
  lock.lock();
  bindings_written_.wait_for(lock, grace,
                             [this] { return !term_ || engine_.bindings_in_progress() == 0; });
  bindings_written_.wait_for(lock, kLastSave,
                             [this] { return !term_ || !engine_.has_last_writes(); });
  return engine_.bindings_in_progress();
}

void Runtime::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    last_cycle_ = Clock::now();
    Lock lock(mutex_);
    // Keeps settle() from waking this very thread.
    next_cycle_ = Time::min();
    const bool busy = take_changes();
    if (busy || engine_.next_deadline().value_or(Time::max()) <= now()) {
      settle(lock);
      lock.lock();
    }
    const Time at = now();
    next_cycle_ =
        std::clamp(engine_.next_deadline().value_or(Time::max()), at + 1ms, at + kLongestSleep);
    const auto wake_at = Clock::now() + (next_cycle_ - at);
    lock.unlock();
    if (busy) std::this_thread::sleep_for(kGatheringTime);
    inbox_.wait(wake_at - Clock::now());
  }
}

bool Runtime::take_changes() {
  // The standing is read first, so that the batch has every change that the standing rests on.
  Standing standing = cluster_.standing();
  // Nothing outlives its leader term, even if the next term has begun already: the engine stays on
  // standby until it has dropped its plans, and taken back the bindings that were still to be
  // written.
  if (standing.term != term_ && (term_ || engine_.bindings_in_progress() > 0)) {
    standing = {.mode = Mode::kStandby, .ready = standing.ready};
  }
  if (stopping_) standing.mode = standing.term ? Mode::kStopping : Mode::kStandby;
  const Mode before = engine_.mode();
  term_ = standing.term;
  if (standing.mode != Mode::kActive) enter(standing.mode);

  std::vector<Inbox::Change> batch = inbox_.take();
  const Time at = now();
  for (Inbox::Change& change : batch) change(engine_, at);
  if (standing.mode == Mode::kActive && !restore_state()) {
    // A standby that takes over stays ready, and a new process is not ready before it can act.
    standing = {.mode = Mode::kSyncing, .ready = ready_};
  }
  enter(standing.mode);
  ready_ = standing.ready && !stopping_;
  leading_ = term_ != nullptr;
  return !batch.empty() || before != standing.mode;
}

bool Runtime::restore_state() {
  if (!cluster_.recall_state || restored_term_ == term_) return true;
  const auto stored = cluster_.recall_state(term_);
  if (!stored) return false;
  if (*stored) engine_.restore(**stored, now());
  restored_term_ = term_;
  return true;
}

void Runtime::enter(Mode mode) {
  if (mode == engine_.mode()) return;
  engine_.set_mode(mode, now());
  mode_since_ = Clock::now();
  mode_changed_.notify_all();
}

void Runtime::settle(Lock& lock) {
  std::vector<Effect> effects = engine_.settle(now());
  // Writes are queued under the lock, so that they keep the engine's order.
  for (Effect& effect : effects) {
    std::visit(
        [this]<typename Kind>(Kind& kind) {
          if constexpr (std::is_constructible_v<Write, Kind>) {
            cluster_.submit(std::move(kind), term_);
          } else if constexpr (std::is_same_v<Kind, SaveState>) {
            cluster_.save_state(std::move(kind), term_);
          } else if constexpr (std::is_same_v<Kind, Answer>) {
            held_.answer(std::move(kind));
          }
        },
        effect);
  }
  if (engine_.nominations_in_progress() == 0) nominations_written_.notify_all();
  if (stopping_) bindings_written_.notify_all();
  if (engine_.next_deadline().value_or(Time::max()) < next_cycle_) inbox_.poke();
  const Mode mode = engine_.mode();
  const bool mode_has_changed = std::exchange(logged_mode_, mode) != mode;
  lock.unlock();

  if (mode_has_changed) log_mode(mode);
  for (const Effect& effect : effects) report(effect);
}

void Runtime::report(const Effect& effect) {
  if (const auto* started = std::get_if<GangStarted>(&effect)) {
    log::info("gang started", {{"gang", started->gang}, {"waited_ms", started->waited.count()}});
    observer_.observe(*started);
  } else if (const auto* ended = std::get_if<GangEnded>(&effect)) {
    log::info("gang ended", {{"gang", ended->ns + "/" + ended->name},
                             {"namespace", ended->ns},
                             {"team", ended->team},
                             {"outcome", ended->outcome},
                             {"accelerator", ended->accelerator},
                             {"chips", ended->chips},
                             {"started", format_timestamp(ended->started)},
                             {"duration_ms", ended->ran.count()}});
  } else if (const auto* evicted = std::get_if<Evicted>(&effect)) {
    observer_.observe(*evicted);
  } else if (const auto* placement = std::get_if<ScarcePlacement>(&effect)) {
    observer_.observe(*placement);
  } else if (const auto* bound = std::get_if<PodBound>(&effect)) {
    observer_.observe(*bound);
  } else if (const auto* unmodelled = std::get_if<NotModelled>(&effect)) {
    observer_.observe(*unmodelled);
  } else if (const auto* expensive = std::get_if<ExpensivePlanning>(&effect)) {
    log::warning("planning is dear, and goes on in turns", {{"gang", expensive->gang}});
    observer_.observe(*expensive);
  } else if (const auto* over = std::get_if<Overcommitted>(&effect)) {
    log::warning("the teams' guarantees exceed the fleet", {{"accelerator", over->accelerator},
                                                            {"guaranteed", over->guaranteed},
                                                            {"present", over->present}});
  } else if (const auto* unknown = std::get_if<UnknownAccelerator>(&effect)) {
    log::warning(
        "a team's guarantee or limit names an accelerator that no node has",
        {{"team", unknown->team}, {"accelerator", unknown->name}, {"nearest", unknown->nearest}});
  } else if (const auto* booking = std::get_if<BookingAtRisk>(&effect)) {
    if (booking->risk.empty()) {
      log::info("a booking is no longer at risk", {{"booking", booking->name}});
    } else {
      log::warning("a booking is at risk", {{"booking", booking->name}, {"cause", booking->risk}});
    }
  } else if (const auto* past = std::get_if<BookingEnded>(&effect)) {
    log::info("a booking has ended",
              {{"booking", past->name}, {"at", format_timestamp(past->end)}});
  } else if (const auto* failed = std::get_if<SliceFailed>(&effect)) {
    log::warning("a Slice could not be formed", {{"name", failed->name}, {"error", failed->cause}});
    observer_.observe(*failed);
  } else if (const auto* host = std::get_if<HostSuspected>(&effect)) {
    log::warning("a host is suspect, and will be chosen last",
                 {{"node", host->node}, {"after", host->grounds}});
  } else if (std::holds_alternative<Unsettled>(effect)) {
    log::warning("planning did not come to rest, and will go on shortly", {});
  }
}

}  // namespace slicepack
