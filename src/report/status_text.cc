#include "report/status_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <span>

#include "model/text.h"
#include "report/terminal.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;

std::string age(Time since, Time now) {
  const Duration span = std::max(now - since, 0ms);
  if (span < 2min) return fmt::format("{}s", span / 1s);
  if (span < 2h) return fmt::format("{}m", span / 1min);
  return span < 48h ? fmt::format("{}h", span / 1h) : fmt::format("{}d", span / 24h);
}

// "a, b, c and 5 more"
std::string some_of(const std::vector<std::string>& names) {
  constexpr size_t kShown = 3;
  std::string text = fmt::to_string(fmt::join(names | std::views::take(kShown), ", "));
  if (names.size() > kShown) text += fmt::format(" and {} more", names.size() - kShown);
  return text;
}

std::string faults_of(const SliceStatus& slice) {
  std::vector<std::string> faults;
  if (const int64_t absent = slice.expected_hosts - std::ssize(slice.hosts); absent > 0) {
    faults.push_back("lacks " + count_of(absent, "host"));
  }
  for (const HostStatus& host : slice.hosts) {
    if (!host.fault.empty()) faults.push_back(fmt::format("{}: {}", host.name, host.fault));
  }
  return some_of(faults);
}

void add_remarks(const Snapshot& found, std::span<const PodStatus> pods, Time now,
                 std::vector<Row>& rows) {
  for (const Remark& remark : found.remarks) {
    if (std::ranges::none_of(pods, [&](const auto& pod) { return pod.ref == remark.pod; }))
      continue;
    if (remark.time) {
      rows.push_back({"Event:", fmt::format("{}, {} ago: {}", remark.reason, age(*remark.time, now),
                                            remark.message)});
    } else {
      rows.push_back({remark.source + ":", fmt::format("{}: {}", remark.pod.name, remark.message)});
    }
  }
}

void add_paths(std::span<const PodStatus> pods, std::vector<Row>& rows) {
  std::map<std::string, int64_t> counts;
  for (const PodStatus& pod : pods) {
    if (!pod.path.empty()) ++counts[pod.path];
  }
  std::vector<std::string> paths;
  paths.reserve(counts.size());
  for (const auto& [path, count] : counts) {
    paths.push_back(counts.size() == 1 ? path
                                       : fmt::format("{} ({})", path, count_of(count, "pod")));
  }
  if (!paths.empty()) rows.push_back({"Path:", some_of(paths)});
  const auto first =
      std::ranges::find_if(pods, [](const PodStatus& pod) { return !pod.unmodelled.empty(); });
  if (first == pods.end()) return;
  rows.push_back({"Not modelled:", fmt::format("{}: {}", first->ref.name, first->unmodelled)});
}

std::string gang_text(const Snapshot& found, const GangStatus& gang, Time now) {
  std::vector<Row> rows;
  const auto add = [&](const char* title, std::string text) {
    if (!text.empty()) rows.push_back({title, std::move(text)});
  };
  add("Why:", gang.reason);
  add("Pods:", fmt::format("{} of {} exist, {} bound", gang.present, gang.size, gang.bound));
  add("Slices:", some_of(gang.slices));
  add("Set:", gang.set);
  add("Priority:", std::to_string(gang.priority));
  add("Age:", age(gang.created, now));
  add_paths(gang.members, rows);
  add_remarks(found, gang.members, now, rows);
  return printable(fmt::format("Gang {}/{}: {}", gang.ns, gang.name, name_of(gang.state))) + "\n" +
         format_table(std::move(rows), "  ");
}

std::string situation_of(const PodStatus& pod) {
  if (!pod.bound) return pod.reason.empty() ? "fits, and waits for kube-scheduler" : pod.reason;
  return pod.reason.empty() ? "is bound" : "is bound, and " + pod.reason;
}

// Pods in the same situation share a paragraph.
std::string pods_text(const Snapshot& found, Time now) {
  std::map<std::string, std::vector<PodStatus>> by_situation;
  for (const PodStatus& pod : found.singles) by_situation[situation_of(pod)].push_back(pod);
  std::string text;
  for (const auto& [situation, pods] : by_situation) {
    std::vector<std::string> names;
    std::vector<std::string> nodes;
    for (const PodStatus& pod : pods) {
      names.push_back(pod.ref.ns + "/" + pod.ref.name);
      if (pod.bound) nodes.push_back(pod.node);
    }
    const bool one = pods.size() == 1;
    std::vector<Row> rows{{one ? "Status:" : "Each:", situation}};
    if (!nodes.empty()) rows.push_back({one ? "Node:" : "Nodes:", some_of(nodes)});
    add_paths(pods, rows);
    add_remarks(found, pods, now, rows);
    text += fmt::format("{} {}\n{}\n", one ? "Pod" : "Pods", printable(some_of(names)),
                        format_table(std::move(rows), "  "));
  }
  return text;
}

}  // namespace

std::string slices_text(const std::vector<SliceStatus>& slices) {
  if (slices.empty()) return "No TPU slices.\n";
  std::vector<Row> rows{{"SLICE", "ACCELERATOR", "TOPOLOGY", "STATE", "HOSTS", "GANGS", "FAULTS"}};
  for (const SliceStatus& slice : slices) {
    rows.push_back({slice.name, slice.accelerator, slice.topology,
                    std::string(name_of(slice.state)),
                    fmt::format("{}/{}", slice.usable_hosts, slice.expected_hosts),
                    some_of(slice.gangs), faults_of(slice)});
  }
  return format_table(std::move(rows));
}

std::string gangs_text(const Snapshot& snapshot, Time now) {
  std::vector<Row> rows{
      {"NAMESPACE", "GANG", "STATE", "BOUND", "PRIORITY", "AGE", "SLICES", "REASON"}};
  for (const GangStatus& gang : snapshot.gangs) {
    rows.push_back({gang.ns, gang.name, std::string(name_of(gang.state)),
                    fmt::format("{}/{}", gang.bound, gang.size), std::to_string(gang.priority),
                    age(gang.created, now), some_of(gang.slices), gang.reason});
  }
  std::string text = snapshot.gangs.empty() ? "No gangs.\n" : format_table(std::move(rows));
  if (snapshot.singles.empty()) return text;

  std::vector<Row> pods{{"NAMESPACE", "PENDING POD", "REASON"}};
  for (const PodStatus& pod : snapshot.singles) {
    pods.push_back({pod.ref.ns, pod.ref.name, situation_of(pod)});
  }
  return text + "\n" + format_table(std::move(pods));
}

std::string explanation_text(const Snapshot& found, Time now) {
  std::string text;
  for (const GangStatus& gang : found.gangs) text += gang_text(found, gang, now) + "\n";
  text += pods_text(found, now);
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace slicepack
