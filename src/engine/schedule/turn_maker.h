#pragma once

#include <map>
#include <unordered_set>

#include "engine/schedule/line.h"

namespace slicepack::engine {

// A digest of the lowest pod priorities, which tell whether anyone could be a victim.
uint64_t lowest_priorities(const Cache& cache);

// Works out what each entry of the line may do in its turn, and the memo's key for that turn.
class TurnMaker {
 public:
  TurnMaker(ScheduleParts& parts, const Gate& gate, const Line& line);

  // The turn is valid until the next is made.
  [[nodiscard]] Turn turn_of(const Line::Entry& entry);
  [[nodiscard]] Memo::Question question_of(const Line::Entry& entry, const Turn& turn) const;
  // A digest of all that a quiet waiter's turn reads, other than its own workload and the clock.
  [[nodiscard]] uint64_t conditions() const;

 private:
  using Entry = Line::Entry;
  using Holder = Line::Holder;
  // The holds that an entry passes.
  struct Passed {
    Owners owners;
    uint64_t digest = 0;
  };

  void survey();
  [[nodiscard]] bool is_lending(const Holder& holder) const;
  void find_passed(const Entry& entry, const Turn& turn);
  void add_damage(Turn& turn) const;
  void add_holding(Turn& turn) const;
  void add_preemption(Turn& turn) const;

  ScheduleParts& parts_;
  const Facts& facts_;
  const Gate& gate_;
  const Line& line_;
  std::unordered_set<state::Key> lenders_;      // The workloads that have guests.
  std::unordered_set<state::Key> overrunning_;  // The owners of groups that are past maxRuntime.
  uint64_t blockers_ = 0;                       // A digest of what reasons may name.
  // Waiters without room of their own pass the same holds, if they agree on this key.
  std::map<std::tuple<Tier, const Team*, bool, bool, int32_t>, Passed> passed_by_;
  Passed passed_alone_;
  const Passed* passed_ = nullptr;  // For the latest turn.
};

}  // namespace slicepack::engine
