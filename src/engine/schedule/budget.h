#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "engine/core/table.h"
#include "engine/workloads/facts.h"

namespace slicepack::engine {

// Limits the planning steps of one pass, and shares them among namespaces.
//
// A waiter is planned in its place in the queue while its namespace has steps left. If the
// namespace has none, or the plan takes too many, the waiter is put off to a line. The lines each
// get a quantum of steps, round robin, with a pause after each quantum in which calls are answered.
// A search resumes from its bookmark, and other work starts again with twice the steps, so every
// plan ends.
//
// The groups behind a waiter that is put off leave it the room that it may want, for up to a
// second.
//
// A namespace has two lines, so that its ordinary gangs do not wait for the gangs that have proved
// expensive.
class StepBudget {
 public:
  explicit StepBudget(const Facts& facts) : facts_(facts) {}

  // Runs `work` unless the group is put off, and returns whether it ran to the end: QuantumOver may
  // cut it short. `work` returns whether it has found room. If so, and it took few steps, the
  // namespace is not charged.
  bool run(const GangGroup& group, const std::function<bool()>& work);

  [[nodiscard]] bool is_quantum_due() const {
    return quantum_ || (!lines_.empty() && facts_.now() >= next_quantum_);
  }
  [[nodiscard]] bool has_lines() const { return !lines_.empty(); }
  // The waiter to `run` next, in the quantum that is due or under way. Nothing once that quantum is
  // over.
  std::optional<GroupId> next_in_quantum();
  // Whether the groups behind a waiter that is put off still wait for it.
  [[nodiscard]] bool keeps_order() const;
  // A pass has given every waiter its turn.
  void note_all_served() { behind_since_.reset(); }

  // The waiter's last turn searched for victims or a hold, and changed nothing. If that took many
  // steps, the waiter only looks for free room for a while, so that such searches take a small
  // share of time.
  void rest(GroupId group);
  // Whether the waiter rests. Unlike is_resting, this arranges a pass for when the rest ends.
  [[nodiscard]] bool rests(GroupId group) const {
    return !facts_.has_come(groups_.get(group).rests_until);
  }
  [[nodiscard]] bool is_resting(GroupId group) const {
    return facts_.now() < groups_.get(group).rests_until;
  }
  // The waiter needs no plan any more.
  void withdraw(GroupId group);
  void forget(GroupId group) { groups_.erase(group); }

  [[nodiscard]] bool is_put_off(GroupId group) const { return groups_.get(group).put_off; }
  [[nodiscard]] bool is_expensive(GroupId group) const { return groups_.get(group).expensive; }

 private:
  using LineId = std::pair<std::string, bool>;  // The namespace, and whether for expensive waiters.

  struct Progress {
    bool put_off = false;
    bool expensive = false;
    bool begun = false;  // The plan was cut short, and resumes only in its line's quanta.
    int doublings = 0;
    Time rests_until;
    Bookmarks bookmarks;
  };
  struct Quantum {
    LineId line;
    int64_t spent = 0;
    std::optional<GroupId> waiter;
  };

  [[nodiscard]] bool has_steps(const LineId& line, int64_t length);
  void put_off(const GangGroup& group, bool first);
  void complain(const GangGroup& group);
  void pause(int64_t steps);

  const Facts& facts_;
  Table<GroupId, Progress> groups_;
  std::map<LineId, std::deque<GroupId>> lines_;  // Entries that are no longer put off are skipped.
  LineId last_line_;
  Time next_quantum_;
  std::optional<Time> behind_since_;
  std::optional<Quantum> quantum_;
  int64_t last_spent_ = 0;
  uint64_t pass_ = 0;
  std::map<LineId, int64_t> spent_;  // Steps spent in pass_.
  int64_t spent_in_all_ = 0;
  std::map<std::string, Time> complained_;
};

}  // namespace slicepack::engine
