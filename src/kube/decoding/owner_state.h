#pragma once

#include <optional>
#include <string>

#include "engine/effects.h"
#include "kube/decoding/json.h"

// What each kind of owner says about whether its pods will return.
namespace slicepack {

// The object's path in the API. Nothing for a kind that cannot be judged.
std::optional<std::string> owner_path(const WorkloadOwner& owner);

// kWantsPods or kEnded. The kind must have a path.
OwnerState judge_owner(Json object, const ReadOwner& question);

}  // namespace slicepack
