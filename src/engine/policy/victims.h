#pragma once

#include <optional>

#include "engine/policy/incomplete.h"
#include "engine/policy/lending.h"
#include "engine/policy/rooms.h"
#include "placement/victims.h"

namespace slicepack::engine {

// Who may be a victim, on what grounds, and at what cost.
class Victims {
 public:
  Victims(const PolicyRooms& rooms, Queue& queue, const Standings& standings,
          const Incomplete& incomplete, const Lending& lending)
      : rooms_(rooms),
        queue_(queue),
        standings_(standings),
        incomplete_(incomplete),
        lending_(lending) {}

  // Tells the queue when time, or a change of terms, may have made the group a victim.
  void review(const GangGroup& group);
  void forget(GroupId group) { exposures_.erase(group); }

  // Whether any pod at all could be a victim of this one.
  [[nodiscard]] bool could_evict_anyone(const GangGroup& taker) const;
  // The same for any group of this priority and share that has no guests.
  [[nodiscard]] bool could_evict_anyone(Contender taker, Share share) const;
  // The pods that would be evicted. A group that has only a reservation loses none.
  [[nodiscard]] Pods pods_of(OwnerId owner) const;
  // These give nothing for an owner that must stay.
  [[nodiscard]] std::optional<EvictionCause> grounds(const GangGroup& taker, OwnerId owner) const;
  [[nodiscard]] std::optional<Cost> cost_of(const GangGroup& taker, OwnerId owner) const;
  // The same, whoever asks. The victim's priority is left out.
  [[nodiscard]] std::optional<Cost> cost_of(OwnerId owner) const;

  // Whether it has run for minRunTime, or not at all.
  [[nodiscard]] bool has_had_its_time(const GangGroup& group) const;

 private:
  struct Exposure {
    bool had_its_time = false;
    bool overran = false;
    bool interruptible = false;

    bool operator==(const Exposure&) const = default;
  };

  [[nodiscard]] Cost cost_of(const PodRecord& record) const;

  const PolicyRooms& rooms_;
  Queue& queue_;
  const Standings& standings_;
  const Incomplete& incomplete_;
  const Lending& lending_;
  Table<GroupId, Exposure> exposures_;
};

}  // namespace slicepack::engine
