#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>

#include "engine/policy/admission.h"
#include "engine/policy/gate.h"

namespace slicepack::engine {

// One walk down the queue. A waiter is planned only if room that it could use has changed, and
// waiters that are alike share one answer.
//
// A round ends early if it frees room, takes someone's reservation, or changes a team's count:
// those ahead must get the first chance at that room, and everyone must be back in their place.
class Round {
 public:
  // Groups that have room, but that the gate stops, are added to `gated`.
  Round(PolicyParts& parts, Admission& admission, const Gate& gate, std::set<GroupId>& gated);

  // Serves waiters until one causes events, which the next must see delivered. Returns whether the
  // round goes on.
  bool advance();
  void note_lost_reservation() { overtaken_ = true; }

 private:
  // What this round has found out about one request.
  struct Finding {
    std::optional<QueueKey> latest;  // Of the waiters that have used it.
    std::optional<bool> concerned;
    WaitReasonPtr reason;  // Set once it has failed.
    bool cannot_preempt = false;
    bool hold_considered = false;
    std::set<std::vector<HoldId>> too_little_lent;
    std::optional<why::PodInTheWay> blocker;
    std::optional<std::pair<int32_t, bool>> blocker_is_for;  // Priority, and may_preempt.
  };

  // Those behind see no more room than those ahead, and can evict no more, if all this is the same.
  using Likeness = std::tuple<std::shared_ptr<const Request>, const Team*, Share>;

  bool serve_in_order();
  bool serve_in_turn();
  [[nodiscard]] bool needs_plan(const Waiter& waiter);
  void serve(const Waiter& waiter);
  // Returns whether it has been given room.
  bool serve_unstarted(const Waiter& waiter);
  Finding& finding_for(const Waiter& waiter);
  [[nodiscard]] bool has_stake(const GangGroup& started) const;
  [[nodiscard]] bool has_new_neighbours(const Request& request) const;
  [[nodiscard]] bool may_gain(const Waiter& waiter);
  [[nodiscard]] std::expected<Placement, WaitReasonPtr> find_room(const GangGroup& group,
                                                                  const Request& request,
                                                                  const Owners& passed,
                                                                  Finding& finding) const;
  bool borrow_held_room(const GangGroup& group, const Request& request, Owners passed,
                        Finding& finding);
  void spare_holds(const Request& request, Placement& placement) const;
  bool admit(const GangGroup& group, size_t members, const Placement& placement,
             const std::string& lenders = "");
  void wait(const Shortfall& shortfall, WaitReasonPtr reason, Finding& finding);
  void wait_for_team(const GangGroup& group, Reason reason);
  WaitReasonPtr with_blocker(const Shortfall& shortfall, WaitReasonPtr reason,
                             Finding& finding) const;
  void refresh_reasons();

  PolicyParts& parts_;
  const Fleet& fleet_;
  Queue& queue_;
  Admission& admission_;
  const Gate& gate_;
  std::set<GroupId>& gated_;

  const QueueNews news_;
  const ChangedHosts unclaimed_;  // The freed hosts that no gang has claimed.
  ChangedHosts filled_;
  std::optional<QueueKey> last_served_;
  bool overtaken_ = false;
  std::map<Likeness, Finding> findings_;
};

}  // namespace slicepack::engine
