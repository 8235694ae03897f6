#pragma once

#include "placement/solver/board.h"

namespace slicepack::solver {

// One backtracking search's spent steps and position, which outlast a quantum. In the next quantum
// the same search begins again, and finds its answer here, or the path from which to resume.
class Trail {
 public:
  // `steps` is the share of the budget that the search counts down.
  Trail(const Board& board, const Scope& scope, int64_t& steps);
  Trail(const Trail&) = delete;
  Trail& operator=(const Trail&) = delete;

  Bookmark* operator->() { return mark_; }

  // Returns whether any steps are left. May throw QuantumOver, so the bookmark must be up to date.
  bool spend(int64_t count) {
    mark_->steps += count;
    steps_ -= count;
    if (steps_ <= 0) return false;
    if (effort_ != nullptr && !effort_->spend_on_search(count))
      throw QuantumOver{.has_bookmark = true};
    return true;
  }
  // Forgets the path from this depth on, as it cannot be taken any more.
  void cut(size_t depth);
  // The search has run out of choices. Returns whether it must start over to be sure.
  bool start_over();
  std::unexpected<Miss> fail(Miss miss);

 private:
  Effort* effort_;
  int64_t& steps_;
  Bookmark unkept_;
  Bookmark* mark_;
};

}  // namespace slicepack::solver
