#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/status/modules.h"

namespace slicepack::engine {

// Records how each gang's run ends: in the log, and in an event on its workload, which outlives the
// pods.
class RunHistory {
 public:
  explicit RunHistory(const StatusModules& modules) : modules_(modules) {}

  void on(const GangRecounted& event);
  void on(const BindingWritten& event);
  void on(const MemberLeft& event);
  void on(const GangLeft& event);
  void on(const Evicting& event);

 private:
  // From a gang's first binding until no member is bound.
  struct Run {
    GangEnded record;
    PodRef pod;
    std::optional<WorkloadOwner> owner;
    bool written = false;  // The API server has some member's binding.
    bool all_succeeded = true;
    std::string_view mishap;  // How the first unsuccessful member ended.
  };

  void end(GangId gang, bool evicted);

  const StatusModules& modules_;
  Table<GangId, Run> runs_;
};

}  // namespace slicepack::engine
