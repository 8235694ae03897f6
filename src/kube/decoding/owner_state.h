#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/effects.h"
#include "kube/decoding/json.h"

// What each kind of owner says about whether its pods will return.
namespace slicepack {

// Users choose the words in a path or a field selector, which must not lead to another.
bool is_object_name(std::string_view name);

// One of each kind that has a path, whether it exists or not.
std::vector<WorkloadOwner> workloads_named(const std::string& ns, const std::string& name);

// The kind, of those or "Pod", that kubectl knows by this word: "job", "jobs.batch", "sts".
std::optional<std::string> kind_called(std::string_view word);

// The object's path in the API. Nothing for a kind that cannot be judged.
std::optional<std::string> owner_path(const WorkloadOwner& owner);

// kWantsPods or kEnded. The kind must have a path.
OwnerState judge_owner(Json object, const ReadOwner& question);

}  // namespace slicepack
