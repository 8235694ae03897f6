#include "simulate/clock.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/ranges.h>
#include "model/keys.h"
#include "model/text.h"
#include "model/time_text.h"
#include "placement/gke.h"

namespace slicepack::simulate {

Time set_clock(Scenario& scenario, std::optional<Time> clock) {
  Time now;
  for (const Pod& pod : scenario.settled)
    now = std::max({now, pod.created, pod.started.value_or(now)});
  for (const std::vector<Pod>& pods : scenario.arrivals) now = std::max(now, pods.back().created);
  if (!clock) return now;
  const auto move = [shift = *clock - now](Pod& pod) {
    if (pod.grace_ends) *pod.grace_ends += shift;
    if (pod.started && shift > Duration(0)) return;
    pod.created += shift;
    if (pod.started) *pod.started += shift;
  };
  std::ranges::for_each(scenario.settled, move);
  std::ranges::for_each(scenario.arrivals | std::views::join, move);
  return *clock;
}

std::vector<std::string> notes_on_maintenance(const std::vector<Node>& nodes) {
  constexpr size_t kMostDates = 8;
  constexpr size_t kMostNames = 4;
  std::map<Time, std::set<std::string>> names;
  std::vector<std::string> notes;
  for (const Node& node : nodes) {
    const auto date = down_time(node);
    if (const auto label = node.labels.find(keys::kMaintenanceTime);
        label && !date && notes.empty()) {
      notes.push_back(fmt::format("node {}: {} is ignored, as {} is no time in seconds since 1970",
                                  node.name, keys::kMaintenanceTime, quote(*label)));
    }
    if (!date) continue;
    const TpuLabels tpu = read_tpu_labels(node);
    names[*date].insert(tpu.slices.empty() ? node.name : tpu.slices.front().slice.name);
  }
  for (const auto& [date, all] : names | std::views::take(kMostDates)) {
    notes.push_back(fmt::format(
        "due to go down at {}: {}{}", format_timestamp(date),
        fmt::join(all | std::views::take(kMostNames), ", "),
        all.size() > kMostNames ? fmt::format(" and {} more", all.size() - kMostNames) : ""));
  }
  if (names.size() > kMostDates)
    notes.push_back(
        fmt::format("other nodes go down on {}",
                    count_of(static_cast<int64_t>(names.size() - kMostDates), "later date")));
  return notes;
}

std::string note_on_booking(const BookingStatus& status) {
  const Booking& booking = status.booking;
  std::string note =
      fmt::format("booking {} gives team {} {} of {} {}", booking.name, booking.team,
                  count_of(booking.slices, "slice"), booking.accelerator, booking.topology);
  if (!status.slices.empty()) note += fmt::format(" ({})", some_of(status.slices));
  if (!status.has_started) note += " from " + format_timestamp(*booking.start);
  if (booking.end) note += " until " + format_timestamp(*booking.end);
  return status.risk.empty() ? note : fmt::format("{}; it is at risk: {}", note, status.risk);
}

}  // namespace slicepack::simulate
