#include "engine/status/booking_survey.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "model/text.h"
#include "model/topology.h"

namespace slicepack::engine {

// A team's bookings of one shape are filled in their order.
std::vector<BookingStatus> survey_bookings(const StatusRooms& rooms) {
  std::vector<BookingStatus> result;
  std::map<std::pair<const Team*, std::string>, int64_t> left;
  for (const Bookings::Entry& entry : rooms.schedule.bookings().all()) {
    const Booking& booking = *entry.booking;
    BookingStatus& status = result.emplace_back(booking, booking.start <= rooms.context.now());
    status.risk = entry.choice.risk;
    for (const Slice* slice : slices_for(rooms.fleet(), booking)) {
      if (std::ranges::contains(entry.choice.slices, slice->key))
        status.slices.push_back(slice->name);
    }
    if (!entry.is_open) continue;
    const int chips = *topology_chips(booking.topology);
    const int64_t booked = rooms.schedule.quota().booked(entry.team, entry.shape());
    int64_t& slices =
        left.try_emplace({entry.team, entry.shape()}, (booked + chips - 1) / chips).first->second;
    status.used = static_cast<int>(std::min<int64_t>(slices, booking.slices));
    slices -= status.used;
  }
  return result;
}

std::string booking_of(const StatusRooms& rooms, const GangGroup& group) {
  const Quota& quota = rooms.schedule.quota();
  if (!quota.is_counted(group.id) || !quota.contender_of(group.id).tier.booked) return "";
  const auto& entries = rooms.schedule.bookings().all();
  const auto found = std::ranges::find_if(entries, [&](const Bookings::Entry& entry) {
    return entry.is_open && entry.team == quota.team_of(group.id) &&
           entry.shape() == quota.shape_of(group.id);
  });
  return found != entries.end() ? found->booking->name : "";
}

std::string remark_on_booking(const StatusRooms& rooms, const Waiter& waiter,
                              Entitlement entitlement) {
  const auto& entries = rooms.schedule.bookings().all();
  const auto found = std::ranges::find_if(entries, [&](const Bookings::Entry& entry) {
    return waiter.is_queued && entry.team == rooms.schedule.quota().team_of(waiter.group().id) &&
           waiter.ask.wish.of(entry.booking->accelerator) > 0 &&
           waiter.group().topology() == entry.booking->topology;
  });
  if (found == entries.end()) return "";
  const Booking& booking = *found->booking;
  const std::string text = fmt::format("; booking {} gives team {} {}", booking.name, booking.team,
                                       count_of(booking.slices, "such slice"));
  if (booking.start > rooms.context.now())
    return fmt::format("{} from {:%FT%TZ}", text,
                       std::chrono::floor<std::chrono::seconds>(*booking.start));
  return text + (entitlement == Entitlement::kBooked ? ", and this gang is within that"
                                                     : ", and too few are left for this gang");
}

}  // namespace slicepack::engine
