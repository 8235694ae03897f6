#pragma once

#include <map>
#include <optional>
#include <set>
#include <variant>

#include "engine/core/ids.h"
#include "model/time.h"

namespace slicepack::engine {

// A group's next Kubernetes event is due. Unlike the group's own alarm, this needs no new plan.
struct AnnouncementDue {
  GroupId group;
  auto operator<=>(const AnnouncementDue&) const = default;
};
// An alarm that only asks for a settle: for work that was put off, or that belongs to no single pod
// or group.
enum class SettleDue {
  kPass,
  kPlans,
  kSave,
  kResume,
  kOwners,
  kSingles,
  kCapacity,
  kAllocations,
  kHosts,
  kBookings,
  kUsage,
  kDepartures,
  kAnswers
};

using Alarm = std::variant<PodId, GroupId, HoldId, EvictionId, AnnouncementDue, SettleDue>;

// The current time, and what is to be reviewed: in this settle, or when an alarm rings. Like a
// Kubernetes controller's work queue it drops duplicates, so asking twice costs nothing.
//
// An alarm keeps only the earliest time asked for. Whoever is woken asks again for every time that
// it still cares about, so a needless alarm does no harm.
class Agenda {
 public:
  [[nodiscard]] Time now() const { return now_; }
  // Time never runs backwards.
  void advance_to(Time time) { now_ = std::max(now_, time); }

  void review(PodId pod) { pods_.insert(pod); }
  void review(GroupId group) { groups_.insert(group); }
  // Each takes the oldest pod or group that is to be reviewed.
  std::optional<PodId> take_pod();
  std::optional<GroupId> take_group();

  // Whether `when` has come. If not, sets the alarm for that time.
  bool due(const Alarm& alarm, Time when);
  void set(const Alarm& alarm, Time when);
  void cancel(const Alarm& alarm);
  [[nodiscard]] std::optional<Time> next_alarm() const;
  std::optional<Alarm> take_ringing();

 private:
  Time now_;
  std::set<PodId> pods_;
  std::set<GroupId> groups_;
  std::set<std::pair<Time, Alarm>> by_time_;
  std::map<Alarm, Time> times_;
};

// `first`, doubled `times` times, up to `most`.
Duration doubled(Duration first, int times, Duration most);

}  // namespace slicepack::engine
