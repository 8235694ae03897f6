#include "engine/policy/pacer.h"

#include <algorithm>

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

// However many namespaces there are, a pass takes no more than this many turns' steps.
constexpr int64_t kTurnsInAPass = 3;
// A plan that finds room within this part of a turn is free: the fleet bounds how many can.
constexpr int64_t kCheapPart = 16;
// The pause behind a turn is about as long as the turn.
constexpr int64_t kStepsPerMillisecond = 8'000;
constexpr Duration kShortestPause = 5ms;
constexpr Duration kBetweenComplaints = 1min;

}  // namespace

bool Pacer::has_steps(const LineId& line, int64_t length) {
  if (std::exchange(pass_, rooms_.context.pass()) != pass_) {
    spent_.clear();
    spent_in_all_ = 0;
  }
  return spent_[line] < length && spent_in_all_ < kTurnsInAPass * length;
}

bool Pacer::run(const GangGroup& group, const std::function<bool()>& work) {
  const auto length = rooms_.context.turn_length(rooms_.fleet().size());
  if (!length) {
    work();
    return true;
  }
  Progress& progress = groups_[group.id];
  const LineId line(group.ns, progress.dear);
  const bool in_turn = turn_ && turn_->waiter == group.id;
  if ((!has_steps(line, *length) || progress.begun) && !in_turn) {
    if (!progress.put_off) put_off(group, /*first=*/false);
    return false;
  }

  Effort& effort = rooms_.fleet().effort();
  const int64_t before = effort.steps();
  std::optional<TurnOver> cut;
  bool has_room = false;
  try {
    const Effort::Turn turn(effort, *length << progress.doublings, *length, progress.bookmarks);
    has_room = work();
  } catch (const TurnOver& over) {
    cut = over;
  }
  const int64_t spent = effort.steps() - before;
  if (in_turn) turn_->spent += spent + 1;
  if (!has_room || spent > *length / kCheapPart) {
    spent_[line] += spent;
    spent_in_all_ += spent;
  }

  if (!cut) {
    progress = {.dear = progress.begun || (progress.dear && !has_room),
                .doublings = progress.doublings};
    return true;
  }
  if (!cut->has_bookmark) ++progress.doublings;
  if (!std::exchange(progress.dear, true)) complain(group);
  put_off(group, /*first=*/std::exchange(progress.begun, true));
  return false;
}

void Pacer::put_off(const GangGroup& group, bool first) {
  Progress& progress = groups_[group.id];
  progress.put_off = true;
  if (lines_.empty() && !turn_) pause(0);
  std::deque<GroupId>& line = lines_[{group.ns, progress.dear}];
  line.insert(first ? line.begin() : line.end(), group.id);
  if (!progress.dear && spent_[{group.ns, false}] > 0) {
    std::erase_if(complained_, [this](const auto& entry) {
      return entry.second + kBetweenComplaints <= rooms_.now();
    });
    if (complained_.try_emplace(group.ns, rooms_.now()).second) complain(group);
  }
}

void Pacer::complain(const GangGroup& group) {
  rooms_.context.emit(
      DearPlanning{group.full_name(), std::string(rooms_.config().team_of(group.ns))});
}

void Pacer::pause(int64_t steps) {
  next_turn_ = rooms_.now() + std::max(kShortestPause, Duration(steps / kStepsPerMillisecond));
  rooms_.context.agenda.set(SettleDue::kPlans, next_turn_);
}

std::optional<GroupId> Pacer::next_in_turn() {
  if (!is_turn_due()) return std::nullopt;
  if (!turn_) {
    const auto next = lines_.upper_bound(last_line_);
    last_line_ = (next != lines_.end() ? next : lines_.begin())->first;
    turn_ = {last_line_};
  }
  const int64_t length = *rooms_.context.turn_length(rooms_.fleet().size());
  std::deque<GroupId>& line = lines_[turn_->line];
  while (!line.empty() && turn_->spent < length) {
    const GroupId id = line.front();
    line.pop_front();
    if (is_put_off(id) && is_dear(id) == turn_->line.second) return turn_->waiter = id;
  }
  if (line.empty()) lines_.erase(turn_->line);
  if (!lines_.empty()) pause(turn_->spent);
  turn_.reset();
  return std::nullopt;
}

void Pacer::withdraw(GroupId group) {
  if (Progress* progress = groups_.find(group))
    *progress = {.dear = progress->dear, .doublings = progress->doublings};
}

}  // namespace slicepack::engine
