#include "engine/policy/incomplete.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/policy/drafts.h"

namespace slicepack::engine {
namespace {

// Most gangs lack pods for a moment as they start and end. That is not worth a change of reason.
constexpr Duration kBriefLack = std::chrono::seconds(3);
constexpr Duration kDistrust = std::chrono::days(1);

bool lacks_pods(const GangGroup& group) {
  return group.summary.gangs_missing > 0 ||
         std::ranges::any_of(group.summary.active,
                             [](const Gang* gang) { return gang->summary.missing > 0; });
}

std::string what_it_has(const GangGroup& group) {
  const GroupSummary& summary = group.summary;
  if (summary.gangs_missing > 0) {
    return fmt::format("it has {} of its {} gangs", summary.size - summary.gangs_missing,
                       summary.size);
  }
  int size = 0;
  int missing = 0;
  for (const Gang* gang : summary.active) {
    size += gang->summary.spec.size;
    missing += gang->summary.missing;
  }
  return fmt::format("it has {} of its {} pods", size - missing, size);
}

}  // namespace

void Incomplete::review(const GangGroup& group) {
  if (!group.summary.started || !lacks_pods(group)) return forget(group.id);
  if (!since_.contains(group.id)) since_[group.id] = rooms_.now();
  const Time since = since_.get(group.id);
  if (rooms_.due(group, since + kBriefLack) && named_.insert(group.id).second)
    queue_.note_new_victim();
  const auto& timeout = rooms_.config().incomplete_timeout;
  if (timeout && rooms_.due(group, since + *timeout) && overdue_.insert(group.id).second)
    queue_.note_new_victim();
}

void Incomplete::forget(GroupId group) {
  since_.erase(group);
  overdue_.erase(group);
  if (named_.erase(group) > 0) queue_.note_new_victim();
}

void Incomplete::note_eviction(const GangGroup& group) {
  const Duration memory = kDistrust + *rooms_.config().incomplete_timeout;
  std::erase_if(evicted_, [&](const auto& entry) { return entry.second + memory <= rooms_.now(); });
  evicted_[group.summary.lineage] = rooms_.now();
}

std::optional<Time> Incomplete::evicted_at(const GangGroup& group) const {
  const auto found = evicted_.find(group.summary.lineage);
  return found != evicted_.end() && lacks_pods(group) ? std::optional(found->second) : std::nullopt;
}

bool Incomplete::must_rest(const GangGroup& group) const {
  const auto at = evicted_at(group);
  return at && !rooms_.due(group, *at + *rooms_.config().incomplete_timeout);
}

bool Incomplete::is_distrusted(const GangGroup& group) const {
  const auto at = evicted_at(group);
  return is_overdue(group.id) ||
         (at && !rooms_.due(group, *at + *rooms_.config().incomplete_timeout + kDistrust));
}

bool Incomplete::keeps_room_from(GroupId group, const Request& request) const {
  const auto& reservations = rooms_.ledger.reservations.of(group);
  return std::ranges::any_of(reservations, [&](const Reservation& reservation) {
    const auto empty = std::ranges::find_if(
        reservation.slots, [](const Slot& slot) { return slot.load && slot.pod == nullptr; });
    return empty != reservation.slots.end() && concerns(request, *rooms_.fleet().find(empty->host));
  });
}

std::optional<why::PodInTheWay> Incomplete::in_the_way(const GangGroup& waiter,
                                                       const Request& request) const {
  for (const GroupId id : named_) {
    rooms_.fleet().effort().spend(std::ssize(rooms_.ledger.reservations.of(id)));
    if (id == waiter.id || !keeps_room_from(id, request)) continue;
    const GangGroup& group = *rooms_.gangs.find(id);
    return why::PodInTheWay{.kind = why::PodInTheWay::kIncomplete,
                            .pod = group.full_name(),
                            .message = what_it_has(group)};
  }
  return std::nullopt;
}

std::optional<Time> Incomplete::oldest() const {
  std::set<std::string_view> blamed;
  for (const auto& [key, waiter] : queue_.line()) {
    if (!waiter->reason || !waiter->reason->blocker) continue;
    const why::PodInTheWay& blocker = *waiter->reason->blocker;
    if (blocker.kind == why::PodInTheWay::kIncomplete) blamed.insert(blocker.pod);
  }
  std::optional<Time> oldest;
  for (const GroupId id : named_) {
    if (!blamed.contains(rooms_.gangs.find(id)->full_name())) continue;
    oldest = std::min(oldest.value_or(Time::max()), since_.get(id));
  }
  return oldest;
}

}  // namespace slicepack::engine
