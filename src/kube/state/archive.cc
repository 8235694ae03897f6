#include "kube/state/archive.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "kube/log.h"
#include "kube/state/packing.h"

namespace slicepack::state {
namespace {

int month_of(Time time) {
  const std::chrono::year_month_day date(std::chrono::floor<std::chrono::days>(time));
  return (12 * static_cast<int>(date.year())) + static_cast<int>(unsigned{date.month()}) - 1;
}

Location archive_of_month(const Location& state, int month) {
  return {state.ns, fmt::format("{}-usage-{:02}", state.name, month % kArchivedMonths)};
}

struct Month {
  Revision revision;
  std::expected<std::vector<UsageDay>, std::string> days;  // The error is for a damaged month.
};

std::expected<Month, std::string> read_month(const Call& call, const Location& location) {
  const ApiReply reply = call(read_request(location));
  const auto found = found_in(reply, location);
  if (!found || found->kind == Found::Kind::kNewer) {
    return std::unexpected(fmt::format("cannot read the ConfigMap {}: {}", location.text(),
                                       found ? found->fault : reply.describe()));
  }
  if (found->kind == Found::Kind::kNothing) return Month{found->revision, {}};
  const auto state =
      found->kind == Found::Kind::kPacked ? unpack(found->packed) : std::unexpected(found->fault);
  return Month{found->revision, state.transform([](const State& all) { return all.usage.days; })};
}

std::expected<void, std::string> add_to_month(const Call& call, const Location& state,
                                              std::span<const UsageDay> days) {
  const int number = month_of(days.front().start);
  const Location location = archive_of_month(state, number);
  const auto month = read_month(call, location);
  if (!month) return std::unexpected(month.error());
  if (!month->days) {
    log::warning("a month of usage is damaged, and is replaced",
                 {{"configmap", location.text()}, {"error", month->days.error()}});
  }
  State contents{.usage = {.days = month->days.value_or(std::vector<UsageDay>())}};
  std::vector<UsageDay>& all = contents.usage.days;
  if (!all.empty() && month_of(all.back().start) > number) return {};
  std::erase_if(all, [number](const UsageDay& day) { return month_of(day.start) != number; });
  for (const UsageDay& day : days) {
    if (!std::ranges::contains(all, day.start, &UsageDay::start)) all.push_back(day);
  }
  std::ranges::sort(all, {}, &UsageDay::start);
  const ApiReply reply = call(write_request(location, month->revision, "", pack(contents).bytes));
  if (reply.ok()) return {};
  return std::unexpected(
      fmt::format("cannot write the ConfigMap {}: {}", location.text(), reply.describe()));
}

}  // namespace

Time first_kept_day(Time now) {
  const std::chrono::year_month_day today(std::chrono::floor<std::chrono::days>(now));
  return std::chrono::sys_days(
      (today.year() / today.month() - std::chrono::months(kArchivedMonths - 1)) / 1);
}

Location archive_for(const Location& state, Time day) {
  return archive_of_month(state, month_of(day));
}

std::expected<void, std::string> archive(const Call& call, const Location& state,
                                         std::span<const UsageDay> days) {
  const auto share_a_month = [](const UsageDay& a, const UsageDay& b) {
    return month_of(a.start) == month_of(b.start);
  };
  for (const auto month : days | std::views::chunk_by(share_a_month)) {
    if (auto added = add_to_month(call, state, month); !added) return added;
  }
  return {};
}

std::expected<std::vector<UsageDay>, std::string> read_days(const Call& call, const Location& state,
                                                            std::vector<UsageDay> recent,
                                                            Time since, Time until) {
  std::map<Time, UsageDay> days;
  const auto add = [&](std::vector<UsageDay>& more) {
    for (UsageDay& day : more) {
      if (since < until && day.end() > since && day.start < until) days[day.start] = std::move(day);
    }
  };
  add(recent);
  const int last = month_of(until);
  for (int number = std::max(month_of(since), last - kArchivedMonths + 1); number <= last;
       ++number) {
    const Location location = archive_of_month(state, number);
    auto month = read_month(call, location);
    if (!month) return std::unexpected(month.error());
    if (!month->days) {
      return std::unexpected(
          fmt::format("the ConfigMap {} is damaged ({}); delete it to go on without that month",
                      location.text(), month->days.error()));
    }
    add(*month->days);
  }
  return std::vector(std::from_range, days | std::views::values | std::views::as_rvalue);
}

}  // namespace slicepack::state
