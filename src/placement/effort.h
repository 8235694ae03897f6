#pragma once

#include <cstdint>
#include <deque>
#include <expected>
#include <optional>
#include <unordered_set>
#include <vector>

// How much planning may cost, in steps. A step is about one look at one node.
namespace slicepack {

enum class Miss {
  kNoFit,      // Proven.
  kUndecided,  // The search reached its step limit.
};

template <typename T>
using Found = std::expected<T, Miss>;

// Where one backtracking search has got to.
struct Bookmark {
  // A kind of member, and an index into the sites that it may use.
  struct Choice {
    int kind = 0;
    size_t index = 0;
  };

  uint64_t problem = 0;  // A digest of the problem, as the fleet can change between quanta.
  std::vector<Choice> path;
  Choice next;
  std::unordered_set<uint64_t> tried;
  int64_t steps = 0;
  bool has_gaps = false;  // The problem has changed, so what lies before the path is unexplored.
  std::optional<Miss> miss;
};

// One for each search in one attempt to plan a waiter, in the order in which the searches begin.
using Bookmarks = std::deque<Bookmark>;

// Thrown out of any planning when its quantum is spent. This is no answer, not even "undecided",
// and an exception is what keeps every caller on the way up from acting on it.
struct QuantumOver {
  // True if the next quantum can resume from a bookmark. Otherwise it needs more steps.
  bool has_bookmark = false;
};

// Counts the steps of all planning, and interrupts planning when a quantum is spent.
class Effort {
 public:
  // A share of steps, in force while this object lives. Outside a quantum, nothing is ever cut
  // short. Backtracking has an allowance of its own.
  class Quantum {
   public:
    Quantum(Effort& effort, int64_t steps, int64_t search_steps, Bookmarks& bookmarks)
        : effort_(effort), steps_(steps), search_steps_(search_steps), bookmarks_(bookmarks) {
      effort_.quantum_ = this;
    }
    Quantum(const Quantum&) = delete;
    Quantum& operator=(const Quantum&) = delete;
    ~Quantum() { effort_.quantum_ = nullptr; }

   private:
    friend class Effort;

    Effort& effort_;
    int64_t steps_;
    int64_t search_steps_;
    Bookmarks& bookmarks_;
    size_t searches_ = 0;
  };

  [[nodiscard]] int64_t steps() const { return steps_; }

  // For work that cannot be cut short.
  void note(int64_t steps) { steps_ += steps; }
  void spend(int64_t steps) {
    steps_ += steps;
    if (quantum_ == nullptr) return;
    quantum_->steps_ -= steps;
    if (quantum_->steps_ < 0) throw QuantumOver();
  }
  // Returns whether the search may go on. If not, the search must fill in its bookmark and throw
  // QuantumOver.
  bool spend_on_search(int64_t steps) {
    steps_ += steps;
    return quantum_ == nullptr || (quantum_->search_steps_ -= steps) >= 0;
  }
  // For a search that begins now. Null outside a quantum.
  Bookmark* next_bookmark() {
    if (quantum_ == nullptr) return nullptr;
    if (quantum_->searches_ == quantum_->bookmarks_.size()) quantum_->bookmarks_.emplace_back();
    return &quantum_->bookmarks_[quantum_->searches_++];
  }

 private:
  int64_t steps_ = 0;
  Quantum* quantum_ = nullptr;
};

// Work that one planning call may still do, over all its quanta.
struct Budget {
  static constexpr int64_t kSteps = 20'000'000;
  static constexpr int64_t kSearchSteps = 2'000'000;

  int64_t steps = kSteps;
  // Backtracking has smaller shares: one for finding any placement, one for finding a nicer one.
  int64_t search = kSearchSteps;
  int64_t polish = kSearchSteps / 10;
  Effort* effort = nullptr;

  bool spend(size_t count) {
    if (effort != nullptr) effort->spend(static_cast<int64_t>(count));
    return (steps -= static_cast<int64_t>(count)) > 0;
  }
};

}  // namespace slicepack
