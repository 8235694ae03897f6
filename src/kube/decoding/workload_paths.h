#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workload/workload_owner.h"

// Where workloads are in the API, and what people call their kinds.
namespace slicepack {

// Users choose the names that go into a path or a field selector, so each is checked: it must not
// lead to another path or selector.
bool is_object_name(std::string_view name);

// A workload of this name for each kind that has a path, whether it exists or not.
std::vector<WorkloadOwner> workloads_named(const std::string& ns, const std::string& name);

// The workload kind, or "Pod", that kubectl knows by this word: "job", "jobs.batch", "sts".
std::optional<std::string> kind_called(std::string_view word);

// The object's path in the API. Nothing for a kind that slicepack cannot read.
std::optional<std::string> owner_path(const WorkloadOwner& owner);

// The path of the kind's objects in all namespaces, or in one.
std::string path_of(WorkloadKind kind, std::string_view ns = "");
std::string path_of(const WorkloadRef& workload);

}  // namespace slicepack
