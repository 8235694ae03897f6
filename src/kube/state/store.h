#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "kube/access/client.h"
#include "kube/inbox.h"
#include "kube/state/keeper.h"
#include "kube/term.h"

namespace slicepack::state {

// Carries out SaveState, and reads the state afresh for each term. It has a thread of its own, so
// saves and bindings never wait for each other. Thread-safe.
class Store {
 public:
  struct Options {
    Location location;
    Duration longest_pause = std::chrono::seconds(30);
    // Called on the store's thread whenever the health may have changed.
    std::function<void(const Health&)> report;
  };

  // The longest that a new leader waits for the state.
  static constexpr std::chrono::seconds kLoadPatience{5};

  Store(Client& client, Inbox& inbox, Options options);

  // What the last leader has stored, or null if there is nothing usable. The first call in a term
  // begins the read; this gives nothing until the read has ended, which pokes the inbox. Never
  // blocks.
  std::optional<StatePtr> recall(const TermPtr& term);
  // Returns at once, and posts the result to the inbox. Once `term` is over, nothing is written.
  void save(SaveState save, TermPtr term);

 private:
  struct Save {
    StatePtr state;
    TermPtr term;
  };

  void run(const std::stop_token& stop);
  void lead(const TermPtr& term, const std::stop_token& stop);
  void load(Keeper& keeper, const TermPtr& term, const std::stop_token& stop);
  // Moves the days of usage that are over to the archive.
  void archive_days(const State& stored, const Keeper::Send& send);
  // Notes on a standby whether state is stored, so that once it leads it can tell deleted state
  // from state that never existed.
  void look_for_state(const std::stop_token& stop);
  // Answers each save with `carry_out`. Returns true at the deadline, and false on a stop or once
  // `term` has a successor.
  bool serve_saves(const TermPtr& term, const std::function<Clock::time_point()>& deadline,
                   const std::function<WriteResult(const Save&)>& carry_out,
                   const std::stop_token& stop);

  Client& client_;
  Inbox& inbox_;
  const Options options_;

  // For the store's thread alone.
  Health health_;
  bool existed_ = false;
  Clock::time_point next_archiving_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  TermPtr term_;  // The last term that recall() was called for.
  Clock::time_point load_deadline_;
  std::optional<StatePtr> loaded_;
  bool recalled_ = false;  // recall() has given its answer for term_.
  std::deque<Save> saves_;

  std::jthread thread_;
};

}  // namespace slicepack::state
