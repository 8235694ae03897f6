#include "cli/config_bookings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "cli/config_values.h"
#include "kube/decoding/timestamp.h"
#include "model/labels.h"
#include "model/text.h"
#include "model/topology.h"

namespace slicepack {
namespace {

constexpr size_t kMaxBookings = 256;
constexpr int kMaxBookedSlices = 100'000;

constexpr auto kFlatAccelerators =
    std::to_array<std::string_view>({"tpu-v5-lite-podslice", "tpu-v6e-slice"});
constexpr auto kFlatTopologies =
    std::to_array<std::string_view>({"1x1", "2x2", "2x4", "4x4", "4x8", "8x8", "8x16", "16x16"});
constexpr auto kCubicAccelerators =
    std::to_array<std::string_view>({"tpu-v4-podslice", "tpu-v5p-slice", "tpu7x"});

std::string read_booked_team(const document::Field& field, std::span<const Team> teams) {
  std::string name = field.required().text();
  if (std::ranges::contains(teams, name, &Team::name)) return name;
  if (teams.empty()) field.fail(fmt::format("is {}, but the file has no teams", quote(name)));
  field.expected("one of the teams: " +
                 some_of({std::from_range, teams | std::views::transform(&Team::name)}));
}

// For an unknown accelerator, only the topology's syntax can be checked.
std::string read_topology(const document::Field& field, const std::string& accelerator) {
  std::string topology = field.required().text();
  if (std::ranges::contains(kFlatAccelerators, accelerator) &&
      !std::ranges::contains(kFlatTopologies, topology))
    field.expected(
        fmt::format("a topology of {}: {}", accelerator, fmt::join(kFlatTopologies, ", ")));
  if (std::ranges::contains(kCubicAccelerators, accelerator) &&
      (!topology_chips(topology) || std::ranges::count(topology, 'x') != 2))
    field.expected(fmt::format("a topology of {}, such as 4x4x4", accelerator));
  if (!topology_chips(topology)) field.expected("a TPU topology, such as 16x16 or 4x4x4");
  return topology;
}

Time read_start(const document::Field& field) {
  const std::string text(trim(field.text()));
  if (const auto time = parse_timestamp(text)) return *time;
  if (parse_timestamp(text + "Z"))
    field.fail(
        fmt::format("has no time zone; write {0}Z for UTC, or an offset as in {0}-08:00", text));
  field.expected("a real date and time with its zone, such as 2027-03-01T09:00:00Z");
}

Booking read_booking(const document::Field& field, std::span<const Team> teams) {
  if (const auto fault = label_value_fault(field.key()); fault || field.key().empty())
    field.fail("is no name for a booking: it " + fault.value_or("is empty"));
  field.allow_only({"team", "accelerator", "topology", "slices", "start", "duration"});
  Booking booking{.name = field.key(),
                  .team = read_booked_team(field["team"], teams),
                  .accelerator = field["accelerator"].required().text()};
  if (booking.accelerator.empty() || label_value_fault(booking.accelerator))
    field["accelerator"].expected("a TPU accelerator, such as tpu-v6e-slice");
  booking.topology = read_topology(field["topology"], booking.accelerator);
  booking.slices = *field["slices"].required().integer(1, kMaxBookedSlices);
  if (field["start"]) booking.start = read_start(field["start"]);
  const auto length =
      read_duration(field["duration"], std::chrono::seconds(1), 10 * kYear, "from 1s to 3650d");
  if (booking.start && !length) field["start"].fail("needs a duration beside it");
  if (length && !booking.start) field["duration"].fail("needs a start beside it");
  if (length) booking.end = *booking.start + *length;
  return booking;
}

}  // namespace

std::vector<Booking> read_bookings(const document::Field& bookings, std::span<const Team> teams) {
  std::vector<Booking> result;
  for (const document::Field& member : bookings.members()) {
    if (result.size() == kMaxBookings)
      bookings.fail(fmt::format("may name at most {} bookings", kMaxBookings));
    result.push_back(read_booking(member, teams));
  }
  return result;
}

}  // namespace slicepack
