#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "report/snapshot.h"

namespace slicepack {

// The part of `all` that `name` stands for: a gang, a gang set, a workload or a pod. Failing
// those, it is the start of a generated name ("train" for "train-workers-0"). An empty `ns` is any
// namespace. In the result, `singles` has every matching pod that is in no gang, and `remarks` has
// the latest few about each gang and pod.
//
// With a `kind`, such as "Job", the name must be that of such an object, wherever `all` shows
// kinds. The stories in `all` are taken to be about this name. They are kept, and are a match too.
//
// If nothing matches, the error says so, and names the other namespaces where something does.
std::expected<Snapshot, std::string> explain(const Snapshot& all, std::string_view ns,
                                             std::string_view name, std::string_view kind = "");

}  // namespace slicepack
