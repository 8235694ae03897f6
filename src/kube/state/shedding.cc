#include "kube/state/shedding.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "kube/state/format.h"

namespace slicepack::state {
namespace {

// Kubernetes does not limit the size of an owner reference, so one tenant's owners could crowd out
// everyone's history.
constexpr size_t kLongestRealOwner = 2048;

constexpr auto kAll = [](const auto& /*item*/) { return true; };
constexpr auto kJsonSize = [](const auto& item) { return json_size(item); };

Place place_of(const Group& group) { return group.history.seniority.place; }

bool has_only_a_place(const Group& group) {
  return group == Group{.key = group.key,
                        .history = {.seniority = {.place = place_of(group)}},
                        .pod = group.pod};
}

bool has_no_hold_or_loan(const Group& group) {
  return !group.hold && !group.history.seniority.loan;
}

int64_t spots_in(const Room& room) {
  int64_t count = 0;
  for (const Room::Spots& spots : room.spots) count += std::ssize(spots.nodes);
  return count;
}

class Shedder {
 public:
  explicit Shedder(size_t bytes) : wanted_(bytes) {}

  // The indexes of the eligible items, highest rank first, until their sizes add up to enough.
  template <typename T>
  std::vector<size_t> choose(const std::vector<T>& items, auto eligible, auto rank, auto size) {
    if (wanted_ == 0) return {};
    std::vector<std::pair<decltype(rank(items[0])), size_t>> ranked;
    for (size_t i = 0; i < items.size(); ++i) {
      if (eligible(items[i])) ranked.emplace_back(rank(items[i]), i);
    }
    std::ranges::sort(ranked, std::greater());
    std::vector<size_t> chosen;
    for (size_t i = 0; i < ranked.size() && wanted_ > 0; ++i) {
      chosen.push_back(ranked[i].second);
      wanted_ -= std::min(wanted_, size(items[chosen.back()]));
    }
    dropped_ += chosen.size();
    return chosen;
  }

  template <typename T>
  void erase(std::vector<T>& items, auto eligible, auto rank) {
    const std::vector<size_t> chosen = choose(items, eligible, rank, kJsonSize);
    if (chosen.empty()) return;
    std::vector<bool> goes(items.size());
    for (const size_t index : chosen) goes[index] = true;
    std::vector<T> kept;
    kept.reserve(items.size() - chosen.size());
    for (size_t i = 0; i < items.size(); ++i) {
      if (!goes[i]) kept.push_back(std::move(items[i]));
    }
    items = std::move(kept);
  }

  void erase_oldest(std::map<Key, Time>& times) {
    const std::vector<std::pair<Key, Time>> entries(times.begin(), times.end());
    const auto age = [](const auto& entry) { return Time() - std::max(entry.second, Time()); };
    for (const size_t i : choose(entries, kAll, age, kJsonSize)) times.erase(entries[i].first);
  }

  // Any tenant can add failures that nothing confirms, so those go first.
  void erase_least_suspect(std::map<Key, Machine>& machines) {
    const std::vector<std::pair<Key, Machine>> entries(machines.begin(), machines.end());
    const auto innocence = [](const auto& entry) {
      return -std::ssize(entry.second.outages) - std::ranges::count(entry.second.failures,
                                                                    EarlyFailures::Blame::kMachine,
                                                                    &EarlyFailures::blame);
    };
    for (const size_t i : choose(entries, kAll, innocence, kJsonSize))
      machines.erase(entries[i].first);
  }

  // The smallest rows of usage lose their namespace. Each team's totals stay exact.
  void merge_small_rows(std::vector<UsageDay>& days) {
    std::vector<UsageRow*> rows;
    for (UsageDay& day : days) {
      for (UsageRow& row : day.rows) rows.push_back(&row);
    }
    const auto is_named = [](const UsageRow* row) { return row->ns != kOtherNamespaces; };
    const auto smallness = [](const UsageRow* row) { return -row->total(); };
    const auto size = [](const UsageRow* row) { return json_size(*row); };
    const std::vector<size_t> chosen = choose(rows, is_named, smallness, size);
    if (chosen.empty()) return;
    for (const size_t index : chosen) rows[index]->ns = kOtherNamespaces;
    for (UsageDay& day : days) {
      std::map<std::tuple<std::string, std::string, std::string>, UsageRow> merged;
      for (const UsageRow& row : day.rows)
        merged.try_emplace({row.team, row.ns, row.accelerator}, row.team, row.ns, row.accelerator)
            .first->second.add(row);
      day.rows.assign_range(merged | std::views::values);
    }
  }

  void drop_if_unreal(std::optional<WorkloadOwner>& owner) {
    const size_t size = owner ? json_size(*owner) : 0;
    if (size <= kLongestRealOwner) return;
    owner.reset();
    wanted_ -= std::min(wanted_, size);
    ++dropped_;
  }

  [[nodiscard]] size_t dropped() const { return dropped_; }

 private:
  size_t wanted_;
  size_t dropped_ = 0;
};

}  // namespace

size_t shed(State& state, size_t bytes) {
  Shedder shedder(bytes);
  for (Group& group : state.groups) {
    if (group.run) shedder.drop_if_unreal(group.run->owner);
    shedder.drop_if_unreal(group.owner);
  }
  for (Restart& restart : state.restarts) shedder.drop_if_unreal(restart.owner);

  shedder.erase(state.proofs, kAll, kJsonSize);
  shedder.erase(state.partitions, kAll, [](const FailedPartition& each) { return -each.failures; });
  shedder.erase_least_suspect(state.machines);
  const auto has_owner = [](const Group& group) { return group.owner.has_value(); };
  const auto owner_size = [](const Group& group) {
    return json_size(*group.owner) + group.workload.size();
  };
  for (const size_t index : shedder.choose(state.groups, has_owner, place_of, owner_size)) {
    state.groups[index].owner.reset();
    state.groups[index].workload.clear();
  }
  const auto has_run = [](const Group& group) { return group.run.has_value(); };
  const auto small_then_young = [](const Group& group) {
    return std::pair(-spots_in(group.run->room), place_of(group));
  };
  const auto run_size = [](const Group& group) { return json_size(*group.run); };
  for (const size_t index : shedder.choose(state.groups, has_run, small_then_young, run_size)) {
    state.groups[index].run.reset();
  }
  shedder.erase_oldest(state.denied_at);
  shedder.merge_small_rows(state.usage.days);
  shedder.erase(state.usage.recent, kAll, [](const RecentUse& use) { return -use.time; });
  shedder.erase(state.groups, has_only_a_place, place_of);
  shedder.erase(state.usage.days, kAll, [](const UsageDay& day) { return Time() - day.start; });
  shedder.erase(state.usage.in_use, kAll, [](const ChipsInUse& use) { return -use.chips; });
  shedder.erase(state.groups, has_no_hold_or_loan, place_of);
  shedder.erase_oldest(state.moved_at);
  shedder.erase_oldest(state.timed_out_at);
  shedder.erase_oldest(state.refused_at);
  shedder.erase(state.groups, kAll, kJsonSize);
  shedder.erase(state.restarts, kAll, kJsonSize);
  shedder.erase(state.evictions, kAll, kJsonSize);
  return shedder.dropped();
}

}  // namespace slicepack::state
