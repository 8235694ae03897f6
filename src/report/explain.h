#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "report/snapshot.h"

namespace slicepack {

// The part of `all` that `name` stands for: a gang, a gang set, a workload or a pod. Failing those,
// `name` is taken as the start of a generated name ("train" for "train-workers-0"). An empty `ns`
// is any namespace. In the result, `singles` has every matching pod that is in no gang, and
// `remarks` has the latest few about each gang and pod.
//
// With a `kind`, such as "Job", only objects of that kind match, wherever `all` shows kinds. The
// stories in `all` are assumed to be about `name`, so they are kept and count as a match.
//
// If nothing matches, the error says so, and names the other namespaces that have a match.
std::expected<Snapshot, std::string> explain(const Snapshot& all, std::string_view ns,
                                             std::string_view name, std::string_view kind = "");

}  // namespace slicepack
