#pragma once

#include "engine/status/announcer.h"
#include "engine/status/briefs.h"
#include "engine/status/chronicle.h"
#include "engine/status/hardware_notices.h"
#include "engine/status/reasons.h"
#include "engine/status/rollouts.h"
#include "engine/status/survey.h"

namespace slicepack::engine {

// What people see. It changes nothing in any other room.
class Status {
  const StatusRooms rooms_;

 public:
  explicit Status(StatusRooms rooms) : rooms_(rooms) {}
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;

  const Reasons reasons{rooms_};
  const Survey survey{rooms_, reasons};
  Announcer announcer{rooms_, reasons};
  Chronicle chronicle{rooms_};
  Rollouts rollouts{rooms_};
  HardwareNotices hardware{rooms_};

  [[nodiscard]] Reading briefs(std::vector<GangBrief>& into) const {
    return brief_gangs(survey, into);
  }
  void check_invariants() const { announcer.check_invariants(); }
};

}  // namespace slicepack::engine
