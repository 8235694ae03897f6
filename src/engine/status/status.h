#pragma once

#include "engine/status/announcer.h"
#include "engine/status/hardware_notices.h"
#include "engine/status/reasons.h"
#include "engine/status/rollouts.h"
#include "engine/status/run_history.h"
#include "engine/status/summaries.h"
#include "engine/status/survey.h"

namespace slicepack::engine {

// What people see. This module changes nothing in any other module.
class Status {
  const StatusModules modules_;

 public:
  explicit Status(StatusModules modules) : modules_(modules) {}
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;

  const Reasons reasons{modules_};
  const Survey survey{modules_, reasons};
  Announcer announcer{modules_, reasons};
  RunHistory run_history{modules_};
  Rollouts rollouts{modules_};
  HardwareNotices hardware{modules_};

  [[nodiscard]] Reading summaries(std::vector<StatusSummary>& into) const {
    return summarize_gangs(survey, into);
  }
  void check_invariants() const { announcer.check_invariants(); }
};

}  // namespace slicepack::engine
