#include "engine/schedule/narrowing.h"

#include <algorithm>

#include "model/sort_unique.h"

namespace slicepack::engine {
namespace {

bool has_choice(const ChipCount& count) {
  return count.accelerators.size() != 1 && !accelerator_key(count.resource).empty();
}

// The wish, with accelerator `name` in each count of `open`'s resource that accepts it. An empty
// name stands for any accelerator that the team's settings do not name. Other counts that still
// have a choice are left out, and judged by themselves.
ChipCounts on_accelerator(const ChipCounts& wish, const ChipCount& open, const std::string& name) {
  ChipCounts chips;
  for (ChipCount count : wish.all()) {
    if (count.resource == open.resource && !name.empty() &&
        (count.accelerators.empty() || std::ranges::contains(count.accelerators, name)))
      count.accelerators = {name};
    if (!has_choice(count) || count == open) chips.add(std::move(count));
  }
  return chips;
}

std::vector<std::string> named_by(const Team& team, const Fleet& fleet, std::string_view key) {
  std::vector<std::string> names;
  for (const Chips* settings : {&team.guaranteed, &team.limit}) {
    for (const auto& [name, chips] : *settings) {
      if (!fleet.index().with(key, name).empty()) names.push_back(name);
    }
  }
  sort_unique(names);
  return names;
}

Request requiring(const Cache& cache, const Request& asked, const ChipCount& open,
                  const Requirement& requirement) {
  Request request{.gangs = asked.gangs, .owner = asked.owner, .near = asked.near};
  std::map<const Need*, NeedPtr> narrowed;
  for (GangRequest& gang : request.gangs) {
    for (Want& want : gang.members) {
      const auto [known, added] = narrowed.try_emplace(want.need.get(), want.need);
      if (added && want.need->requests.get(open.resource) > 0 &&
          accelerators_for(cache.fleet(), *want.need, open.resource) == open.accelerators) {
        Demand demand = *want.need;
        for (Selector& option : demand.options) option = option.with(Selector::Term{requirement});
        known->second = cache.intern(std::move(demand), nullptr);
      }
      want.need = known->second;
    }
  }
  return request;
}

// Restricts the accelerators of the members that make up the count `open`.
RequestPtr narrow_choice(const Cache& cache, const Team& team, const RequestPtr& request,
                         const ChipCounts& wish, const ChipCount& open, const ChipTest& passes) {
  const std::string key(accelerator_key(open.resource));
  const bool takes_any = open.accelerators.empty();
  Requirement allowed{key, Operator::kIn};
  Requirement barred{key, Operator::kNotIn};
  for (const std::string& name : takes_any ? named_by(team, cache.fleet(), key) : open.accelerators)
    (passes(on_accelerator(wish, open, name)) ? allowed : barred).values.push_back(name);
  const bool takes_others = takes_any && passes(on_accelerator(wish, open, ""));
  if (barred.values.empty() && (takes_others || !takes_any)) return request;
  if (allowed.values.empty() && !takes_others) return nullptr;
  return std::make_shared<const Request>(
      requiring(cache, *request, open, takes_others ? barred : allowed));
}

RequestPtr narrow_accelerators(const Cache& cache, const Team& team, RequestPtr request,
                               const ChipCounts& wish, const ChipTest& passes) {
  if (std::ranges::none_of(wish.all(), has_choice)) return passes(wish) ? request : nullptr;
  for (const ChipCount& count : wish.all()) {
    if (request && has_choice(count))
      request = narrow_choice(cache, team, request, wish, count, passes);
  }
  return request;
}

// A gang that names no topology may get a slice with more hosts than it has members.
RequestPtr narrow_shapes(const Cache& cache, const RequestPtr& request, const ChipTest& passes) {
  const auto is_open_ended = [](const GangRequest& gang) {
    return gang.slice && !gang.slice->exact && gang.slice->topologies.empty();
  };
  const auto gangs = std::ranges::count_if(request->gangs, is_open_ended);
  if (gangs == 0) return request;
  const SliceRule& rule = *std::ranges::find_if(request->gangs, is_open_ended)->slice;
  std::vector<Shape> barred;
  for (const auto& [shape, stock] : cache.fleet().shapes()) {
    ChipCounts chips;
    chips.add({std::string(kTpu), {shape.accelerator}, gangs * shape.hosts * shape.chips_per_host});
    if (shape.hosts > rule.hosts && rule.accepts(shape) && !passes(chips)) barred.push_back(shape);
  }
  if (barred.empty()) return request;
  Request narrower{.gangs = request->gangs, .owner = request->owner, .near = request->near};
  for (GangRequest& gang : narrower.gangs) {
    if (is_open_ended(gang)) gang.slice->barred_shapes.append_range(barred);
  }
  return std::make_shared<const Request>(std::move(narrower));
}

}  // namespace

RequestPtr narrow(const Cache& cache, const Team& team, const RequestPtr& request,
                  const ChipCounts& wish, const ChipTest& passes) {
  const RequestPtr narrower = narrow_accelerators(cache, team, request, wish, passes);
  return narrower ? narrow_shapes(cache, narrower, passes) : nullptr;
}

ChipCounts charge_for(const Cache& cache, const Request& request, const Placement& placement) {
  ChipCounts chips;
  chips.add_room(cache, Room::of(request, placement));
  return chips;
}

}  // namespace slicepack::engine
