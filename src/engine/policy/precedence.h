#pragma once

#include <compare>
#include <cstdint>
#include <tuple>

#include "engine/gangs/gang.h"
#include "model/team.h"

// Who goes before whom. No other file compares priorities.
namespace slicepack::engine {

// How a group's chips count for its team, or would if it had room.
enum class Share : uint8_t {
  kNone,  // It has no chips, or there are no teams.
  kBorrowed,
  kGuaranteed,
};

// All that counts when one wants another's room.
struct Contender {
  int32_t priority = 0;
  const Team* team = nullptr;
  Share share = Share::kNone;
  bool has_reclaimed = false;

  [[nodiscard]] bool guaranteed() const { return share == Share::kGuaranteed; }
  bool operator==(const Contender&) const = default;
};

inline Contender contender(const PodRecord& record) { return {record.pod.priority}; }
// A group takes room by force only as far as its weakest member could. It keeps its room, and its
// place in the queue, by its strongest. These two know nothing of teams: see Standings.
inline Contender weakest(const GangGroup& group) { return {group.summary.least_priority}; }
inline Contender strongest(const GangGroup& group) { return {group.summary.top_priority}; }

inline bool outranks(Contender taker, Contender holder) { return taker.priority > holder.priority; }

inline bool may_reclaim(Contender taker, Contender holder) {
  return taker.guaranteed() && holder.share == Share::kBorrowed && holder.team != taker.team;
}

// Whether it is safe from the taker, whatever either's priority or consent.
inline bool is_shielded(Contender holder, Contender taker) {
  if (!holder.guaranteed()) return false;
  // Were a borrower of its own team to evict it, the gang that it has evicted could then evict that
  // borrower, and the three would go round for ever.
  return holder.team != taker.team || (holder.has_reclaimed && !taker.guaranteed());
}

inline bool may_displace(Contender taker, Contender holder) {
  return !is_shielded(holder, taker) && (outranks(taker, holder) || may_reclaim(taker, holder));
}

// The order of the queue: started groups, those that would be guaranteed, then by priority, by what
// the team has borrowed, and by age. Less is earlier.
struct QueueKey {
  bool started = false;
  Contender contender;
  int64_t borrowed = 0;  // For its team's weight.
  Time created;
  GroupId arrival{};  // Decides between equal ages.
  GroupId group{};

  std::strong_ordering operator<=>(const QueueKey& other) const {
    const auto order = [](const QueueKey& key) {
      return std::tuple(!key.started, !key.contender.guaranteed(), -int64_t{key.contender.priority},
                        key.borrowed, key.created, key.arrival, key.group);
    };
    return order(*this) <=> order(other);
  }
  bool operator==(const QueueKey& other) const { return (*this <=> other) == 0; }
};

}  // namespace slicepack::engine
