#pragma once

#include <optional>
#include <string>

#include "engine/status.h"
#include "engine/status/modules.h"

namespace slicepack::engine {

// Says why things wait, for filter replies, events and the status.
class Reasons {
 public:
  explicit Reasons(const StatusModules& modules) : modules_(modules) {}

  // Nothing for a gang that runs whole.
  [[nodiscard]] std::optional<Reason> of(const Gang& gang) const;
  [[nodiscard]] std::string text(const Gang& gang, Detail detail) const;
  // For a member that is not bound.
  [[nodiscard]] Reason of(const PodRecord& member) const;
  [[nodiscard]] std::string text(const PodRecord& member, Detail detail) const;

  // `reason` is the gang's own.
  [[nodiscard]] Phase phase(const Gang& gang, const std::optional<Reason>& reason) const;

 private:
  // For a group that has its room.
  [[nodiscard]] Reason on_its_way(const GangGroup& group) const;
  [[nodiscard]] std::optional<Reason> of_started(const Gang& gang) const;
  [[nodiscard]] std::string with_remarks(const GangGroup& group, const Reason& reason,
                                         Detail detail) const;

  const StatusModules& modules_;
};

// Whether the reason is that pods or gangs have yet to be created.
bool is_incomplete(const Reason& reason);

}  // namespace slicepack::engine
