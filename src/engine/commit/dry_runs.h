#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "engine/cache/cache.h"
#include "engine/core/table.h"
#include "engine/state.h"

namespace slicepack::engine {

// Finds out whether pods can be evicted, and the preemptor bound, before any pod is evicted. An
// admission policy that refuses one of those writes would otherwise end a job in vain.
class DryRuns {
 public:
  DryRuns(Context& context, const Cache& cache) : context_(context), cache_(cache) {}

  // Whether the victims and the bindings have all just passed a dry run. If not, and no victim is
  // denied, a dry run is begun or under way, and DryRunEnded follows.
  bool vouch_for(const Pods& victims, std::vector<Bind> bindings, GroupId asker);
  // Like vouch_for, but never begins a dry run.
  [[nodiscard]] bool have_passed(const Pods& victims, std::span<const Bind> bindings) const;
  void done(DryRunId id, WriteResult result, std::span<const Denial> denials);

  // Ends a denial when it expires, as the admission policy behind it may have been removed.
  void review(const PodRecord& record);
  void forget(PodId pod);
  void forget(GroupId asker) { askers_.erase(asker); }

  // Whether the group has asked, and has no definite answer yet.
  [[nodiscard]] bool is_awaited_by(GroupId asker) const {
    return askers_.get(asker).waiting || askers_.get(asker).not_before > context_.now();
  }
  [[nodiscard]] bool is_denied(PodId pod) const { return denied_.contains(pod); }
  // Whether the pod is a suspect: its eviction is denied, or was and has passed no dry run since.
  [[nodiscard]] bool was_denied(PodId pod) const { return suspects_.contains(pod); }
  [[nodiscard]] const std::map<PodId, Time>& suspects() const { return suspects_; }
  // The suspects, in the form of state::State::denied_at.
  [[nodiscard]] std::map<state::Key, Time> stored() const;
  void restore(const std::map<state::Key, Time>& stored);
  struct Denied {
    std::string error;
    Time at;
  };
  // The last denial of each suspect, for ten minutes. A waiter may be unable to ask again at once,
  // and its reason should not change meanwhile.
  [[nodiscard]] const std::map<PodId, Denied>& last_denials() const { return last_denials_; }

  void check_invariants() const;

 private:
  struct Run {
    GroupId asker{};
    std::vector<PodId> victims;
    std::vector<PodId> members;
  };
  struct Asker {
    bool waiting = false;
    int failures = 0;
    Time not_before;
  };

  Context& context_;
  const Cache& cache_;
  std::map<DryRunId, Run> runs_;
  Table<GroupId, Asker> askers_;
  Table<PodId, Time> evictable_until_;
  Table<PodId, Time> bindable_until_;
  std::set<PodId> denied_;
  std::map<PodId, Denied> last_denials_;
  std::map<PodId, Time> suspects_;  // With the time of the first denial.
};

}  // namespace slicepack::engine
