#include "report/status_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <span>
#include <tuple>
#include <utility>

#include "model/text.h"
#include "model/time_text.h"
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

// Rounded up, as the estimate is the latest start.
std::string start_of(const GangStatus& gang, Time now) {
  if (!is_waiter(gang.state)) return "";
  if (!gang.starts_by) return "unknown";
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(*gang.starts_by - now);
  if (minutes <= 0min) return "due";
  return minutes < 2h ? fmt::format("<{}m", minutes.count())
                      : fmt::format("<{}h", std::chrono::ceil<std::chrono::hours>(minutes).count());
}

Row event_row(const Remark& event, Time now) {
  return {"Event:", fmt::format("{}, {} ago: {}", event.reason, age(event.time.value_or(now), now),
                                event.message)};
}

std::string faults_of(const SliceStatus& slice) {
  std::vector<std::string> faults;
  if (const int64_t absent = slice.expected_hosts - std::ssize(slice.hosts); absent > 0) {
    faults.push_back("lacks " + count_of(absent, "host"));
  }
  for (const HostStatus& host : slice.hosts) {
    if (slice.cordoned && host.fault == "cordoned") continue;
    if (!host.fault.empty()) faults.push_back(fmt::format("{}: {}", host.name, host.fault));
    if (!host.suspicion.empty())
      faults.push_back(fmt::format("{}: suspect, after {}", host.name, host.suspicion));
  }
  return some_of(faults);
}

// The slice's gangs, and the pods that use its chips outside any gang.
std::string users_of(const SliceStatus& slice) {
  std::vector<std::string> users = slice.gangs;
  for (const HostStatus& host : slice.hosts) {
    if (!host.pod.empty()) users.push_back("pod " + host.pod);
  }
  return some_of(users);
}

void add_remarks(const Snapshot& found, std::span<const PodStatus> pods, Time now,
                 std::vector<Row>& rows) {
  for (const Remark& remark : found.remarks) {
    if (std::ranges::none_of(pods, [&](const auto& pod) { return pod.ref == remark.pod; }))
      continue;
    if (remark.time) {
      rows.push_back(event_row(remark, now));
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
  const std::string start = start_of(gang, now);
  add("Start:", start.empty() || !gang.starts_by
                    ? start
                    : fmt::format("by {} ({}), unless something goes ahead of it",
                                  format_timestamp(*gang.starts_by), start));
  add("Pods:", fmt::format("{} of {} exist, {} bound", gang.present, gang.size, gang.bound));
  add("Slices:", some_of(gang.slices));
  if (gang.chips > 0)
    add("Chips:", std::string(trim(fmt::format("{} {}", gang.chips, gang.accelerator))));
  add("Team:",
      gang.standing.empty() ? gang.team : fmt::format("{} ({})", gang.team, gang.standing));
  add("Booking:", gang.booking);
  for (const std::string& notice : gang.notices) add("Notice:", notice);
  add("Set:", gang.spare ? gang.set + " (this gang is spare)" : gang.set);
  add("Priority:", std::to_string(gang.priority));
  add("Age:", age(gang.created, now));
  add_paths(gang.members, rows);
  add_remarks(found, gang.members, now, rows);
  return printable(fmt::format("Gang {}/{}: {}", gang.ns, gang.name, name_of(gang.state))) + "\n" +
         format_table(std::move(rows), "  ");
}

std::string story_text(const Story& story, Time now) {
  std::vector<Row> rows;
  if (!story.warning.empty()) rows.push_back({"Warning:", story.warning});
  for (const Remark& event : story.events) rows.push_back(event_row(event, now));
  return printable(fmt::format("{} {}/{}{}{}", story.kind, story.ns, story.name,
                               story.state.empty() ? "" : ": ", story.state)) +
         "\n" + format_table(std::move(rows), "  ");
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
  const bool has_dates = std::ranges::any_of(
      slices, [](const SliceStatus& slice) { return slice.down_at().has_value(); });
  if (has_dates) rows[0].insert(rows[0].end() - 1, "GOES DOWN");
  const bool has_bookings = std::ranges::any_of(
      slices, [](const SliceStatus& slice) { return !slice.bookings().empty(); });
  if (has_bookings) rows[0].insert(rows[0].end() - 1, "BOOKED BY");
  for (const SliceStatus& slice : slices) {
    rows.push_back({slice.name, slice.accelerator, slice.topology,
                    fmt::format("{}{}", name_of(slice.state), slice.cordoned ? ",cordoned" : ""),
                    fmt::format("{}/{}", slice.usable_hosts, slice.expected_hosts), users_of(slice),
                    faults_of(slice)});
    if (has_dates)
      rows.back().insert(rows.back().end() - 1,
                         slice.down_at().transform(format_timestamp).value_or(""));
    if (has_bookings) rows.back().insert(rows.back().end() - 1, some_of(slice.bookings()));
  }
  return format_table(std::move(rows));
}

std::string gangs_text(const Snapshot& snapshot, Time now) {
  std::vector<Row> rows{{"NAMESPACE", "GANG", "STATE", "BOUND", "PRIORITY", "AGE", "CHIPS", "START",
                         "SLICES", "REASON"}};
  const bool has_teams = std::ranges::any_of(
      snapshot.gangs, [](const GangStatus& gang) { return !gang.team.empty(); });
  if (has_teams) rows[0].insert(rows[0].end() - 1, "STANDING");
  for (const GangStatus& gang : snapshot.gangs) {
    rows.push_back({gang.ns, gang.name, std::string(name_of(gang.state)),
                    fmt::format("{}/{}", gang.bound, gang.size), std::to_string(gang.priority),
                    age(gang.created, now), gang.chips > 0 ? std::to_string(gang.chips) : "",
                    start_of(gang, now), some_of(gang.slices), gang.reason});
    if (has_teams) rows.back().insert(rows.back().end() - 1, gang.standing);
  }
  std::string text = snapshot.gangs.empty() ? "No gangs.\n" : format_table(std::move(rows));
  if (snapshot.singles.empty()) return text;

  std::vector<Row> pods{{"NAMESPACE", "PENDING POD", "REASON"}};
  for (const PodStatus& pod : snapshot.singles) {
    pods.push_back({pod.ref.ns, pod.ref.name, situation_of(pod)});
  }
  return text + "\n" + format_table(std::move(pods));
}

std::string usage_text(std::vector<ChipUsage> usage) {
  if (usage.empty()) return "No chips are used or waited for.\n";
  std::ranges::sort(
      usage, {}, [](const ChipUsage& row) { return std::tie(row.team, row.ns, row.accelerator); });
  std::vector<Row> rows{
      {"TEAM", "NAMESPACE", "ACCELERATOR", "USED", "RESERVED", "WAITING", "BORROWED"}};
  const bool has_booked =
      std::ranges::any_of(usage, [](const ChipUsage& row) { return row.booked > 0; });
  if (has_booked) rows[0].emplace_back("BOOKED");
  const auto add = [&](const ChipUsage& row) {
    rows.push_back({row.team, row.ns, row.accelerator, std::to_string(row.used),
                    std::to_string(row.reserved), std::to_string(row.waiting),
                    row.team.empty() ? "" : std::to_string(row.borrowed)});
    if (has_booked) rows.back().push_back(std::to_string(row.booked));
  };
  for (const auto team : usage | std::views::chunk_by([](const auto& a, const auto& b) {
                           return a.team == b.team;
                         })) {
    std::map<std::string, std::pair<ChipUsage, int>> totals;
    for (const ChipUsage& row : team) {
      add(row);
      auto& [total, namespaces] = totals[row.accelerator];
      if (namespaces == 0) total = {row.team, "(all)", row.accelerator};
      add_chips(total, row);
      ++namespaces;
    }
    for (const auto& [accelerator, total] : totals) {
      if (total.second > 1) add(total.first);
    }
  }
  return format_table(std::move(rows));
}

std::string teams_text(const std::vector<TeamTotal>& teams) {
  if (teams.empty()) return "";
  std::vector<Row> rows{{"TEAM", "ACCELERATOR", "GUARANTEED", "LIMIT", "USED", "RESERVED",
                         "BORROWED", "BOOKED", "WAITING", "QUEUED"}};
  for (const auto& [chips, guaranteed, limit] : teams) {
    rows.push_back({chips.team, chips.accelerator, std::to_string(guaranteed),
                    limit ? std::to_string(*limit) : "none"});
    for (const int64_t count :
         {chips.used, chips.reserved, chips.borrowed, chips.booked, chips.waiting, chips.queued})
      rows.back().push_back(std::to_string(count));
  }
  return "\n" + format_table(std::move(rows));
}

std::string shapes_text(const std::vector<ShapeTotal>& shapes) {
  if (shapes.empty()) return "No TPU slices.\n";
  std::vector<Row> rows{{"ACCELERATOR", "TOPOLOGY", "SLICES", "FREE", "BROKEN"}};
  for (const ShapeTotal& shape : shapes) {
    rows.push_back({shape.accelerator, shape.topology, std::to_string(shape.slices),
                    std::to_string(shape.free), std::to_string(shape.broken)});
  }
  return format_table(std::move(rows));
}

std::string bookings_text(const std::vector<BookingStatus>& bookings) {
  if (bookings.empty()) return "";
  std::vector<Row> rows{
      {"BOOKING", "TEAM", "ACCELERATOR", "TOPOLOGY", "USED", "START", "END", "SLICES", "AT RISK"}};
  for (const BookingStatus& status : bookings) {
    const Booking& booking = status.booking;
    rows.push_back({booking.name, booking.team, booking.accelerator, booking.topology,
                    fmt::format("{}/{}", status.used, booking.slices),
                    booking.start.transform(format_timestamp).value_or("always"),
                    booking.end.transform(format_timestamp).value_or(""), some_of(status.slices),
                    status.risk});
  }
  return "\n" + format_table(std::move(rows));
}

std::string explanation_text(const Snapshot& found, Time now) {
  std::string text;
  for (const GangStatus& gang : found.gangs) text += gang_text(found, gang, now) + "\n";
  text += pods_text(found, now);
  for (const Story& story : found.stories) text += story_text(story, now) + "\n";
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace slicepack
