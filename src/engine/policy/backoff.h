#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_set>

#include "engine/core/context.h"
#include "engine/core/table.h"

namespace slicepack::engine {

// A group's failures to start since its members last changed.
struct Backoff {
  int count = 0;
  Time until;       // The end of the back-off.
  Time trusted_at;  // Before this it may not hold room.
  std::optional<Reason> cause;
  int refused_plans = 0;  // Since the last back-off.
  std::set<std::string> avoided_slices;
  bool evicted_in_vain = false;
};

// Keeps a group that fails to start from taking room again and again.
class Backoffs {
 public:
  explicit Backoffs(const Context& context) : context_(context) {}

  [[nodiscard]] const Backoff& of(GroupId group) const { return groups_.get(group); }

  void set_cause(GroupId group, Reason cause) { groups_[group].cause = std::move(cause); }
  // Returns whether the group may try another place before it backs off.
  bool count_refused_plan(GroupId group);
  void begin(GroupId group, bool evicted_in_vain);
  // A short one, which only bites if no other member gets bound.
  void begin_after_refused_binding(GroupId group, why::BindingRefused cause, bool evicted_in_vain);
  // It may still take free room.
  void note_eviction_in_vain(GroupId group);
  // The cause seems to be over.
  void cut_short(GroupId group);
  void avoid(GroupId group, const std::string& slice_key);
  void stop_avoiding(GroupId group);
  void reset(GroupId group) { groups_.erase(group); }

  // A group that has once outstayed assembleTimeout gets no room again until it is complete. That
  // outlasts changes to its members.
  void note_timeout(GroupId group) { timed_out_.insert(group); }
  void forget_timeout(GroupId group) { timed_out_.erase(group); }
  [[nodiscard]] bool has_timed_out(GroupId group) const { return timed_out_.contains(group); }

 private:
  const Context& context_;
  Table<GroupId, Backoff> groups_;
  std::unordered_set<GroupId> timed_out_;
};

}  // namespace slicepack::engine
