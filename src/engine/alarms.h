#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>

#include "model/time.h"
#include "placement/host.h"

namespace slicepack::engine {

// One alarm for each owner: the earliest asked for. An owner that is woken asks again for every
// time that it still cares about, so a needless alarm does no harm.
class Alarms {
 public:
  void set(OwnerId owner, Time when) {
    const auto [known, added] = by_owner_.try_emplace(owner, when);
    if (!added && known->second <= when) return;
    by_time_.erase({known->second, owner});
    known->second = when;
    by_time_.emplace(when, owner);
  }

  void cancel(OwnerId owner) {
    if (const auto known = by_owner_.extract(owner)) by_time_.erase({known.mapped(), owner});
  }

  [[nodiscard]] std::optional<Time> next() const {
    return by_time_.empty() ? std::nullopt : std::optional(by_time_.begin()->first);
  }

  std::optional<OwnerId> take_due(Time now) {
    if (by_time_.empty() || by_time_.begin()->first > now) return std::nullopt;
    const OwnerId owner = by_time_.begin()->second;
    cancel(owner);
    return owner;
  }

 private:
  std::set<std::pair<Time, OwnerId>> by_time_;
  std::unordered_map<OwnerId, Time> by_owner_;
};

// `first`, doubled `times` times, up to `most`.
inline Duration doubled(Duration first, int times, Duration most) {
  return std::min(most, first * (int64_t{1} << std::clamp(times, 0, 20)));
}

}  // namespace slicepack::engine
