#include "engine/status/booking_survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "model/text.h"
#include "model/time_text.h"
#include "model/topology.h"

namespace slicepack::engine {
namespace {

bool wants_shape_of(const StatusModules& modules, const Waiter& waiter,
                    const Bookings::Entry& entry) {
  return waiter.is_queued && entry.team == modules.schedule.quota().team_of(waiter.group().id) &&
         waiter.ask.wish.of(entry.booking->accelerator) > 0 &&
         waiter.group().topology() == entry.booking->topology;
}

// Whether the waiter lacks nothing but room, which a booking lets it take.
bool could_start_when_booked(const StatusModules& modules, const Waiter& waiter) {
  const GroupSummary& summary = waiter.group().summary;
  if (!waiter.reason || is_infeasible(waiter.reason->reason)) return false;
  const Reason& reason = waiter.reason->reason;
  return modules.context.config.preemption && summary.may_preempt &&
         !(summary.together && summary.incomplete) &&
         (std::holds_alternative<why::SliceShortage>(reason) ||
          std::holds_alternative<why::NodeShortage>(reason) ||
          std::holds_alternative<why::TeamLimit>(reason));
}

}  // namespace

// A team's bookings of one shape are filled in their order.
std::vector<BookingStatus> survey_bookings(const StatusModules& modules) {
  std::vector<BookingStatus> result;
  std::map<std::pair<const Team*, std::string>, int64_t> left;
  for (const Bookings::Entry& entry : modules.schedule.bookings().all()) {
    const Booking& booking = *entry.booking;
    BookingStatus& status = result.emplace_back(booking, booking.start <= modules.context.now());
    status.risk = entry.choice.risk;
    for (const Slice* slice : slices_for(modules.fleet(), booking)) {
      if (std::ranges::contains(entry.choice.slices, slice->key))
        status.slices.push_back(slice->name);
    }
    if (!entry.is_open) continue;
    const int chips = *topology_chips(booking.topology);
    const int64_t booked = modules.schedule.quota().booked(entry.team, entry.shape());
    int64_t& slices =
        left.try_emplace({entry.team, entry.shape()}, (booked + chips - 1) / chips).first->second;
    status.used = static_cast<int>(std::min<int64_t>(slices, booking.slices));
    slices -= status.used;
  }
  return result;
}

std::string booking_of(const StatusModules& modules, const GangGroup& group) {
  const Quota& quota = modules.schedule.quota();
  if (!quota.is_counted(group.id) || !quota.contender_of(group.id).tier.booked) return "";
  const auto& entries = modules.schedule.bookings().all();
  const auto found = std::ranges::find_if(entries, [&](const Bookings::Entry& entry) {
    return entry.is_open && entry.team == quota.team_of(group.id) &&
           entry.shape() == quota.shape_of(group.id);
  });
  return found != entries.end() ? found->booking->name : "";
}

std::string remark_on_booking(const StatusModules& modules, const Waiter& waiter,
                              Entitlement entitlement) {
  const auto& entries = modules.schedule.bookings().all();
  const auto found = std::ranges::find_if(entries, [&](const Bookings::Entry& entry) {
    return wants_shape_of(modules, waiter, entry);
  });
  if (found == entries.end()) return "";
  const Booking& booking = *found->booking;
  const std::string text = fmt::format("; booking {} gives team {} {}", booking.name, booking.team,
                                       count_of(booking.slices, "such slice"));
  if (booking.start > modules.context.now())
    return text + " from " + format_timestamp(*booking.start);
  return text + (entitlement == Entitlement::kBooked ? ", and this gang is within that"
                                                     : ", and too few are left for this gang");
}

void add_booked_starts(const StatusModules& modules, std::unordered_map<GroupId, Time>& starts) {
  const Bookings& bookings = modules.schedule.bookings();
  const Quota& quota = modules.schedule.quota();
  for (const Bookings::Entry& entry : bookings.all()) {
    const Booking& booking = *entry.booking;
    if (booking.start <= modules.context.now() || !entry.choice.risk.empty() ||
        bookings.follows_rival(entry))
      continue;
    int64_t left = chips_of(booking);
    for (const OwnerId user : quota.users_of(entry.team)) {
      const GangGroup* group = modules.gangs.find(user);
      if ((group == nullptr || group->summary.started) && quota.shape_of(user) == entry.shape())
        left -= quota.chips_of(user).of(booking.accelerator);
    }
    for (const Waiter* waiter : modules.schedule.queue().line()) {
      const int64_t chips = waiter->ask.wish.of(booking.accelerator);
      if (waiter->group().summary.started || !wants_shape_of(modules, *waiter, entry) ||
          chips > left)
        continue;
      left -= chips;
      if (!could_start_when_booked(modules, *waiter)) continue;
      Time& start = starts.try_emplace(waiter->group().id, *booking.start).first->second;
      start = std::min(start, *booking.start);
    }
  }
}

std::vector<std::string> booking_notices(const StatusModules& modules, const Gang& gang) {
  const Quota& quota = modules.schedule.quota();
  const GroupId group = gang.group->id;
  std::vector<std::string> notices;
  for (const Bookings::Entry& entry : modules.schedule.bookings().all()) {
    const auto is_there = [&](const PodRecord* member) {
      const Host* host = modules.fleet().find(member->node());
      return host != nullptr && entry.choice.hosts.contains(host->id);
    };
    if (!quota.is_counted(group) || std::ranges::none_of(gang.summary.bound, is_there) ||
        (entry.team == quota.team_of(group) && entry.shape() == quota.shape_of(group)))
      continue;
    const Booking& booking = *entry.booking;
    notices.push_back(fmt::format(
        "booking {} takes this gang's slice when its team needs it{}", booking.name,
        booking.start > modules.context.now() ? ", from " + format_timestamp(*booking.start) : ""));
  }
  return notices;
}

}  // namespace slicepack::engine
