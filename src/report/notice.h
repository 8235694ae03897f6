#pragma once

#include <optional>
#include <string>

#include "engine/status.h"
#include "model/labels.h"

namespace slicepack {

// What the scheduler says of a gang that does not run whole. A notice travels in an event's
// annotations, for users who may read nothing outside their namespace.
struct Notice {
  std::string pod_uid;  // Of a member.
  Phase state = Phase::kWaiting;
  std::string reason_code;
  std::string reason;
  std::string team;
  std::optional<int> place_in_line;
  std::optional<Time> starts_by;
};

Labels to_annotations(const Notice& notice);
// Nothing if the annotations carry no notice.
std::optional<Notice> notice_in(const Labels& annotations);

// Whether a gang in this state has neither started nor been given room.
bool is_waiter(Phase state);

}  // namespace slicepack
