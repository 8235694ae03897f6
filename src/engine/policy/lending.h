#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "engine/policy/holds.h"

namespace slicepack::engine {

// Lends the room of holds against starvation to guests that will not delay the holder: it may evict
// them, or they end before it could start.
//
// A guest's pods say whose room they were lent, so a new leader knows them too.
class Lending {
 public:
  Lending(const PolicyRooms& rooms, const Queue& queue, const Holds& holds,
          const Standings& standings)
      : rooms_(rooms), queue_(queue), holds_(holds), standings_(standings) {}

  // Those of the holds that bind the waiter whose room it may have as a guest.
  [[nodiscard]] std::vector<HoldId> open_to(const GangGroup& waiter, const Owners& passed) const;
  // For keys::kLenders: those of the holds that the placement is in.
  [[nodiscard]] std::string lenders_of(const Placement& placement,
                                       const std::vector<HoldId>& lent) const;

  void review(const GangGroup& group);
  void forget(GroupId group);

  [[nodiscard]] bool has_guests(const GangGroup& holder) const;
  [[nodiscard]] bool is_guest(const GangGroup& group, const GangGroup& holder) const;
  // Whether the guest has agreed to go, or has outstayed the time that it declared.
  [[nodiscard]] bool must_leave(const GangGroup& guest, const GangGroup& holder) const;
  [[nodiscard]] std::optional<Time> end_of_loan(const GangGroup& guest) const;

 private:
  struct Loan {
    std::vector<uint64_t> lenders;
    Terms terms;  // On which it was let in. Editing its pods afterwards does not withdraw them.
  };

  [[nodiscard]] bool lends(const Hold& hold, const GangGroup& guest) const;
  // The holder cannot start before this, if those that it waits for run as long as they have said.
  [[nodiscard]] Time needed_at(const Hold& hold) const;

  const PolicyRooms& rooms_;
  const Queue& queue_;
  const Holds& holds_;
  const Standings& standings_;
  Table<GroupId, Loan> loans_;
  std::unordered_map<uint64_t, int> guests_;  // By their lender's mark.
};

}  // namespace slicepack::engine
