#pragma once

#include <functional>
#include <set>
#include <unordered_set>
#include <vector>

#include "engine/schedule/hold.h"
#include "engine/schedule/parts.h"

namespace slicepack::engine {

// A digest of what tells whether anyone could be a victim.
uint64_t lowest_priorities(const Cache& cache);

// One walk down the order. Each group's turn is decided, and then applied.
//
// A turn sees the room that those before it have taken, and not what waiters behind it hold. So a
// walk that changes nothing has reached the plan. One that frees room or changes the order ends
// there, and the next gives those ahead the first chance.
//
// Most of a long queue only waits for a slice to come free. While the conditions that those waiters
// share are as the last whole pass found them, a pass leaves them out.
class Pass {
 public:
  Pass(ScheduleParts& parts, const Gate& gate);

  // `deliver` hands out the events of one turn before the next. Returns whether anything changed.
  bool run(const std::function<void()>& deliver);
  // The first group whose turn would change something, were it decided afresh; or null.
  [[nodiscard]] const GangGroup* find_unsettled();

 private:
  struct Entry {
    Rank rank;
    Waiter* waiter = nullptr;
    const Bid* bid = nullptr;
    const Hold* held = nullptr;
  };
  // A hold for a long wait.
  struct Claimant {
    Rank rank;
    const Hold* hold = nullptr;
    std::optional<Lender> lender;
  };
  // The holds that an entry passes. Neighbours in the line mostly pass the same.
  struct Passed {
    std::optional<std::tuple<Contender, bool, int32_t>> by;
    Owners owners;
    uint64_t digest = 0;
  };

  void survey();
  // Returns false if the waiters cannot be put in order without all the others.
  bool line_up_some(const std::vector<Waiter*>& waiters);
  void line_up_all();
  [[nodiscard]] uint64_t conditions() const;
  [[nodiscard]] bool is_lending(const Claimant& claimant) const;
  void add_entries(Waiter& waiter);
  void find_passed(const Entry& entry, const Turn& turn);
  [[nodiscard]] Turn turn_of(const Entry& entry);
  void add_holding(Turn& turn) const;
  void add_clearing(Turn& turn) const;
  [[nodiscard]] Memo::Question question_of(const Entry& entry, const Turn& turn) const;
  [[nodiscard]] bool would_overtake(const Entry& entry, const Turn& turn,
                                    const Verdict& verdict) const;
  Change serve(const Entry& entry);
  void report(const Entry& entry, const Turn& turn, WaitReasonPtr reason) const;

  ScheduleParts& parts_;
  const Facts& facts_;
  const Gate& gate_;
  std::vector<Entry> line_;
  std::vector<Claimant> claimants_;
  std::unordered_set<state::Key> lenders_;       // The workloads that have guests.
  uint64_t blockers_ = 0;                        // A digest of what reasons may name.
  std::map<const Entry*, RequestPtr> unserved_;  // Some of those that are put off.
  bool has_held_back_ = false;                   // Someone has left room to one of those.
  bool awaits_owner_ = false;
  bool is_whole_ = false;
  Passed passed_;
};

}  // namespace slicepack::engine
