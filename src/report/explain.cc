#include "report/explain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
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

Snapshot find(const Snapshot& all, std::string_view ns, std::string_view kind,
              const NameTest& wanted) {
  const auto in_scope = [&](std::string_view each) { return ns.empty() || each == ns; };
  const auto is_workload = [&](const WorkloadName& each) {
    return (kind.empty() || each.kind == kind) && wanted(each.name);
  };
  Uids named;
  for (const auto& [pod, workloads] : all.pods) {
    if (std::ranges::any_of(workloads, is_workload)) named.insert(pod.ref.uid);
  }
  const auto is_named = [&](const PodStatus& pod) {
    return in_scope(pod.ref.ns) &&
           (is_workload({"Pod", pod.ref.name}) || named.contains(pod.ref.uid));
  };

  Snapshot found{.mode = all.mode};
  Uids listed;
  for (const GangStatus& gang : all.gangs) {
    if (!in_scope(gang.ns)) continue;
    if ((kind.empty() && (wanted(gang.name) || wanted(gang.set))) ||
        std::ranges::any_of(gang.members, is_named)) {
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

Snapshot find_by_name(const Snapshot& all, std::string_view ns, std::string_view name,
                      std::string_view kind) {
  // The scheduler's status API names no workload, so no kind but Pod can be checked.
  if (all.mode && kind != "Pod") kind = "";
  Snapshot found = find(all, ns, kind, [&](std::string_view each) { return each == name; });
  if (!is_empty(found) || !kind.empty() || !all.stories.empty()) return found;
  const std::string prefix = fmt::format("{}-", name);
  return find(all, ns, "", [&](std::string_view each) { return each.starts_with(prefix); });
}

// Pods without a workload leave only their own events behind. Each text is kept once.
std::vector<Story> stories_of_gone_pods(const Snapshot& all, std::string_view ns,
                                        std::string_view name) {
  constexpr size_t kEventsEach = 10;
  const std::string prefix = fmt::format("{}-", name);
  std::map<std::string, std::vector<Remark>> by_namespace;
  for (const Remark& remark : all.remarks | std::views::reverse) {
    if (remark.kind != "Pod" || remark.reason == kScheduledReason ||
        (!ns.empty() && remark.pod.ns != ns) ||
        (remark.pod.name != name && !remark.pod.name.starts_with(prefix))) {
      continue;
    }
    std::vector<Remark>& events = by_namespace[remark.pod.ns];
    if (events.size() < kEventsEach &&
        !std::ranges::contains(events, remark.message, &Remark::message)) {
      events.insert(events.begin(), remark);
    }
  }
  std::vector<Story> stories;
  for (auto& [each, events] : by_namespace) {
    const bool one = events.back().pod.name == name;
    stories.push_back({.ns = each,
                       .kind = "Pod",
                       .name = one ? std::string(name) : prefix + "*",
                       .state = "no longer exists",
                       .events = std::move(events)});
  }
  return stories;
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

std::string not_found(const Snapshot& all, std::string_view ns, std::string_view name,
                      std::string_view kind) {
  std::string error = kind.empty() ? fmt::format("no gang, gang set, workload or {}pod is named {}",
                                                 all.mode ? "pending " : "", quote(name))
                                   : fmt::format("no {} is named {}", kind, quote(name));
  if (!ns.empty()) error += " in the namespace " + quote(ns);

  const Snapshot elsewhere = find_by_name(all, "", name, kind);
  std::set<std::string> namespaces;
  for (const GangStatus& gang : elsewhere.gangs) namespaces.insert(gang.ns);
  for (const PodStatus& pod : elsewhere.singles) namespaces.insert(pod.ref.ns);
  if (!namespaces.empty()) {
    return fmt::format("{}; there is one in {}", error,
                       fmt::join(namespaces | std::views::take(5), ", "));
  }
  if (!all.mode) return error;
  return error +
         "; the scheduler knows a workload only by its live pods, so leave out --server to "
         "see one that is suspended or has ended";
}

}  // namespace

std::expected<Snapshot, std::string> explain(const Snapshot& all, std::string_view ns,
                                             std::string_view name, std::string_view kind) {
  Snapshot found = find_by_name(all, ns, name, kind);
  found.stories = all.stories;
  if (is_empty(found) && found.stories.empty() && (kind.empty() || kind == "Pod")) {
    found.stories = stories_of_gone_pods(all, ns, name);
  }
  if (is_empty(found) && found.stories.empty()) {
    return std::unexpected(not_found(all, ns, name, kind));
  }
  for (const GangStatus& gang : found.gangs) add_remarks(all, gang.members, found);
  add_remarks(all, found.singles, found);
  return found;
}

}  // namespace slicepack
