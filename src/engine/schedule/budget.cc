#include "engine/schedule/budget.h"

#include <algorithm>

#include "model/set_if_new.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

// However many namespaces there are, a pass takes no more than this many quanta.
constexpr int64_t kQuantaInAPass = 3;
// A plan that finds room within 1/kCheapPart of a quantum is not charged. The fleet's size limits
// how many such plans there can be.
constexpr int64_t kCheapPart = 16;
// Makes the pause after a quantum about as long as the quantum took.
constexpr int64_t kStepsPerMillisecond = 8'000;
// A rest is this many times as long as the search before it.
constexpr int64_t kRestFactor = 10;
constexpr Duration kShortestPause = 5ms;
constexpr Duration kLongestHoldUp = 1s;
constexpr Duration kBetweenComplaints = 1min;

}  // namespace

bool StepBudget::has_steps(const LineId& line, int64_t length) {
  if (set_if_new(pass_, facts_.context.pass())) {
    spent_.clear();
    spent_in_all_ = 0;
  }
  return spent_[line] < length && spent_in_all_ < kQuantaInAPass * length;
}

bool StepBudget::run(const GangGroup& group, const std::function<bool()>& work) {
  const auto length = facts_.context.quantum_length(facts_.fleet().size());
  if (!length) {
    work();
    return true;
  }
  Progress& progress = groups_[group.id];
  const LineId line(group.ns, progress.expensive);
  const bool in_quantum = quantum_ && quantum_->waiter == group.id;
  if ((!has_steps(line, *length) || progress.begun) && !in_quantum) {
    if (!progress.put_off) put_off(group, /*first=*/false);
    return false;
  }

  Effort& effort = facts_.fleet().effort();
  const int64_t before = effort.steps();
  std::optional<QuantumOver> cut;
  bool has_room = false;
  try {
    const Effort::Quantum quantum(effort, *length << progress.doublings, *length,
                                  progress.bookmarks);
    has_room = work();
  } catch (const QuantumOver& over) {
    cut = over;
  }
  const int64_t spent = last_spent_ = effort.steps() - before;
  if (in_quantum) quantum_->spent += spent + 1;
  if (!has_room || spent > *length / kCheapPart) {
    spent_[line] += spent;
    spent_in_all_ += spent;
  }

  if (!cut) {
    // The next plan gets the steps that this one needed, and not the most that any plan has.
    while (progress.doublings > 0 && spent <= *length << (progress.doublings - 1))
      --progress.doublings;
    progress = {.expensive = progress.begun || (progress.expensive && !has_room),
                .doublings = progress.doublings,
                .rests_until = progress.rests_until};
    return true;
  }
  if (!cut->has_bookmark) ++progress.doublings;
  if (!std::exchange(progress.expensive, true)) complain(group);
  put_off(group, /*first=*/std::exchange(progress.begun, true));
  return false;
}

bool StepBudget::keeps_order() const {
  return !behind_since_ || !facts_.has_come(*behind_since_ + kLongestHoldUp);
}

void StepBudget::rest(GroupId group) {
  const auto length = facts_.context.quantum_length(facts_.fleet().size());
  if (length && last_spent_ > *length / kCheapPart)
    groups_[group].rests_until =
        facts_.now() + Duration(kRestFactor * last_spent_ / kStepsPerMillisecond);
}

void StepBudget::put_off(const GangGroup& group, bool first) {
  Progress& progress = groups_[group.id];
  progress.put_off = true;
  if (!behind_since_) behind_since_ = facts_.now();
  if (lines_.empty() && !quantum_) pause(0);
  std::deque<GroupId>& line = lines_[{group.ns, progress.expensive}];
  line.insert(first ? line.begin() : line.end(), group.id);
  if (!progress.expensive && spent_[{group.ns, false}] > 0) {
    std::erase_if(complained_, [this](const auto& entry) {
      return entry.second + kBetweenComplaints <= facts_.now();
    });
    if (complained_.try_emplace(group.ns, facts_.now()).second) complain(group);
  }
}

void StepBudget::complain(const GangGroup& group) {
  facts_.context.emit(
      ExpensivePlanning{group.full_name(), std::string(facts_.config().team_of(group.ns))});
}

void StepBudget::pause(int64_t steps) {
  next_quantum_ = facts_.now() + std::max(kShortestPause, Duration(steps / kStepsPerMillisecond));
  facts_.context.agenda.set(SettleDue::kPlans, next_quantum_);
}

std::optional<GroupId> StepBudget::next_in_quantum() {
  if (!is_quantum_due()) return std::nullopt;
  if (!quantum_) {
    const auto next = lines_.upper_bound(last_line_);
    last_line_ = (next != lines_.end() ? next : lines_.begin())->first;
    quantum_ = {last_line_};
  }
  const int64_t length = *facts_.context.quantum_length(facts_.fleet().size());
  std::deque<GroupId>& line = lines_[quantum_->line];
  while (!line.empty() && quantum_->spent < length) {
    const GroupId id = line.front();
    line.pop_front();
    if (is_put_off(id) && is_expensive(id) == quantum_->line.second) return quantum_->waiter = id;
  }
  if (line.empty()) lines_.erase(quantum_->line);
  if (!lines_.empty()) pause(quantum_->spent);
  quantum_.reset();
  return std::nullopt;
}

void StepBudget::withdraw(GroupId group) {
  Progress* progress = groups_.find(group);
  if (progress == nullptr || !progress->put_off) return;
  *progress = {.expensive = progress->expensive,
               .doublings = progress->doublings,
               .rests_until = progress->rests_until};
}

}  // namespace slicepack::engine
