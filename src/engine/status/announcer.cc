#include "engine/status/announcer.h"

#include "engine/schedule/blockers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "engine/core/invariant.h"
#include "model/text.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

// A gang whose pods are still being created passes through many reasons.
constexpr Duration kSettlingTime = 1s;
// The least time between events that differ only in their numbers.
constexpr Duration kRepeatTime = 60s;

std::string event_reason(const GangGroup& group, const Reason& reason) {
  if (is_incomplete(reason)) return "GangIncomplete";
  if (group.summary.started) return "GangDegraded";
  return is_infeasible(reason) ? "GangInfeasible" : "GangWaiting";
}

}  // namespace

void Announcer::review(const GangGroup& group) {
  Context& context = modules_.context;
  Said& said = groups_[group.id];
  if (!context.active()) {
    // Another replica may lead meanwhile, and write a different reason.
    said.text.clear();
    said.look_at.reset();
    return;
  }
  if (!said.look_at) said.look_at = context.now() + kSettlingTime;
  if (!context.agenda.due(AnnouncementDue{group.id}, *said.look_at)) return;
  said.look_at.reset();

  const auto& gangs = group.summary.active;
  const auto spokesman =
      std::ranges::find_if(gangs, [this](const Gang* gang) { return !!reasons_.of(*gang); });
  if (spokesman != gangs.end()) {
    warn(group, **spokesman);
  } else if (!std::exchange(said.text, {}).empty()) {
    announce(group, "GangRunning", "Every member is bound");
  }
}

void Announcer::warn(const GangGroup& group, const Gang& spokesman) {
  Context& context = modules_.context;
  Said& said = groups_[group.id];
  const Reason reason = *reasons_.of(spokesman);
  // A pod's events are deleted with it, so a new first member needs its own.
  std::string text =
      spokesman.summary.first->pod.ref.uid + reasons_.text(spokesman, Detail::kStable);
  if (text == said.text || std::holds_alternative<why::Planned>(reason)) return;
  Time from = code_of(reason) == said.code ? said.at + kRepeatTime : context.now();
  // A started gang is often incomplete for a while: its controller makes pods one by one.
  if (group.summary.started && is_incomplete(reason)) {
    from = std::max(from, group.changed_at + context.config.assemble_timeout);
  }
  if (!context.agenda.due(AnnouncementDue{group.id}, from)) {
    said.look_at = context.now();
    return;
  }
  said = {.text = std::move(text), .code = code_of(reason), .at = context.now()};
  for (const Gang* gang : group.summary.active) {
    std::string message = reasons_.text(*gang, Detail::kFull);
    if (message.empty()) continue;
    context.emit(Announce{gang->summary.first->pod.ref, /*warning=*/true,
                          event_reason(group, reason), std::move(message)});
  }
}

void Announcer::on(const MembersAccepted& event) {
  constexpr size_t kMaxNames = 8;
  const GangGroup& group = *event.group;
  if (group.summary.started) return;
  std::vector<std::string> slices;
  for (const Reservation& reservation : modules_.ledger.reservations.of(group.id)) {
    slices.append_range(reservation.slices);
  }
  const size_t count = slices.size();
  slices.resize(std::min(count, kMaxNames));
  const std::string message =
      count == 0 ? "Has room for every member"
                 : fmt::format("Placed on {}: {}{}", count_of(static_cast<int64_t>(count), "slice"),
                               fmt::join(slices, ", "), count > kMaxNames ? ", ..." : "");
  announce(group, "GangPlaced", message);
  const Pod& first = group.summary.active.front()->summary.first->pod;
  if (auto owner = owner_of(first)) {
    modules_.context.emit(AnnounceWorkload{
        .pod = first.ref, .owner = std::move(owner), .reason = "GangPlaced", .message = message});
  }
  const Duration waited = std::max(Duration(0), modules_.context.now() - group.summary.created);
  for (const Gang* gang : group.summary.active) {
    modules_.context.emit(GangStarted{gang->ns + "/" + gang->name, waited});
  }
  Said& said = groups_[group.id];
  said.text.clear();
  said.code = {};
}

void Announcer::on(const Preempting& event) {
  std::string message =
      fmt::format("Evicting {}{} to make room", count_of(static_cast<int64_t>(event.pods), "pod"),
                  event.by_priority ? " of lower priority" : "");
  if (event.stuck != nullptr) message += ", as " + describe(stuck_in_the_way(*event.stuck));
  announce(*event.group, "Preempting", std::move(message));
}

void Announcer::announce(const GangGroup& group, std::string_view reason, std::string message) {
  modules_.context.emit(Announce{.pod = group.summary.active.front()->summary.first->pod.ref,
                                 .reason = std::string(reason),
                                 .message = std::move(message)});
}

void Announcer::review(const PodRecord& record) {
  if (!modules_.context.active() || record.pod.gated) return;
  const auto unmodelled = record.bound() ? std::nullopt : modules_.cache.why_unmodelled(record);
  if (unmodelled && unmodelled_.insert(record.id).second) {
    modules_.context.emit(NotModelled{unmodelled->code()});
  }
  if (!record.mistake) return;
  std::string text = describe(*record.mistake, Detail::kFull);
  if (text == std::exchange(mistakes_[record.id], text)) return;
  modules_.context.emit(Announce{record.pod.ref, /*warning=*/true, "PodInvalid", std::move(text)});
}

void Announcer::check_invariants() const {
  for (const auto& [id, said] : groups_) {
    invariant(modules_.gangs.find(id) != nullptr, "status: it forgets groups that are gone");
  }
  for (const auto& [id, text] : mistakes_) {
    invariant(modules_.cache.find(id) != nullptr, "status: it forgets pods that are gone");
  }
}

}  // namespace slicepack::engine
