#include "engine/announcer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/refusals.h"
#include "engine/repair.h"
#include "model/text.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

// A gang whose pods are still being created passes through many reasons.
constexpr Duration kSettlingTime = 1s;
// Between events that differ only in their numbers.
constexpr Duration kRepeatTime = 60s;

// Members are missing, and the reason does not say so itself.
std::string with_shortfall(const Unit& unit, const Reason& reason, std::string text) {
  const auto& incomplete = unit.muster.incomplete;
  if (!incomplete || !unit.muster.together || unit.muster.started ||
      code_of(reason) == code_of(*incomplete) ||
      std::holds_alternative<why::BeingEvicted>(reason)) {
    return text;
  }
  return fmt::format("{}; also, {}", text, describe(*incomplete, Detail::kStable));
}

// The gang whose reason speaks for the unit.
const Gang* spokesman(const State& s, const Unit& unit) {
  const auto found = std::ranges::find_if(unit.muster.active,
                                          [&](const Gang* gang) { return !!reason_of(s, *gang); });
  return found == unit.muster.active.end() ? nullptr : *found;
}

}  // namespace

std::optional<Reason> reason_of(const State& s, const Gang& gang) {
  const Unit& unit = *gang.unit;
  const Roll& roll = gang.roll;
  if (unit.gangs.size() > unit.muster.active.size() &&
      !std::ranges::contains(unit.muster.active, &gang)) {
    return why::SurplusGang{unit.muster.size};
  }
  if (!unit.muster.started) {
    if (unit.verdict) return unit.verdict->reason;
    return unit.muster.together && unit.muster.incomplete ? *unit.muster.incomplete
                                                          : why::Planned();
  }
  if (roll.evicting) return why::BeingEvicted();
  if (auto damage = damage_to(s, gang)) return std::move(*damage);
  if (roll.disagreement) return roll.disagreement;
  for (const PodRecord* record : roll.unbound) {
    if (!refused_outright(*record)) continue;
    return why::Refused{.pod = record->pod.ref.name, .message = record->pod.unschedulable_message};
  }
  const bool seated = gang.berth != nullptr && !gang.berth->makeshift;
  if (!roll.unbound.empty() || roll.missing > 0) {
    if (!seated && unit.verdict) return unit.verdict->reason;
    if (!seated && gang.berth != nullptr && !roll.unbound.empty()) {
      return why::Draining{
          static_cast<int>(std::ranges::count_if(gang.berth->seats, &Seat::draining))};
    }
    const auto turned_down = [](const PodRecord* r) { return !r->pending->refused.empty(); };
    if (unit.setbacks.cause && std::ranges::any_of(roll.unbound, turned_down)) {
      return unit.setbacks.cause->reason;
    }
    if (roll.missing == 0) return why::Planned();
    return why::MembersMissing{roll.spec.size - roll.missing, roll.spec.size,
                               roll.lead->membership->size_advice};
  }
  if (unit.muster.gangs_missing == 0) return std::nullopt;
  return why::GangsMissing{unit.muster.size - unit.muster.gangs_missing, unit.muster.size};
}

std::string reason_for(const State& s, const Gang& gang, Detail detail) {
  const auto reason = reason_of(s, gang);
  return reason ? with_shortfall(*gang.unit, *reason, describe(*reason, detail)) : "";
}

Reason reason_of(const State& s, const PodRecord& member) {
  if (!s.active()) return why_inactive(s.mode);
  if (member.mistake) return *member.mistake;
  if (member.pod.gated) return why::Gated();
  if (member.gang == nullptr) return why::Planned();
  const Gang& gang = *member.gang;
  if (const Seat* seat = member.pending->seat) {
    if (seat->draining) return why::Draining{1};
    return why::Planned{s.fleet.find(seat->host)->name()};
  }
  const Roll& roll = gang.roll;
  const bool full =
      roll.missing == 0 && roll.bound.size() + roll.unbound.size() < gang.members.size();
  if ((full || roll.spec.bundles) && !roll.disagreement &&
      !std::ranges::contains(roll.unbound, &member)) {
    return why::Surplus{roll.spec.size, member.membership->size_advice};
  }
  return reason_of(s, gang).value_or(why::Planned());
}

std::string reason_for(const State& s, const PodRecord& member, Detail detail) {
  const Reason reason = reason_of(s, member);
  std::string text = describe(reason, detail);
  // A member with a seat is on its way, and its text must not change as the others are created.
  if (member.gang == nullptr || (member.pending->seat != nullptr && detail == Detail::kStable)) {
    return text;
  }
  return with_shortfall(*member.gang->unit, reason, std::move(text));
}

void set_verdict(State& s, Unit& unit, VerdictPtr verdict) {
  const bool same = unit.verdict && verdict && unit.verdict->text == verdict->text;
  unit.verdict = std::move(verdict);
  if (!same) review_announcement(s, unit);
}

void review_announcement(State& s, Unit& unit) {
  if (!unit.announce_at) unit.announce_at = s.now + kSettlingTime;
  if (!s.due(kEventAlarm + unit.id, *unit.announce_at)) return;
  unit.announce_at.reset();

  const Gang* gang = spokesman(s, unit);
  if (gang == nullptr) {
    if (!std::exchange(unit.announced, {}).empty()) {
      announce(s, unit, "GangRunning", "Every member is bound");
    }
    return;
  }
  const Reason reason = *reason_of(s, *gang);
  const std::string_view code = code_of(reason);
  // A pod's events are deleted with it, so a new first member needs its own.
  const std::string text = gang->roll.first->pod.ref.uid + reason_for(s, *gang, Detail::kStable);
  if (text == unit.announced || std::holds_alternative<why::Planned>(reason)) return;
  Time from = code == unit.announced_code ? unit.announced_at + kRepeatTime : s.now;
  // A started gang is often incomplete for a while: its controller makes pods one by one.
  if (unit.muster.started && code == "incomplete") {
    from = std::max(from, unit.changed_at + s.config.assemble_timeout);
  }
  if (!s.due(kEventAlarm + unit.id, from)) {
    unit.announce_at = s.now;
    return;
  }
  unit.announced = text;
  unit.announced_code = code;
  unit.announced_at = s.now;
  std::string_view kind = unit.muster.started ? "GangDegraded" : "GangWaiting";
  if (code == "incomplete") kind = "GangIncomplete";
  if (is_infeasible(reason) && !unit.muster.started) kind = "GangInfeasible";
  for (const Gang* each : unit.muster.active) {
    const std::string message = reason_for(s, *each, Detail::kFull);
    if (message.empty()) continue;
    s.effects.emplace_back(Announce{each->roll.first->pod.ref, true, std::string(kind), message});
  }
}

void announce_start(State& s, Unit& unit) {
  constexpr size_t kMaxNames = 8;
  std::vector<std::string> slices;
  for (const Berth& berth : unit.berths) slices.append_range(berth.slices);
  const size_t count = slices.size();
  slices.resize(std::min(count, kMaxNames));
  announce(s, unit, "GangPlaced",
           count == 0
               ? "Has room for every member"
               : fmt::format("Placed on {}: {}{}", count_of(static_cast<int64_t>(count), "slice"),
                             fmt::join(slices, ", "), count > kMaxNames ? ", ..." : ""));
  for (const Gang* gang : unit.muster.active) {
    s.effects.emplace_back(GangStarted{gang->ns + "/" + gang->name,
                                       std::max(Duration(0), s.now - unit.muster.created)});
  }
  unit.announced.clear();
  unit.announced_code = {};
}

void announce(State& s, const Unit& unit, std::string_view reason, std::string message) {
  s.effects.emplace_back(Announce{.pod = unit.muster.active.front()->roll.first->pod.ref,
                                  .reason = std::string(reason),
                                  .message = std::move(message)});
}

void announce_mistake(State& s, PodRecord& record) {
  if (!record.mistake || !s.active() || record.pod.gated) return;
  std::string text = describe(*record.mistake, Detail::kFull);
  if (text == record.pending->announced) return;
  record.pending->announced = text;
  s.effects.emplace_back(Announce{record.pod.ref, true, "PodInvalid", std::move(text)});
}

}  // namespace slicepack::engine
