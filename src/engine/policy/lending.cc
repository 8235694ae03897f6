#include "engine/policy/lending.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "model/digest.h"

namespace slicepack::engine {
namespace {

// Anyone can write the annotation, which only makes their own gang a guest.
constexpr size_t kLongestLenders = 256;

uint64_t lender_mark(const std::string& lineage) { return Digest().add(lineage).value(); }

std::vector<uint64_t> read_marks(std::string_view lenders) {
  std::vector<uint64_t> marks;
  for (const auto text : lenders.substr(0, kLongestLenders) | std::views::split(',')) {
    uint64_t mark = 0;
    if (std::from_chars(text.begin(), text.end(), mark, 16).ec == std::errc())
      marks.push_back(mark);
  }
  return marks;
}

}  // namespace

Time Lending::needed_at(const Hold& hold) const {
  Time latest;
  for (const OwnerId owner : hold.waits_for) {
    if (const GangGroup* group = rooms_.gangs.find(owner))
      latest = std::max(latest, group->declared_end().value_or(latest));
  }
  return latest;
}

bool Lending::lends(const Hold& hold, const GangGroup& guest) const {
  const Terms& terms = guest.summary.terms;
  const Contender holder = standings_.as_taker(*rooms_.gangs.find(hold.key.group));
  const Contender borrower = standings_.as_holder(guest);
  if (terms.interruptible == false || is_shielded(borrower, holder)) return false;
  const bool reclaims_at_once =
      may_reclaim(holder, borrower) && rooms_.config().min_run_time == Duration(0);
  return terms.interruptible == true || outranks(holder, borrower) || reclaims_at_once ||
         (terms.max_runtime && rooms_.now() + *terms.max_runtime <= needed_at(hold));
}

std::vector<HoldId> Lending::open_to(const GangGroup& waiter, const Owners& passed) const {
  std::vector<HoldId> lent;
  for (const auto& [id, hold] : holds_.all()) {
    if (hold.lends && !passed.contains(id) && lends(hold, waiter)) lent.push_back(id);
  }
  return lent;
}

std::string Lending::lenders_of(const Placement& placement, const std::vector<HoldId>& lent) const {
  std::string lenders;
  for (const HoldId id : lent) {
    const Hold& hold = holds_.all().at(id);
    const auto is_held = [&hold](const Host* host) {
      return std::ranges::binary_search(hold.hosts, host->id);
    };
    const auto is_inside = [&](const GangPlacement& gang) {
      return std::ranges::any_of(gang.hosts, is_held) ||
             std::ranges::any_of(gang.slices, [&](const Slice* slice) {
               return std::ranges::any_of(slice->hosts, is_held);
             });
    };
    if (std::ranges::any_of(placement.gangs, is_inside))
      lenders += fmt::format("{}{:x}", lenders.empty() ? "" : ",", lender_mark(hold.lineage));
  }
  return lenders;
}

void Lending::review(const GangGroup& group) {
  const GroupSummary& summary = group.summary;
  if (summary.started && loans_.contains(group.id)) return;
  std::string_view lenders = summary.lenders;
  const auto& reservations = rooms_.ledger.reservations.of(group.id);
  if (!summary.started && !reservations.empty()) lenders = reservations.front().lenders;
  if (lenders.empty()) return forget(group.id);
  const Terms terms = loans_.contains(group.id) ? loans_.get(group.id).terms : summary.terms;
  forget(group.id);
  loans_[group.id] = {read_marks(lenders), terms};
  for (const uint64_t mark : loans_.get(group.id).lenders) ++guests_[mark];
}

void Lending::forget(GroupId group) {
  for (const uint64_t mark : loans_.get(group).lenders) {
    if (--guests_[mark] == 0) guests_.erase(mark);
  }
  loans_.erase(group);
}

std::optional<Time> Lending::end_of_loan(const GangGroup& guest) const {
  const auto& runtime = loans_.get(guest.id).terms.max_runtime;
  if (!runtime || !guest.summary.started) return std::nullopt;
  return guest.summary.started_at + *runtime;
}

bool Lending::has_guests(const GangGroup& holder) const {
  return !guests_.empty() && guests_.contains(lender_mark(holder.summary.lineage));
}

// A later workload of the holder's name has no guests until it starves too.
bool Lending::is_guest(const GangGroup& group, const GangGroup& holder) const {
  return loans_.contains(group.id) &&
         std::ranges::contains(loans_.get(group.id).lenders, lender_mark(holder.summary.lineage)) &&
         !holder.summary.started && rooms_.now() >= queue_.starves_at(holder);
}

bool Lending::must_leave(const GangGroup& guest, const GangGroup& holder) const {
  if (is_shielded(standings_.as_holder(guest), standings_.as_taker(holder))) return false;
  return loans_.get(guest.id).terms.interruptible == true ||
         guest.summary.terms.interruptible == true ||
         rooms_.now() >= end_of_loan(guest).value_or(Time::max());
}

}  // namespace slicepack::engine
