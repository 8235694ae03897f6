#pragma once

#include <expected>
#include <optional>

#include "model/pod.h"
#include "workload/annotations.h"
#include "workload/intent.h"
#include "workload/kinds/kind.h"
#include "workload/shape.h"

namespace slicepack::workload {

// All that one pod shows.
struct Evidence {
  const Pod& pod;
  const Annotations& said;
  const std::optional<Workload>& workload;
  const Shape& shape;
};

// The pod's gang and gang set; nothing for a single pod.
std::expected<std::optional<Membership>, Mistake> membership_of(const Evidence& evidence);

// For a single pod that is to queue and be counted as a gang of one.
Membership gang_of_one(const Pod& pod);

// The set of a gang whose workload ID and part are filled in; nothing if the gang is in no set.
std::expected<std::optional<SetMembership>, Mistake> set_of(const Evidence& evidence,
                                                            const Membership& gang);

// The pod's rank in a gang of `size` that is never subdivided, or its index in a workload that is.
std::optional<int> index_of(const Annotations& said, const std::optional<Workload>& workload,
                            int size);

}  // namespace slicepack::workload
