#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "engine/cache/cache.h"
#include "engine/core/table.h"

namespace slicepack::engine {

// Finds out whether pods can be evicted before any of them is. An admission policy that protects
// one member would otherwise leave its gang dead and its slice taken.
class DryRuns {
 public:
  DryRuns(Context& context, const Cache& cache) : context_(context), cache_(cache) {}

  // Whether all the pods have just passed a dry run. If not, and none is denied, one is begun or
  // under way, and DryRunEnded follows.
  bool vouch_for(const Pods& pods, GroupId asker);
  void done(DryRunId id, WriteResult result, std::span<const Denial> denials);

  // Ends a denial when its time comes, as the policy behind it may have gone.
  void review(const PodRecord& record);
  void forget(PodId pod);
  void forget(GroupId asker) { askers_.erase(asker); }

  // Whether the group has asked, and has no definite answer yet.
  [[nodiscard]] bool is_awaited_by(GroupId asker) const {
    return askers_.get(asker).waiting || askers_.get(asker).not_before > context_.now();
  }
  [[nodiscard]] bool is_denied(PodId pod) const { return denied_.contains(pod); }
  struct Denied {
    std::string error;
    Time until;
  };
  [[nodiscard]] const std::map<PodId, Denied>& denied() const { return denied_; }

  void check_invariants() const;

 private:
  struct Run {
    GroupId asker{};
    std::vector<PodId> pods;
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
  Table<PodId, Time> allowed_until_;
  std::map<PodId, Denied> denied_;
};

}  // namespace slicepack::engine
