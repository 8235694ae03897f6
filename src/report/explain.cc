#include "report/explain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>
#include <span>
#include <unordered_set>

#include "model/text.h"

namespace slicepack {
namespace {

constexpr size_t kRemarksEach = 3;

using Uids = std::unordered_set<std::string_view>;
using NameTest = std::function<bool(std::string_view)>;

bool is_empty(const Snapshot& found) { return found.gangs.empty() && found.singles.empty(); }

Snapshot find(const Snapshot& all, std::string_view ns, const NameTest& wanted) {
  const auto in_scope = [&](std::string_view each) { return ns.empty() || each == ns; };
  Uids named;
  for (const auto& [pod, workloads] : all.pods) {
    if (std::ranges::any_of(workloads, wanted)) named.insert(pod.ref.uid);
  }
  const auto is_named = [&](const PodStatus& pod) {
    return in_scope(pod.ref.ns) && (wanted(pod.ref.name) || named.contains(pod.ref.uid));
  };

  Snapshot found{.mode = all.mode};
  Uids listed;
  for (const GangStatus& gang : all.gangs) {
    if (!in_scope(gang.ns)) continue;
    if (wanted(gang.name) || wanted(gang.set) || std::ranges::any_of(gang.members, is_named)) {
      found.gangs.push_back(gang);
      for (const PodStatus& pod : gang.members) listed.insert(pod.ref.uid);
    }
  }
  const auto add = [&](const PodStatus& pod) {
    if (is_named(pod) && listed.insert(pod.ref.uid).second) found.singles.push_back(pod);
  };
  for (const PodStatus& pod : all.singles) add(pod);
  for (const KnownPod& pod : all.pods) add(pod.status);
  return found;
}

Snapshot find_by_name(const Snapshot& all, std::string_view ns, std::string_view name) {
  Snapshot found = find(all, ns, [&](std::string_view each) { return each == name; });
  if (!is_empty(found)) return found;
  const std::string prefix = fmt::format("{}-", name);
  return find(all, ns, [&](std::string_view each) { return each.starts_with(prefix); });
}

// The latest remarks about any of `pods`, each text once, oldest first.
void add_remarks(const Snapshot& all, std::span<const PodStatus> pods, Snapshot& found) {
  Uids uids;
  for (const PodStatus& pod : pods) uids.insert(pod.ref.uid);
  std::vector<Remark> latest;
  for (const Remark& remark : all.remarks | std::views::reverse) {
    if (latest.size() == kRemarksEach) break;
    if (uids.contains(remark.pod.uid) &&
        !std::ranges::contains(latest, remark.message, &Remark::message)) {
      latest.push_back(remark);
    }
  }
  found.remarks.insert(found.remarks.end(), latest.rbegin(), latest.rend());
}

std::string not_found(const Snapshot& all, std::string_view ns, std::string_view name) {
  std::string error = fmt::format("no gang, gang set, workload or {}pod is named {}",
                                  all.mode ? "pending " : "", quote(name));
  if (!ns.empty()) error += " in the namespace " + quote(ns);

  const Snapshot elsewhere = find_by_name(all, "", name);
  std::set<std::string> namespaces;
  for (const GangStatus& gang : elsewhere.gangs) namespaces.insert(gang.ns);
  for (const PodStatus& pod : elsewhere.singles) namespaces.insert(pod.ref.ns);
  if (!namespaces.empty()) {
    return fmt::format("{}; there is one in {}", error,
                       fmt::join(namespaces | std::views::take(5), ", "));
  }
  return error +
         "; a workload is known only by its pods, so check that it is not suspended and "
         "that `kubectl describe` shows no failure to create them";
}

}  // namespace

std::expected<Snapshot, std::string> explain(const Snapshot& all, std::string_view ns,
                                             std::string_view name) {
  Snapshot found = find_by_name(all, ns, name);
  if (is_empty(found)) return std::unexpected(not_found(all, ns, name));
  for (const GangStatus& gang : found.gangs) add_remarks(all, gang.members, found);
  add_remarks(all, found.singles, found);
  return found;
}

}  // namespace slicepack
