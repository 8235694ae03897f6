#pragma once

#include <string>
#include <variant>
#include <vector>

#include "engine/gangs/gangs.h"

namespace slicepack::engine {

// Each member that leaves causes a recount of its gang, and a plan for all that the gang lacks. For
// a large gang or set that is being deleted this would be quadratic, so these changes are held back
// for a moment and applied in batches. To the modules that is no different from a watch that lags.
class Departures {
 public:
  using Change =
      std::variant<Pod, std::string>;  // A pod that has ended, or the UID of a deleted one.

  Departures(Context& context, const Gangs& gangs) : context_(context), gangs_(gangs) {}

  // Whether the pod's end or deletion may join the batch. If not, the batch must be taken first.
  [[nodiscard]] bool may_hold(const PodRecord* record) const;
  void hold(const PodRecord& record, Change change);
  // Whether the batch must be taken now. If not yet, sets an alarm for that time.
  [[nodiscard]] bool is_due();
  std::vector<Change> take();

 private:
  Context& context_;
  const Gangs& gangs_;
  std::vector<Change> held_;
  GroupId group_{};
  Time due_at_;
};

}  // namespace slicepack::engine
