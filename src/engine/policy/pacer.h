#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "engine/core/table.h"
#include "engine/policy/rooms.h"

namespace slicepack::engine {

// Bounds the planning of one pass, and shares it among namespaces.
//
// A waiter is planned in its place in the queue while its namespace has steps left. If it has none,
// or the plan takes too many, the waiter is put off to a line. Lines get turns one after another,
// each with a pause behind it in which calls are answered. A search goes on from its bookmark, and
// other work starts again with twice the steps, so every plan ends.
//
// A namespace has two lines, so that its ordinary gangs do not wait for those that have proved
// dear.
class Pacer {
 public:
  explicit Pacer(const PolicyRooms& rooms) : rooms_(rooms) {}

  // Does the work, unless that is put off. The work returns whether it has found room, which is not
  // held against the namespace if it took few steps. It may be ended by TurnOver.
  bool run(const GangGroup& group, const std::function<bool()>& work);

  [[nodiscard]] bool is_turn_due() const {
    return turn_ || (!lines_.empty() && rooms_.now() >= next_turn_);
  }
  // The waiter to `run` next, in the turn that is due or under way. Nothing once that is over.
  std::optional<GroupId> next_in_turn();
  // The waiter needs no plan any more.
  void withdraw(GroupId group);
  void forget(GroupId group) { groups_.erase(group); }

  [[nodiscard]] bool is_put_off(GroupId group) const { return groups_.get(group).put_off; }
  [[nodiscard]] bool is_dear(GroupId group) const { return groups_.get(group).dear; }

 private:
  using LineId = std::pair<std::string, bool>;  // The namespace, and whether for dear waiters.

  struct Progress {
    bool put_off = false;
    bool dear = false;
    bool begun = false;  // It was cut short, and goes on only in turns.
    int doublings = 0;
    Bookmarks bookmarks;
  };
  struct Turn {
    LineId line;
    int64_t spent = 0;
    std::optional<GroupId> waiter;
  };

  [[nodiscard]] bool has_steps(const LineId& line, int64_t length);
  void put_off(const GangGroup& group, bool first);
  void complain(const GangGroup& group);
  void pause(int64_t steps);

  const PolicyRooms& rooms_;
  Table<GroupId, Progress> groups_;
  std::map<LineId, std::deque<GroupId>> lines_;  // Entries that are no longer put off are skipped.
  LineId last_line_;
  Time next_turn_;
  std::optional<Turn> turn_;
  uint64_t pass_ = 0;
  std::map<LineId, int64_t> spent_;  // In that pass.
  int64_t spent_in_all_ = 0;
  std::map<std::string, Time> complained_;
};

}  // namespace slicepack::engine
