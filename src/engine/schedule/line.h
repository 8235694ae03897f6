#pragma once

#include <vector>

#include "engine/schedule/fair_share.h"
#include "engine/schedule/hold.h"
#include "engine/schedule/parts.h"

namespace slicepack::engine {

// The waiters of one pass, in order. A waiter has an entry for each tier in which it asks for room.
class Line {
 public:
  struct Entry {
    Rank rank;
    Waiter* waiter = nullptr;
    const Bid* bid = nullptr;
    const Hold* held = nullptr;
  };
  // A waiter that has a hold for a long wait (kWait).
  struct Holder {
    Rank rank;
    const Hold* hold = nullptr;
    std::optional<Lender> lender;
  };

  Line(ScheduleParts& parts, const Gate& gate) : parts_(parts), facts_(parts.facts), gate_(gate) {}

  // Lines up only these waiters. Returns false if they cannot be ordered without all the others.
  bool line_up_some(const std::vector<Waiter*>& waiters);
  void line_up_all();

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] const std::vector<Holder>& holders() const { return holders_; }
  [[nodiscard]] const FairShare& fair_share() const { return fair_share_; }
  // Whether no waiter is left out.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

 private:
  void add_entries(Waiter& waiter);

  ScheduleParts& parts_;
  const Facts& facts_;
  const Gate& gate_;
  const FairShare fair_share_{parts_.workloads, parts_.quota, parts_.queue};
  std::vector<Entry> entries_;
  std::vector<Holder> holders_;
  bool is_whole_ = false;
};

}  // namespace slicepack::engine
