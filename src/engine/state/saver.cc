#include "engine/state/saver.h"

#include "engine/state/proofs.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBetweenWrites = 1s;
// A workload's pods come and go in a burst, and the state should have all of the burst or none.
constexpr Duration kGathering = 100ms;
// A store that does not answer costs history, and must not stop evictions.
constexpr Duration kLongestEvictionWait = 10s;

}  // namespace

void Saver::review() {
  Context& context = facts_.context;
  Evictor& evictor = facts_.commit.evictor;
  has_led_ |= context.active();
  const bool is_last_chance = context.mode() == Mode::kStopping && has_led_;
  if (!facts_.config().stores_state || !(context.active() || is_last_chance)) return;

  if (context.active() && stored_through_) evictor.note_stored(*std::exchange(stored_through_, {}));
  const auto waiting = context.active() ? evictor.newest_unstored() : std::nullopt;
  if (!waiting) {
    evictions_wait_since_.reset();
  } else if (!evictions_wait_since_) {
    evictions_wait_since_ = context.now();
  }
  if (waiting &&
      context.agenda.due(SettleDue::kSave, *evictions_wait_since_ + kLongestEvictionWait)) {
    evictor.note_stored(*waiting);
    evictions_wait_since_.reset();
  }
  const bool is_urgent = waiting || is_last_chance;
  if (writing_ || !(is_stale_ || waiting) ||
      !context.agenda.due(SettleDue::kSave, is_urgent
                                                ? retry_at_
                                                : std::max({retry_at_, looked_at_ + kBetweenWrites,
                                                            stale_since_ + kGathering})))
    return;

  is_stale_ = false;
  looked_at_ = context.now();
  state::State state = workloads_.stored();
  state.evictions = evictor.stored();
  state.proofs = stored_proofs(facts_.cache, facts_.gangs);
  state.partitions = facts_.cache.slices.stored();
  state.denied_at = facts_.commit.dry_runs.stored();
  if (saved_) state.saved_at = saved_->saved_at;
  if (saved_ && state == *saved_ && !waiting) return;
  state.saved_at = context.now();
  writing_ = std::make_shared<const state::State>(std::move(state));
  covered_ = waiting;
  context.emit(SaveState{writing_});
}

void Saver::write_done(WriteResult result) {
  if (!writing_) return;
  saved_ = std::exchange(writing_, nullptr);
  if (result == WriteResult::kUnknown) {
    saved_ = nullptr;
    is_stale_ = true;
    retry_at_ = facts_.now() + doubled(200ms, failures_++, 30s);
    return;
  }
  failures_ = 0;
  if (covered_) stored_through_ = covered_;
  evictions_wait_since_.reset();
}

void Saver::hand_over() {
  saved_ = writing_ = nullptr;
  stored_through_.reset();
  evictions_wait_since_.reset();
  is_stale_ = true;
  has_led_ = false;
}

}  // namespace slicepack::engine
