#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "engine/schedule/turn.h"

namespace slicepack::engine {

// SplitMix64. Unlike sums of digests, sums of these for different sets are as good as never equal.
inline uint64_t scrambled(uint64_t number) {
  number += 0x9e3779b97f4a7c15U;
  number = (number ^ (number >> 30U)) * 0xbf58476d1ce4e5b9U;
  number = (number ^ (number >> 27U)) * 0x94d049bb133111ebU;
  return number ^ (number >> 31U);
}

// Remembers the turns that changed nothing, so that the pass can skip them. The memo is only a
// cache: with it off, the pass gives the same plan.
//
// An answer stands while the question is the same, and no host that the request could use has
// changed. The fleet itself says which hosts have changed, so no caller has to.
class Memo {
 public:
  // How much of the fleet an answer depends on.
  enum class Reach {
    kOpenSlices,  // The slices that no pod or reservation has a part of.
    kOwnHosts,    // Every load on a host that the request could use.
    kEverything,
  };
  struct Question {
    uint64_t digest = 0;  // Of the turn.
    RequestPtr request;
    Reach reach = Reach::kEverything;
    bool minds_every_pod = false;  // Any pod that a rule can see may spoil the group's room.
    bool minds_company = false;    // Members have affinity, spread or volume claims.
  };
  struct Answer {
    WaitReasonPtr reason;
  };

  explicit Memo(const Facts& facts) : facts_(facts) {}

  void on(const RoomFreed& event) { note(event.host); }
  void on(const Displaced& event) { note(event.host); }
  void on(const NeighbourChanged& event) {
    ++pod_changes_;
    if (!answers_.empty()) add({.pod = event.pod});
  }

  // The remembered answer, or null if there is none or it is out of date.
  const Answer* find(const Question& question);
  // An expensive answer is not worked out again just for the numbers in its reason.
  void remember(const Question& question, Answer answer, bool is_expensive);
  // While this stays the same, so does every answer whose reach is the open slices.
  [[nodiscard]] uint64_t digest_of_open_slices();
  // Takes in the fleet's changes.
  void catch_up();
  // After a whole pass: forgets the answers that it has not used.
  void sweep();
  // Forgets all but the expensive answers, which stand until their own hosts change.
  void expire();
  void clear() { answers_.clear(); }

 private:
  struct Change {
    HostId host = 0;
    FootprintPtr pod;  // If set, this pod has come or gone, and `host` means nothing.
  };
  struct Entry : Answer {
    RequestPtr request;  // Kept alive, as its address is in the digest and must not be reused.
    uint64_t seen = 0;   // change_count_ when last checked.
    uint64_t open_slices = 0;
    uint64_t fleet_edition = 0;
    Time stands_until;  // The answer stands until then, whatever changes.
    bool is_expensive = false;
    mutable bool is_used = true;
  };

  void note(HostId host) {
    if (!answers_.empty()) noted_.insert(host);
  }
  void add(Change change);
  uint64_t fresh_number();
  void look_at(const Slice& slice);
  void find_open_slices();
  [[nodiscard]] bool stands(const Question& question, const Entry& entry) const;

  const Facts& facts_;
  std::unordered_map<uint64_t, Entry> answers_;
  std::unordered_set<HostId> noted_;
  std::deque<Change> changes_;  // Only the most recent.
  uint64_t change_count_ = 0;
  uint64_t pod_changes_ = 0;
  uint64_t seen_by_any_ = 0;
  // Each open slice has a new number whenever it changes. A slice that comes free, and is taken in
  // the same pass, leaves the sum as it was.
  std::unordered_map<const Slice*, uint64_t> open_slices_;
  uint64_t open_sum_ = 0;
  uint64_t looks_ = 0;
  uint64_t fleet_edition_ = 0;  // The edition that open_slices_ is for; 0 if it is not known.
};

}  // namespace slicepack::engine
