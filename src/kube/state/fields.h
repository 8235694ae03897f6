#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <tuple>

#include "engine/state.h"

// The name under which each member of the State is stored. A member is left out while it has its
// default, so a new member needs only a row here, and a higher kFormat if the present format has
// been released. Names and defaults that have been released never change.
namespace slicepack::state {

inline constexpr int kFormat = 1;

// The values that an `int` may have.
struct Range {
  int least = 0;
  int most = 1 << 30;
};
inline constexpr Range kAnyInt{std::numeric_limits<int>::min(), std::numeric_limits<int>::max()};

template <typename Record, typename Value>
struct Row {
  std::string_view name;
  Value Record::* member;
  Range range = {};
};

// For a struct, its rows. For an enum, its names in order.
template <typename T>
inline constexpr auto kTable = nullptr;

template <>
inline constexpr auto kTable<Place> =
    std::tuple{Row{"since", &Place::since}, Row{"arrival", &Place::arrival}};

template <>
inline constexpr auto kTable<Loan> = std::tuple{
    Row{"lenders", &Loan::lenders},
    Row{"interruptible", &Loan::interruptible},
    Row{"maxRuntime", &Loan::max_runtime},
};

template <>
inline constexpr auto kTable<Seniority> = std::tuple{
    Row{"place", &Seniority::place},
    Row{"admittedAt", &Seniority::admitted_at},
    Row{"startedAt", &Seniority::started_at},
    Row{"loan", &Seniority::loan},
    Row{"loweredTo", &Seniority::lowered_to, kAnyInt},
};

template <>
inline constexpr auto kTable<Failure::Kind> =
    std::to_array<std::string_view>({"refused", "bindingRefused", "timedOut"});

template <>
inline constexpr auto kTable<Failure> = std::tuple{
    Row{"kind", &Failure::kind},       Row{"pod", &Failure::pod},
    Row{"node", &Failure::node},       Row{"message", &Failure::message},
    Row{"arrived", &Failure::arrived}, Row{"expected", &Failure::expected},
};

template <>
inline constexpr auto kTable<Backoff> = std::tuple{
    Row{"count", &Backoff::count},
    Row{"failedAt", &Backoff::failed_at},
    Row{"until", &Backoff::until},
    Row{"trustedAt", &Backoff::trusted_at},
    Row{"evictedInVain", &Backoff::evicted_in_vain},
    Row{"cause", &Backoff::cause},
};

template <>
inline constexpr auto kTable<Patience> = std::tuple{
    Row{"fewestBlockers", &Patience::fewest_blockers, {.most = kAnyInt.most}},
    Row{"gainedAt", &Patience::gained_at},
    Row{"restsUntil", &Patience::rests_until},
    Row{"rests", &Patience::rests},
    Row{"outlasted", &Patience::outlasted},
};

template <>
inline constexpr auto kTable<History> = std::tuple{
    Row{"seniority", &History::seniority},
    Row{"swappedWith", &History::swapped_with},
    Row{"backoff", &History::backoff},
    Row{"timedOut", &History::timed_out},
    Row{"patience", &History::patience},
    Row{"hasEvicted", &History::has_evicted},
    Row{"awaitsVictims", &History::awaits_victims},
    Row{"stuckEvictions", &History::failed_evictions},
    Row{"stragglers", &History::stragglers},
    Row{"detourSince", &History::detour_since},
    Row{"incompleteSince", &History::incomplete_since},
    Row{"brokenSince", &History::broken_since},
    Row{"stoppedSince", &History::stopped_since},
};

template <>
inline constexpr auto kTable<Room::Spots> =
    std::tuple{Row{"amount", &Room::Spots::amount}, Row{"nodes", &Room::Spots::nodes}};

template <>
inline constexpr auto kTable<Room> =
    std::tuple{Row{"spots", &Room::spots}, Row{"claimed", &Room::exclusive}};

template <>
inline constexpr auto kTable<HoldKind> =
    std::to_array<std::string_view>({"wait", "cleared", "restart", "move"});

template <>
inline constexpr auto kTable<Hold> = std::tuple{
    Row{"kind", &Hold::kind},
    Row{"room", &Hold::room},
    Row{"slices", &Hold::slices},
    Row{"since", &Hold::since},
    Row{"wasReserved", &Hold::was_reserved},
};

template <>
inline constexpr auto kTable<WorkloadOwner> = std::tuple{
    Row{"apiVersion", &WorkloadOwner::api_version},
    Row{"kind", &WorkloadOwner::kind},
    Row{"namespace", &WorkloadOwner::ns},
    Row{"name", &WorkloadOwner::name},
    Row{"uid", &WorkloadOwner::uid},
    Row{"workerGroup", &WorkloadOwner::worker_group},
    Row{"index", &WorkloadOwner::index, kAnyInt},
    Row{"hidesSuspension", &WorkloadOwner::hides_suspension},
};

template <>
inline constexpr auto kTable<Run> = std::tuple{
    Row{"name", &Run::name},
    Row{"workload", &Run::workload},
    Row{"hasPeers", &Run::has_peers},
    Row{"priority", &Run::priority, kAnyInt},
    Row{"owner", &Run::owner},
    Row{"room", &Run::room},
    Row{"hasFailed", &Run::has_failed},
    Row{"interimRoom", &Run::interim_room},
    Row{"bound", &Run::bound, {.most = kAnyInt.most}},
    Row{"isSpare", &Run::is_spare},
    Row{"topology", &Run::topology},
};

template <>
inline constexpr auto kTable<Group> = std::tuple{
    Row{"key", &Group::key},     Row{"history", &Group::history}, Row{"run", &Group::run},
    Row{"hold", &Group::hold},   Row{"pod", &Group::pod},         Row{"workload", &Group::workload},
    Row{"owner", &Group::owner},
};

template <>
inline constexpr auto kTable<Restart> = std::tuple{
    Row{"group", &Restart::group},       Row{"name", &Restart::name},
    Row{"workload", &Restart::workload}, Row{"priority", &Restart::priority, kAnyInt},
    Row{"owner", &Restart::owner},       Row{"seniority", &Restart::seniority},
    Row{"pods", &Restart::pods},         Row{"drainedAt", &Restart::drained_at},
    Row{"grace", &Restart::grace},       Row{"hold", &Restart::hold},
    Row{"isSpare", &Restart::is_spare},  Row{"topology", &Restart::topology},
};

template <>
inline constexpr auto kTable<EvictionCause> = [] {
  std::array<std::string_view, kEvictionCauses.size()> names;
  for (const auto cause : kEvictionCauses) names.at(std::to_underlying(cause)) = name_of(cause);
  return names;
}();

template <>
inline constexpr auto kTable<Eviction> = std::tuple{
    Row{"uid", &Eviction::uid},
    Row{"cause", &Eviction::cause},
    Row{"message", &Eviction::message},
    Row{"decidedAt", &Eviction::decided_at},
};

template <>
inline constexpr auto kTable<EarlyFailures::Blame> =
    std::to_array<std::string_view>({"unknown", "machine", "workload"});

template <>
inline constexpr auto kTable<EarlyFailures> = std::tuple{
    Row{"workload", &EarlyFailures::workload},
    Row{"namespace", &EarlyFailures::ns},
    Row{"count", &EarlyFailures::count, {.most = 1000}},
    Row{"at", &EarlyFailures::at},
    Row{"lasted", &EarlyFailures::lasted},
    Row{"blame", &EarlyFailures::blame},
    Row{"owner", &EarlyFailures::owner},
};

template <>
inline constexpr auto kTable<Machine> = std::tuple{
    Row{"failures", &Machine::failures},
    Row{"outages", &Machine::outages},
    Row{"downSince", &Machine::down_since},
};

template <>
inline constexpr auto kTable<Proofs::Host> =
    std::tuple{Row{"node", &Proofs::Host::node}, Row{"victims", &Proofs::Host::victims}};

template <>
inline constexpr auto kTable<Proofs> =
    std::tuple{Row{"uid", &Proofs::uid}, Row{"hosts", &Proofs::hosts}};

template <>
inline constexpr auto kTable<FailedPartition> = std::tuple{
    Row{"shape", &FailedPartition::shape},
    Row{"id", &FailedPartition::id},
    Row{"failures", &FailedPartition::failures},
    Row{"cause", &FailedPartition::cause},
    Row{"isRefusal", &FailedPartition::is_refusal},
    Row{"restsUntil", &FailedPartition::rests_until},
};

template <>
inline constexpr auto kTable<Booking> =
    std::tuple{Row{"slices", &Booking::slices}, Row{"hasOpened", &Booking::has_opened}};

template <>
inline constexpr auto kTable<UsageRow> = std::tuple{
    Row{"team", &UsageRow::team},
    Row{"namespace", &UsageRow::ns},
    Row{"accelerator", &UsageRow::accelerator},
    Row{"guaranteed", &UsageRow::guaranteed},
    Row{"borrowed", &UsageRow::borrowed},
    Row{"booked", &UsageRow::booked},
    Row{"evictions", &UsageRow::evictions, {.most = 1'000'000}},
};

template <>
inline constexpr auto kTable<UsageDay> =
    std::tuple{Row{"start", &UsageDay::start}, Row{"rows", &UsageDay::rows}};

template <>
inline constexpr auto kTable<Entitlement> =
    std::to_array<std::string_view>({"borrowed", "guaranteed", "booked"});

template <>
inline constexpr auto kTable<ChipsInUse> = std::tuple{
    Row{"team", &ChipsInUse::team},
    Row{"namespace", &ChipsInUse::ns},
    Row{"accelerator", &ChipsInUse::accelerator},
    Row{"resource", &ChipsInUse::resource},
    Row{"entitlement", &ChipsInUse::entitlement},
    Row{"chips", &ChipsInUse::chips, {.most = kMostChips}},
};

template <>
inline constexpr auto kTable<RecentUse> = std::tuple{
    Row{"namespace", &RecentUse::ns},
    Row{"resource", &RecentUse::resource},
    Row{"time", &RecentUse::time},
};

template <>
inline constexpr auto kTable<Usage> = std::tuple{
    Row{"countedTo", &Usage::counted_to},
    Row{"inUse", &Usage::in_use},
    Row{"days", &Usage::days},
    Row{"recent", &Usage::recent},
};

template <>
inline constexpr auto kTable<State> = std::tuple{
    Row{"savedAt", &State::saved_at},      Row{"groups", &State::groups},
    Row{"restarts", &State::restarts},     Row{"evictions", &State::evictions},
    Row{"movedAt", &State::moved_at},      Row{"timedOutAt", &State::timed_out_at},
    Row{"refusedAt", &State::refused_at},  Row{"deniedAt", &State::denied_at},
    Row{"machines", &State::machines},     Row{"bookings", &State::bookings},
    Row{"usage", &State::usage},           Row{"proofs", &State::proofs},
    Row{"partitions", &State::partitions},
};

}  // namespace slicepack::state
