#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "engine/workloads/workloads.h"

namespace slicepack::engine {

// Asks for the state to be stored when it changes. An eviction waits for that write, as the next
// leader must know of the eviction. All else is written in the background, at most once a second,
// and no binding waits.
class Saver {
 public:
  explicit Saver(const Workloads& workloads) : facts_(workloads.facts), workloads_(workloads) {}

  // The state may have changed.
  void touch() {
    if (!std::exchange(is_stale_, true)) stale_since_ = facts_.now();
  }
  void on(const HostHistoryChanged& /*event*/) { touch(); }
  // At the end of each settle.
  void review();
  void write_done(WriteResult result);
  // Another replica leads now, and owns the stored state.
  void hand_over();

  [[nodiscard]] bool is_writing() const { return writing_ != nullptr; }

 private:
  const Facts& facts_;
  const Workloads& workloads_;
  std::shared_ptr<const state::State> saved_;
  std::shared_ptr<const state::State> writing_;
  std::optional<EvictionId> covered_;  // The newest eviction in the state that is being written.
  std::optional<EvictionId> stored_through_;  // Evictions up to here begin at the next settle.
  std::optional<Time> evictions_wait_since_;
  bool is_stale_ = true;
  // Whether the engine has been active in this term. Until then it knows less than the stored
  // state.
  bool has_led_ = false;
  Time stale_since_;
  Time looked_at_;
  Time retry_at_;
  int failures_ = 0;
};

}  // namespace slicepack::engine
