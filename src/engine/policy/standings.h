#pragma once

#include "engine/core/table.h"
#include "engine/policy/precedence.h"

namespace slicepack::engine {

// Where a group stands in its team's count.
struct Standing {
  const Team* team = nullptr;
  Share share = Share::kNone;
  int64_t borrowed = 0;  // As in QueueKey.
  bool has_reclaimed = false;
  // By starting now, it would take the guarantee from a teammate whose victims are leaving.
  bool yields = false;

  [[nodiscard]] Contender with(Contender plain) const {
    return {plain.priority, team, share, has_reclaimed};
  }
  bool operator==(const Standing&) const = default;
};

// The result of the last count. Only Teams writes it, and without teams it stays empty.
class Standings {
 public:
  [[nodiscard]] const Standing& of(GroupId group) const { return groups_.get(group); }
  [[nodiscard]] Contender as_taker(const GangGroup& group) const {
    return of(group.id).with(weakest(group));
  }
  [[nodiscard]] Contender as_holder(const GangGroup& group) const {
    return of(group.id).with(strongest(group));
  }

 private:
  friend class Teams;

  Table<GroupId, Standing> groups_;
};

}  // namespace slicepack::engine
