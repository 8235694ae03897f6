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
// Only a settle is due: for work that was put off, or that no pod or group stands for.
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
  kUsage
};

using Alarm = std::variant<PodId, GroupId, HoldId, EvictionId, AnnouncementDue, SettleDue>;

// The time, and what is to be reviewed: in this settle, or when an alarm rings. It is a work queue
// as in a Kubernetes controller, so asking twice costs nothing.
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
  // The oldest that is to be reviewed.
  std::optional<PodId> take_pod();
  std::optional<GroupId> take_group();

  // Whether `when` has come. If not, the alarm rings then.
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
