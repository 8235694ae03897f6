#include "engine/accounts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace slicepack::engine {
namespace {

using std::chrono::days;

constexpr Duration kLongestKept = days(31 * 14);
// The largest skew that is allowed between the clocks of two replicas.
constexpr Duration kMostSkew = std::chrono::hours(1);
constexpr double kLeastRemembered = 1000;  // A chip-second.

}  // namespace

Accounts::Accounts(const state::Usage& stored, Time now)
    : counted_to_(stored.counted_to == Time() || stored.counted_to > now + kMostSkew
                      ? now
                      : std::max(stored.counted_to, now - kLongestKept)) {
  for (const state::UsageDay& day : stored.days) {
    for (const state::UsageRow& row : day.rows)
      days_[day.start][{row.team, row.ns, row.accelerator}] = row;
  }
  for (const state::RecentUse& use : stored.recent)
    recent_[{use.ns, use.resource}].time = static_cast<double>(use.time.count());
  set_in_use(stored.in_use);
}

double Accounts::Recent::after(Duration span, Duration half_life) const {
  if (half_life == Duration(0)) return 0;
  const double mean_life = static_cast<double>(half_life.count()) / std::numbers::ln2;
  const double faded = -std::expm1(-static_cast<double>(span.count()) / mean_life);
  return (time * (1 - faded)) + (static_cast<double>(chips) * mean_life * faded);
}

state::UsageRow& Accounts::row_of(const state::ChipsInUse& use) {
  return days_[std::chrono::floor<days>(counted_to_)]
      .try_emplace({use.team, use.ns, use.accelerator}, use.team, use.ns, use.accelerator)
      .first->second;
}

void Accounts::count_to(Time time, Duration half_life) {
  if (time <= counted_to_) return;
  for (Recent& recent : recent_ | std::views::values)
    recent.time = recent.after(time - counted_to_, half_life);
  std::erase_if(recent_, [](const auto& entry) {
    return entry.second.chips == 0 && entry.second.time < kLeastRemembered;
  });
  while (counted_to_ < time && !in_use_.empty()) {
    const Time end = std::min<Time>(time, std::chrono::floor<days>(counted_to_) + days(1));
    for (const state::ChipsInUse& use : in_use_) {
      state::UsageRow& row = row_of(use);
      const std::array columns{&row.borrowed, &row.guaranteed, &row.booked};
      *columns.at(std::to_underlying(use.entitlement)) += use.chips * (end - counted_to_);
    }
    counted_to_ = end;
  }
  counted_to_ = time;
  forget_days_before(time - kLongestKept);
}

void Accounts::set_in_use(std::vector<state::ChipsInUse> in_use) {
  in_use_ = std::move(in_use);
  for (Recent& recent : recent_ | std::views::values) recent.chips = 0;
  for (const state::ChipsInUse& use : in_use_) recent_[{use.ns, use.resource}].chips += use.chips;
}

void Accounts::add_eviction(const state::ChipsInUse& victim) { ++row_of(victim).evictions; }

void Accounts::forget_days_before(Time time) {
  days_.erase(days_.begin(), days_.lower_bound(time));
}

double Accounts::recent_use(const Key& key, Time now, Duration half_life) const {
  const auto found = recent_.find(key);
  const double time = found != recent_.end()
                          ? found->second.after(std::max(now - counted_to_, Duration(0)), half_life)
                          : 0;
  // What is forgotten must not depend on when the accounts were last brought up to date.
  return time < kLeastRemembered ? 0 : time;
}

state::Usage Accounts::stored() const {
  state::Usage usage{.counted_to = counted_to_, .in_use = in_use_};
  for (const auto& [start, rows] : days_)
    usage.days.push_back({start, {std::from_range, rows | std::views::values}});
  for (const auto& [key, recent] : recent_)
    usage.recent.emplace_back(key.first, key.second, Duration(std::llround(recent.time)));
  return usage;
}

std::vector<state::UsageDay> days_until(const state::Usage& stored, Time now) {
  Accounts accounts(stored, now);
  accounts.count_to(
      std::min(now, accounts.counted_to() + state::kUsageInterval + std::chrono::seconds(5)),
      Duration(0));
  return accounts.stored().days;
}

}  // namespace slicepack::engine
