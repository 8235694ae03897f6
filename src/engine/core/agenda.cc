#include "engine/core/agenda.h"

#include <algorithm>

namespace slicepack::engine {
namespace {

template <typename Id>
std::optional<Id> take_first(std::set<Id>& ids) {
  return ids.empty() ? std::nullopt : std::optional(ids.extract(ids.begin()).value());
}

}  // namespace

std::optional<PodId> Agenda::take_pod() { return take_first(pods_); }

std::optional<GroupId> Agenda::take_group() { return take_first(groups_); }

bool Agenda::due(const Alarm& alarm, Time when) {
  if (when > now_) set(alarm, when);
  return when <= now_;
}

void Agenda::set(const Alarm& alarm, Time when) {
  const auto [known, added] = times_.try_emplace(alarm, when);
  if (!added && known->second <= when) return;
  by_time_.erase({known->second, alarm});
  known->second = when;
  by_time_.emplace(when, alarm);
}

void Agenda::cancel(const Alarm& alarm) {
  if (const auto known = times_.extract(alarm)) by_time_.erase({known.mapped(), alarm});
}

std::optional<Time> Agenda::next_alarm() const {
  return by_time_.empty() ? std::nullopt : std::optional(by_time_.begin()->first);
}

std::optional<Alarm> Agenda::take_ringing() {
  if (by_time_.empty() || by_time_.begin()->first > now_) return std::nullopt;
  const Alarm alarm = by_time_.begin()->second;
  cancel(alarm);
  return alarm;
}

Duration doubled(Duration first, int times, Duration most) {
  return std::min(most, first * (int64_t{1} << std::clamp(times, 0, 20)));
}

}  // namespace slicepack::engine
