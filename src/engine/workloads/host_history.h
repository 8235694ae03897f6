#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/events.h"
#include "engine/state.h"
#include "engine/workloads/facts.h"
#include "engine/workloads/workload.h"

namespace slicepack::engine {

enum class Suspicion {
  kNone,
  kSlight,  // Enough to prefer another host, but not to report this host.
  kStrong,
};

// Remembers the machines that have lately failed pods, or have gone and returned.
//
// A job that crashes by itself looks like a bad host until it has been somewhere else. So early
// failures count against a machine only once their workload has run elsewhere, or once several
// namespaces have had them there. They count for nothing if the workload fails elsewhere too.
class HostHistory {
 public:
  HostHistory(const Facts& facts, const WorkloadTable& workloads)
      : facts_(facts), workloads_(workloads) {}

  // Call before the change is applied to the fleet. Either argument may be null.
  void note_node(const Host* before, const Node* after);
  // Call before Restarts gets the event.
  void on(const MemberLeft& event);
  // Once a group has run for long enough, decides whether machines were to blame for early
  // failures.
  void review(const Workload& workload);
  // Takes in the nodes' changes, and forgets what is old.
  void catch_up();

  [[nodiscard]] Suspicion suspicion_of(const Host& host) const;
  // For a workload, a host on which it has failed again and again is suspect whoever is to blame.
  [[nodiscard]] Suspicion suspicion_of(const Host& host, state::Key workload) const;
  // Whether the workload has failed again and again there, and nowhere else.
  [[nodiscard]] bool is_failing_on(const Host& host, state::Key workload) const;
  // Text for users. Empty unless the suspicion is strong.
  [[nodiscard]] std::string grounds_against(const Host& host) const;
  [[nodiscard]] bool has_record(const Host& host) const { return record_of(host) != nullptr; }
  [[nodiscard]] bool empty() const { return machines_.empty(); }
  // Changes whenever an answer above may.
  [[nodiscard]] uint64_t edition() const { return edition_; }

  [[nodiscard]] const std::map<state::Key, state::Machine>& stored() const { return machines_; }
  void restore(const std::map<state::Key, state::Machine>& stored);

 private:
  [[nodiscard]] const state::Machine* record_of(const Host& host) const;
  void note_early_failure(state::Key machine, const GangGroup& group, Duration lasted);
  void note_down(state::Key machine);
  void note_up(state::Key machine);
  void forget_old();
  void note_change();

  const Facts& facts_;
  const WorkloadTable& workloads_;
  std::map<state::Key, state::Machine> machines_;
  std::map<state::Key, std::set<state::Key>> failed_on_;  // Machines, by workload.
  std::vector<std::pair<state::Key, bool>> changes_;      // Whether each machine is up now.
  Time shared_outage_at_;
  Time next_expiry_ = Time::max();
  uint64_t edition_ = 0;
};

}  // namespace slicepack::engine
