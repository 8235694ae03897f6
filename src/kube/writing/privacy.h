#pragma once

#include <string>
#include <string_view>

// The engine's texts name pods and workloads in full, for administrators. Whatever leaves for a
// place that a tenant can read passes through here: events, conditions, annotations, and the
// replies that kube-scheduler copies into those.
namespace slicepack {

// `text` without the NAMESPACE/NAME of anything outside `ns`, or what was quoted about it.
std::string hide_other_namespaces(std::string_view text, std::string_view ns);

}  // namespace slicepack
