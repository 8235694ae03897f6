#include "kube/decoding/workload_paths.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace slicepack {

bool is_object_name(std::string_view name) {
  return !name.empty() && name.front() != '.' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string_view::npos;
}

std::vector<WorkloadOwner> workloads_named(const std::string& ns, const std::string& name) {
  std::vector<WorkloadOwner> workloads;
  workloads.reserve(kWorkloadResources.size());
  for (const WorkloadResource& kind : kWorkloadResources) {
    workloads.push_back({.api_version = kind.api_version(),
                         .kind = std::string(kind.kind),
                         .ns = ns,
                         .name = name});
  }
  return workloads;
}

std::optional<std::string> kind_called(std::string_view word) {
  std::string lower(word.substr(0, word.find('.')));
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (lower == "pod" || lower == "pods" || lower == "po") return "Pod";
  if (lower.empty()) return std::nullopt;
  for (const WorkloadResource& kind : kWorkloadResources) {
    const bool named =
        lower == kind.plural || lower + "s" == kind.plural || lower == kind.short_name;
    if (named && (!word.contains('.') || word.ends_with(fmt::format(".{}", kind.group)))) {
      return std::string(kind.kind);
    }
  }
  return std::nullopt;
}

std::optional<std::string> owner_path(const WorkloadOwner& owner) {
  const auto ref = owner.ref();
  if (!ref || !is_object_name(ref->ns) || !is_object_name(ref->name)) return std::nullopt;
  return path_of(*ref);
}

std::string path_of(WorkloadKind kind, std::string_view ns) {
  const WorkloadResource& resource = resource_of(kind);
  return fmt::format("/apis/{}/{}{}", resource.api_version(),
                     ns.empty() ? "" : fmt::format("namespaces/{}/", ns), resource.plural);
}

std::string path_of(const WorkloadRef& workload) {
  return fmt::format("{}/{}", path_of(workload.kind, workload.ns), workload.name);
}

}  // namespace slicepack
