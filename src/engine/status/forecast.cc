#include "engine/status/forecast.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/status/check_cost.h"
#include "engine/workloads/drafts.h"
#include "placement/planner.h"

namespace slicepack::engine {
namespace {

// Places the waiters in order, each at the earliest declared end that leaves room for it.
class Forecast {
 public:
  explicit Forecast(const StatusModules& modules) : modules_(modules), now_(modules.context.now()) {
    // Work that is past its declared end may go on for any time.
    const auto add = [this](OwnerId owner, std::optional<Time> end) {
      if (end > now_) ends_.emplace(*end, owner);
    };
    for (const auto& [id, group] : modules.gangs.groups()) add(id, group.declared_end());
    for (const auto& [id, record] : modules.cache.tracked()) {
      const auto& runtime = record->terms().max_runtime;
      if (runtime && record->bound() && !record->membership) add(id, record->started + *runtime);
    }
    for (const auto& [end, owner] : ends_) times_.insert(end);
  }

  std::unordered_map<GroupId, Time> run() {
    if (ends_.empty()) return {};
    Bookmarks bookmarks;
    const int64_t steps =
        modules_.context.quantum_length(modules_.fleet().size()).value_or(Budget::kSteps);
    try {
      const Effort::Quantum quantum(modules_.fleet().effort(), steps, steps, bookmarks);
      for (const Waiter* waiter : modules_.schedule.queue().line()) {
        if (!waiter->group().summary.started && waiter->reason) add_waiter(*waiter);
      }
    } catch (const QuantumOver&) {
      return std::move(starts_);
    }
    return std::move(starts_);
  }

 private:
  struct Start {
    const Request* request;
    Placement placement;
    Time end;
  };

  void add_waiter(const Waiter& waiter) {
    const Reason& reason = waiter.reason->reason;
    const GangGroup& group = waiter.group();
    const Request& request = *waiter.ask.request;
    if (is_infeasible(reason) || std::holds_alternative<why::TeamLimit>(reason) ||
        unknown_.contains(&request))
      return;
    if (has_expensive_member(request)) {
      unknown_.insert(&request);
      return;
    }
    const std::vector<Time> times(times_.begin(), times_.end());
    const auto first =
        std::ranges::partition_point(times, [&](Time time) { return !room_at(time, request); });
    auto placement = first != times.end() ? room_at(*first, request) : std::nullopt;
    if (!placement || is_contested(*placement)) {
      unknown_.insert(&request);
      return;
    }
    const bool only_lacks_room = std::holds_alternative<why::SliceShortage>(reason) ||
                                 std::holds_alternative<why::NodeShortage>(reason);
    if (only_lacks_room && !(group.summary.together && group.summary.incomplete))
      starts_[group.id] = *first;
    const auto& runtime = group.summary.terms.max_runtime;
    if (runtime) times_.insert(*first + *runtime);
    planned_.push_back(
        {&request, std::move(*placement), runtime ? *first + *runtime : Time::max()});
  }

  // The step limit does not catch such a member: a step is one look at a node, however many rules
  // that look checks.
  [[nodiscard]] bool has_expensive_member(const Request& request) const {
    std::set<std::pair<const Need*, const Rules*>> kinds;
    for (const GangRequest& gang : request.gangs) {
      modules_.fleet().effort().spend(std::ssize(gang.members));
      for (const Want& want : gang.members) {
        const Footprint* pod = want.footprint.get();
        if (kinds.emplace(want.need.get(), pod != nullptr ? &pod->rules() : nullptr).second &&
            is_expensive_to_check(modules_.context, modules_.fleet(), *want.need, pod)) {
          return true;
        }
      }
    }
    return false;
  }

  [[nodiscard]] std::optional<Placement> room_at(Time time, const Request& request) const {
    Owners gone;
    for (auto end = ends_.begin(); end != ends_.upper_bound(time); ++end) gone.insert(end->second);
    for (const auto& [id, hold] : modules_.ledger.holds.all()) {
      if (hold.kind == HoldKind::kWait) gone.insert(id);
    }
    View view(modules_.fleet(), Horizon::kDrained, &gone);
    Budget budget = modules_.fleet().budget();
    budget.spend(gone.size() + request.members());
    for (const auto& [earlier, placement, end] : planned_) {
      if (end <= time) continue;
      budget.spend(earlier->members());
      for (size_t g = 0; g < earlier->gangs.size(); ++g)
        occupy(view, earlier->gangs[g], placement.gangs[g]);
    }
    auto placement = plan(view, request, budget);
    return placement ? std::optional(std::move(*placement)) : std::nullopt;
  }

  // Whether a waiter ahead, whose own start is unknown, could take or hold that room.
  [[nodiscard]] bool is_contested(const Placement& placement) const {
    return std::ranges::any_of(unknown_, [&](const Request* other) {
      return std::ranges::any_of(placement.gangs, [&](const GangPlacement& gang) {
        return concerns(*other, *gang.hosts.front());
      });
    });
  }

  const StatusModules& modules_;
  const Time now_;
  std::multimap<Time, OwnerId> ends_;
  std::set<Time> times_;
  std::vector<Start> planned_;
  std::set<const Request*> unknown_;
  std::unordered_map<GroupId, Time> starts_;
};

}  // namespace

std::unordered_map<GroupId, Time> forecast_starts(const StatusModules& modules) {
  if (modules.schedule.queue().empty()) return {};
  return Forecast(modules).run();
}

}  // namespace slicepack::engine
