#include "engine/status/places.h"

#include <fmt/format.h>

#include <map>
#include <ranges>
#include <utility>
#include <vector>

namespace slicepack::engine {
namespace {

using Waiters = std::vector<const Waiter*>;

std::map<std::string, Waiters> lines_of(const Queue& queue) {
  std::vector<std::pair<const Waiter*, std::string>> waiters;
  std::map<std::string, std::string> shapes;  // By selector, as only some reasons name the shape.
  for (const Waiter* waiter : queue.line()) {
    if (waiter->group().summary.started || !waiter->reason || is_infeasible(waiter->reason->reason))
      continue;
    if (std::holds_alternative<why::TeamLimit>(waiter->reason->reason)) continue;
    const std::string selector =
        waiter->ask.request->gangs.front().members[0].need->selector(0).text();
    const auto* shortage = std::get_if<why::SliceShortage>(&waiter->reason->reason);
    if (shortage != nullptr) shapes.try_emplace(selector, shortage->shape);
    waiters.emplace_back(waiter, shortage != nullptr ? shortage->shape : selector);
  }
  std::map<std::string, Waiters> lines;
  for (const auto& [waiter, line] : waiters) {
    const auto shape = shapes.find(line);
    lines[shape != shapes.end() ? shape->second : line].push_back(waiter);
  }
  return lines;
}

// Calls `note` for each waiter that fair share has put out of age order with a waiter earlier in
// `line`. The second argument says whether the teams' shares decide that, and not the namespaces'.
// `is_out_of_order` compares the two waiters' places by age.
void find_passings(auto&& line, auto is_out_of_order, auto note) {
  const Rank* extreme = nullptr;
  for (const Waiter* waiter : line) {
    if (!waiter->sorted_as || waiter->sorted_as->stage != Rank::Stage::kWaiting) continue;
    const Rank& own = *waiter->sorted_as;
    if (extreme == nullptr || extreme->tier != own.tier ||
        !is_out_of_order(own.place, extreme->place)) {
      extreme = &own;
    } else if (own.share != extreme->share) {
      note(*waiter,
           own.share.team != extreme->share.team || own.share.borrowed != extreme->share.borrowed);
    }
  }
}

}  // namespace

std::string PlaceInLine::text() const {
  const int last = number / 10 % 10 == 1 ? 0 : number % 10;
  return fmt::format("{}{} in line{}", number,
                     last == 1   ? "st"
                     : last == 2 ? "nd"
                     : last == 3 ? "rd"
                                 : "th",
                     fair_share);
}

std::unordered_map<GroupId, PlaceInLine> places_in_line(const Queue& queue) {
  std::unordered_map<GroupId, PlaceInLine> places;
  for (const Waiters& line : lines_of(queue) | std::views::values) {
    int number = 0;
    for (const Waiter* waiter : line) places[waiter->group().id].number = ++number;
    find_passings(
        line | std::views::reverse, std::greater(), [&](const Waiter& waiter, bool by_team) {
          places[waiter.group().id].fair_share =
              by_team ? ", ahead of older gangs by fair share, as its team has used less"
                      : ", ahead of older gangs by fair share, as its namespace has used less";
        });
    find_passings(line, std::less(), [&](const Waiter& waiter, bool by_team) {
      places[waiter.group().id].fair_share =
          by_team ? ", behind newer gangs by fair share, as its team has used more"
                  : ", behind newer gangs by fair share, as its namespace has used more";
    });
  }
  return places;
}

}  // namespace slicepack::engine
