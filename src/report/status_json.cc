#include "report/status_json.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "kube/decoding/timestamp.h"
#include "model/text.h"
#include "model/time_text.h"

namespace slicepack {
namespace {

using Json = nlohmann::ordered_json;

template <typename State>
std::string_view word_for(State state) {
  return name_of(state);
}

std::string_view word_for(Mode mode) {
  switch (mode) {
    case Mode::kSyncing:
      return "syncing";
    case Mode::kActive:
      return "active";
    case Mode::kStale:
      return "stale";
    case Mode::kStandby:
      return "standby";
    case Mode::kStopping:
      return "stopping";
  }
  return "";
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json time_or_null(std::optional<Time> time) {
  return time ? Json(format_timestamp(*time)) : Json();
}

Json encode(const HostStatus& host) {
  return {{"name", host.name},
          {"state", name_of(host.state)},
          {"gang", text_or_null(host.gang)},
          {"fault", text_or_null(host.fault)},
          {"heldFor", text_or_null(host.held_for)},
          {"pod", text_or_null(host.pod)},
          {"suspicion", text_or_null(host.suspicion)},
          {"downAt", time_or_null(host.down_at)},
          {"bookings", host.bookings},
          {"held", host.held}};
}

Json encode(const PodStatus& pod) {
  return {{"namespace", pod.ref.ns},
          {"name", pod.ref.name},
          {"uid", pod.ref.uid},
          {"gang", text_or_null(pod.gang)},
          {"node", text_or_null(pod.node)},
          {"slice", text_or_null(pod.slice)},
          {"bound", pod.bound},
          {"reason", text_or_null(pod.reason)},
          {"path", text_or_null(pod.path)},
          {"notModelled", text_or_null(pod.unmodelled)}};
}

Json encode(const Remark& remark) {
  return {{"namespace", remark.pod.ns}, {"pod", remark.pod.name},
          {"source", remark.source},    {"reason", remark.reason},
          {"message", remark.message},  {"time", time_or_null(remark.time)}};
}

Json encode(const ChipUsage& usage) {
  return {{"team", text_or_null(usage.team)},
          {"namespace", usage.ns},
          {"accelerator", usage.accelerator},
          {"used", usage.used},
          {"reserved", usage.reserved},
          {"waiting", usage.waiting},
          {"borrowed", usage.borrowed},
          {"booked", usage.booked},
          {"queued", usage.queued}};
}

Json encode(const TeamTotal& total) {
  Json row = encode(total.chips);
  row.erase("namespace");
  row["guaranteed"] = total.guaranteed;
  row["limit"] = total.limit ? Json(*total.limit) : Json();
  return row;
}

Json encode(const ShapeTotal& total) {
  return {{"accelerator", total.accelerator},
          {"topology", total.topology},
          {"slices", total.slices},
          {"free", total.free},
          {"broken", total.broken}};
}

Json encode(const BookingStatus& status) {
  const Booking& booking = status.booking;
  return {{"name", booking.name},
          {"team", booking.team},
          {"accelerator", booking.accelerator},
          {"topology", booking.topology},
          {"slices", booking.slices},
          {"start", time_or_null(booking.start)},
          {"end", time_or_null(booking.end)},
          {"started", status.has_started},
          {"chosen", status.slices},
          {"used", status.used},
          {"risk", text_or_null(status.risk)}};
}

Json encode(const Story& story) {
  Json events = Json::array();
  for (const Remark& event : story.events) {
    events.push_back({{"source", event.source},
                      {"reason", event.reason},
                      {"message", event.message},
                      {"time", time_or_null(event.time)}});
  }
  return {{"namespace", story.ns},
          {"kind", story.kind},
          {"name", story.name},
          {"state", text_or_null(story.state)},
          {"warning", text_or_null(story.warning)},
          {"events", std::move(events)}};
}

Json encode(const SliceStatus& slice);
Json encode(const GangStatus& gang);

std::string dump(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

// Item by item, so that a large fleet never exists as one tree.
template <typename Item>
std::string dump_list(const std::vector<Item>& items) {
  std::string text = "[";
  for (const Item& item : items) {
    if (text.size() > 1) text += ',';
    text += dump(encode(item));
  }
  return text + "]";
}

template <typename Item>
Json encode_list(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(encode(item));
  return list;
}

Json encode(const SliceStatus& slice) {
  return {{"name", slice.name},
          {"pool", text_or_null(slice.pool)},
          {"accelerator", slice.accelerator},
          {"topology", slice.topology},
          {"state", name_of(slice.state)},
          {"chipsPerHost", slice.chips_per_host},
          {"expectedHosts", slice.expected_hosts},
          {"usableHosts", slice.usable_hosts},
          {"gangs", slice.gangs},
          {"cordoned", slice.cordoned},
          {"downAt", time_or_null(slice.down_at())},
          {"bookings", slice.bookings()},
          {"hosts", encode_list(slice.hosts)}};
}

Json encode(const GangStatus& gang) {
  return {{"namespace", gang.ns},
          {"name", gang.name},
          {"id", gang.id},
          {"set", text_or_null(gang.set)},
          {"spare", gang.spare},
          {"state", name_of(gang.state)},
          {"size", gang.size},
          {"present", gang.present},
          {"bound", gang.bound},
          {"priority", gang.priority},
          {"created", format_timestamp(gang.created)},
          {"placeInLine", gang.place_in_line ? Json(*gang.place_in_line) : Json()},
          {"slices", gang.slices},
          {"reasonCode", text_or_null(gang.reason_code)},
          {"reason", text_or_null(gang.reason)},
          {"team", text_or_null(gang.team)},
          {"accelerator", text_or_null(gang.accelerator)},
          {"topology", text_or_null(gang.topology)},
          {"chips", gang.chips},
          {"standing", text_or_null(gang.standing)},
          {"booking", text_or_null(gang.booking)},
          {"notices", gang.notices},
          {"started", time_or_null(gang.started)},
          {"startsBy", time_or_null(gang.starts_by)},
          {"members", encode_list(gang.members)}};
}

// The readers below throw; parse() turns that into a value.

std::string text_at(const Json& object, const char* key) {
  const Json& value = object.at(key);
  return value.is_null() ? "" : value.get<std::string>();
}

// The enumerator, up to `last`, whose name is the text at `key`.
template <typename Enum>
Enum enum_at(const Json& object, const char* key, Enum last) {
  const std::string name = text_at(object, key);
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    if (word_for(static_cast<Enum>(value)) == name) return static_cast<Enum>(value);
  }
  throw std::runtime_error(fmt::format("unknown {} {}", key, quote(name)));
}

Time time_at(const Json& object, const char* key) {
  const std::string text = text_at(object, key);
  if (const auto time = parse_timestamp(text)) return *time;
  throw std::runtime_error(fmt::format("{} is not a time: {}", key, quote(text)));
}

template <typename Decode>
auto list_at(const Json& object, const char* key, Decode decode) {
  std::vector<decltype(decode(object))> items;
  for (const Json& item : object.at(key).get_ref<const Json::array_t&>()) {
    items.push_back(decode(item));
  }
  return items;
}

HostStatus decode_host(const Json& host) {
  return {.name = text_at(host, "name"),
          .state = enum_at(host, "state", ChipState::kStranded),
          .gang = text_at(host, "gang"),
          .fault = text_at(host, "fault"),
          .held_for = text_at(host, "heldFor"),
          .pod = text_at(host, "pod"),
          .suspicion = text_at(host, "suspicion"),
          .down_at = parse_timestamp(text_at(host, "downAt")),
          .bookings = host.at("bookings"),
          .held = host.at("held")};
}

SliceStatus decode_slice(const Json& slice) {
  return {.name = text_at(slice, "name"),
          .pool = text_at(slice, "pool"),
          .accelerator = text_at(slice, "accelerator"),
          .topology = text_at(slice, "topology"),
          .state = enum_at(slice, "state", SliceState::kBroken),
          .chips_per_host = slice.at("chipsPerHost"),
          .expected_hosts = slice.at("expectedHosts"),
          .usable_hosts = slice.at("usableHosts"),
          .gangs = slice.at("gangs"),
          .hosts = list_at(slice, "hosts", decode_host),
          .cordoned = slice.at("cordoned")};
}

PodStatus decode_pod(const Json& pod) {
  return {.ref = {text_at(pod, "namespace"), text_at(pod, "name"), text_at(pod, "uid")},
          .gang = text_at(pod, "gang"),
          .node = text_at(pod, "node"),
          .slice = text_at(pod, "slice"),
          .bound = pod.at("bound"),
          .reason = text_at(pod, "reason"),
          .path = text_at(pod, "path"),
          .unmodelled = text_at(pod, "notModelled")};
}

GangStatus decode_gang(const Json& gang) {
  const Json& place = gang.at("placeInLine");
  return {.ns = text_at(gang, "namespace"),
          .name = text_at(gang, "name"),
          .set = text_at(gang, "set"),
          .state = enum_at(gang, "state", Phase::kDegraded),
          .size = gang.at("size"),
          .present = gang.at("present"),
          .bound = gang.at("bound"),
          .priority = gang.at("priority"),
          .created = time_at(gang, "created"),
          .place_in_line = place.is_null() ? std::nullopt : std::optional(place.get<int>()),
          .slices = gang.at("slices"),
          .reason_code = text_at(gang, "reasonCode"),
          .reason = text_at(gang, "reason"),
          .members = list_at(gang, "members", decode_pod),
          .team = text_at(gang, "team"),
          .accelerator = text_at(gang, "accelerator"),
          .chips = gang.at("chips"),
          .standing = text_at(gang, "standing"),
          .started = parse_timestamp(text_at(gang, "started")),
          .starts_by = parse_timestamp(text_at(gang, "startsBy")),
          .topology = text_at(gang, "topology"),
          .spare = gang.at("spare"),
          .booking = text_at(gang, "booking"),
          .notices = gang.at("notices"),
          .id = text_at(gang, "id")};
}

// Small enough that no sum of counts overflows.
int64_t count_at(const Json& object, const char* key) {
  const int64_t count = object.at(key);
  if (count < 0 || count > (int64_t{1} << 40U))
    throw std::runtime_error(fmt::format("{} is out of range: {}", key, count));
  return count;
}

// The keys that a namespace's row and a team's have in common.
ChipUsage decode_chips(const Json& usage) {
  return {.team = text_at(usage, "team"),
          .accelerator = text_at(usage, "accelerator"),
          .used = count_at(usage, "used"),
          .reserved = count_at(usage, "reserved"),
          .waiting = count_at(usage, "waiting"),
          .borrowed = count_at(usage, "borrowed"),
          .booked = count_at(usage, "booked"),
          .queued = count_at(usage, "queued")};
}

ChipUsage decode_usage(const Json& usage) {
  ChipUsage row = decode_chips(usage);
  row.ns = text_at(usage, "namespace");
  return row;
}

TeamTotal decode_team(const Json& total) {
  const Json& limit = total.at("limit");
  return {.chips = decode_chips(total),
          .guaranteed = total.at("guaranteed"),
          .limit = limit.is_null() ? std::nullopt : std::optional(limit.get<int64_t>())};
}

ShapeTotal decode_shape(const Json& total) {
  return {.accelerator = text_at(total, "accelerator"),
          .topology = text_at(total, "topology"),
          .slices = total.at("slices"),
          .free = total.at("free"),
          .broken = total.at("broken")};
}

BookingStatus decode_booking(const Json& booking) {
  return {.booking = {text_at(booking, "name"), text_at(booking, "team"),
                      text_at(booking, "accelerator"), text_at(booking, "topology"),
                      booking.at("slices"), parse_timestamp(text_at(booking, "start")),
                      parse_timestamp(text_at(booking, "end"))},
          .has_started = booking.at("started"),
          .slices = booking.at("chosen"),
          .used = booking.at("used"),
          .risk = text_at(booking, "risk")};
}

template <typename Reply>
std::expected<Reply, std::string> parse(std::string_view json, Reply (*decode)(const Json&)) {
  try {
    return decode(Json::parse(json));
  } catch (const std::exception& error) {
    return std::unexpected(shorten(error.what(), 200));
  }
}

}  // namespace

std::string slices_json(const Snapshot& snapshot) {
  return fmt::format(
      R"({{"slices":{},"shapes":{},"bookings":{}}})", dump_list(snapshot.slices),
      dump_list(snapshot.is_of_namespace ? snapshot.shapes : shape_totals(snapshot.slices)),
      dump_list(snapshot.bookings));
}

std::string gangs_json(const Snapshot& snapshot) {
  return fmt::format(
      R"({{"mode":{},"gangs":{},"pods":{},"usage":{},"teams":{},"bookings":{},"remarks":{},)"
      R"("workloads":{}}})",
      snapshot.mode ? quote(word_for(*snapshot.mode)) : "null", dump_list(snapshot.gangs),
      dump_list(snapshot.singles), snapshot.usage ? dump_list(*snapshot.usage) : "null",
      dump_list(snapshot.teams), dump_list(snapshot.bookings), dump_list(snapshot.remarks),
      dump_list(snapshot.stories));
}

std::string usage_json(const Snapshot& snapshot) {
  return fmt::format(R"({{"usage":{},"teams":{},"bookings":{}}})",
                     dump_list(snapshot.usage.value()), dump_list(snapshot.teams),
                     dump_list(snapshot.bookings));
}

std::string to_json(const TenantReport& report) {
  return fmt::format(R"({{"scheduler":{},"usage":{},"teams":{},"shapes":{},"standings":{}}})",
                     dump(report.scheduler), dump_list(report.usage), dump_list(report.teams),
                     dump_list(report.shapes), dump(report.standings));
}

std::expected<TenantReport, std::string> parse_tenant_report(std::string_view json) {
  return parse<TenantReport>(json, [](const Json& root) {
    return TenantReport{.scheduler = text_at(root, "scheduler"),
                        .usage = list_at(root, "usage", decode_usage),
                        .teams = list_at(root, "teams", decode_team),
                        .shapes = list_at(root, "shapes", decode_shape),
                        .standings = root.at("standings")};
  });
}

std::expected<Snapshot, std::string> parse_slices(std::string_view json) {
  return parse<Snapshot>(json, [](const Json& root) {
    return Snapshot{.slices = list_at(root, "slices", decode_slice),
                    .bookings = list_at(root, "bookings", decode_booking)};
  });
}

std::expected<Snapshot, std::string> parse_gangs(std::string_view json) {
  return parse<Snapshot>(json, [](const Json& root) {
    Snapshot snapshot{.mode = enum_at(root, "mode", Mode::kStopping),
                      .gangs = list_at(root, "gangs", decode_gang),
                      .singles = list_at(root, "pods", decode_pod)};
    snapshot.usage = list_at(root, "usage", decode_usage);
    snapshot.teams = list_at(root, "teams", decode_team);
    snapshot.bookings = list_at(root, "bookings", decode_booking);
    return snapshot;
  });
}

}  // namespace slicepack
