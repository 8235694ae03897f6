#pragma once

#include <string>
#include <variant>
#include <vector>

#include "engine/gangs/gangs.h"

namespace slicepack::engine {

// Each member that leaves has its gang counted again, and room planned for all that it lacks. For a
// large gang or set that is being deleted this would be quadratic, so news of such members is held
// back for a moment and taken in batches. To the rooms that is no different from a watch that lags.
class Departures {
 public:
  using Change =
      std::variant<Pod, std::string>;  // A pod that has ended, or the UID of a deleted one.

  Departures(Context& context, const Gangs& gangs) : context_(context), gangs_(gangs) {}

  // Whether news of the pod's going may join the batch. If not, the batch must be taken first.
  [[nodiscard]] bool may_hold(const PodRecord* record) const;
  void hold(const PodRecord& record, Change change);
  // If it is not, an alarm rings when it is.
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
