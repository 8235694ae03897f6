#pragma once

#include <map>
#include <ranges>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/schedule/gate.h"
#include "engine/schedule/turn.h"

namespace slicepack::engine {

// What a waiter asks for. It is worked out again whenever anything that it rests on has changed.
struct Ask {
  uint64_t basis = 0;  // A digest of what the ask rests on.
  RequestPtr request;  // Shared with waiters that are alike.
  bool has_rules = false;
  bool has_unknown_rule = false;
  bool minds_company = false;
  bool wants_only_slices = false;
  bool is_backed = false;
  bool is_vetted = false;
  int demand = 0;  // See Gate::demand_of.

  uint64_t bids_basis = 0;
  ChipCounts wish;
  std::vector<Bid> bids;  // One for each tier in which it has a turn, highest first.
};

// A group that lacks room, or that is not allowed any.
struct Waiter {
  Workload* workload = nullptr;
  bool is_queued = false;
  bool is_quiet = false;
  uint64_t reviews = 0;
  WaitReasonPtr reason;  // Null while all is well.
  Ask ask;
  std::optional<Rank> sorted_as;  // When the whole line was last put in order.

  [[nodiscard]] const GangGroup& group() const { return *workload->group; }
};

// The groups that get a turn in the pass.
class Queue {
 public:
  Queue(const Facts& facts, const Quota& quota) : facts_(&facts), quota_(&quota) {}

  // Call one of these at each review of a group.
  void enqueue(Workload& workload);
  void dequeue(Workload& workload, WaitReasonPtr reason);
  void forget(GroupId group);
  // Sets the waiter's reason during a pass. Publishes ReasonChanged if the text is new.
  void report(Waiter& waiter, WaitReasonPtr reason);

  // Brings the waiter's ask up to date.
  void update(Waiter& waiter, const Gate& gate);
  // Every ask is worked out again.
  void expire_asks() { ++expiries_; }

  [[nodiscard]] const Waiter& of(GroupId group) const { return waiters_.get(group); }
  // The waiters in the order of the last pass, and then the new ones.
  [[nodiscard]] std::vector<Waiter*> line();
  [[nodiscard]] std::vector<const Waiter*> line() const;
  // A waiter is quiet if only a change that concerns all waiters could help it. A review ends that.
  void set_quiet(Waiter& waiter, bool is_quiet);
  [[nodiscard]] std::vector<Waiter*> all_but_quiet();
  void set_order(std::vector<GroupId> order) { order_ = std::move(order); }
  [[nodiscard]] bool empty() const { return namespaces_.empty(); }
  // The namespaces that have a waiter.
  [[nodiscard]] auto namespaces() const { return namespaces_ | std::views::keys; }
  // How many waiters have come so far.
  [[nodiscard]] uint64_t arrivals() const { return arrivals_; }

 private:
  void update_bids(Waiter& waiter);
  RequestPtr intern(const RequestPtr& request);

  const Facts* facts_;
  const Quota* quota_;
  Table<GroupId, Waiter> waiters_;
  std::vector<GroupId> order_;  // May name groups that have left.
  std::set<GroupId> ordered_;
  std::set<GroupId> not_quiet_;
  std::map<std::string, int> namespaces_;
  uint64_t arrivals_ = 0;
  uint64_t expiries_ = 0;
  std::unordered_multimap<uint64_t, std::weak_ptr<const Request>> requests_;
  size_t sweep_at_ = 64;
};

}  // namespace slicepack::engine
