#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "engine/cache/workload_objects.h"
#include "engine/core/context.h"
#include "engine/core/table.h"
#include "engine/gangs/gang.h"

namespace slicepack::engine {

// Keeps gangs and groups, and records their members. Dealer decides which gang a pod joins.
class Roster {
 public:
  // The gangs of one workload, by key.
  using GangsByKey = std::map<std::string, Gang>;

  Roster(Context& context, const WorkloadObjects& objects) : context_(context), objects_(objects) {}

  // The gang with this key in the pod's namespace, made if need be.
  const Gang& gang_named(const PodRecord& record, const std::string& key);
  void join(const PodRecord& record, const Gang& gang);
  // Returns the gang that the pod was in, or null.
  const Gang* leave(const PodRecord& record);

  // The gang's members, or their state, have changed.
  void touch(const Gang& gang);
  // A member that only calls had shown has been seen by the watch, or has left the gang.
  void note_seen(const PodRecord& record, const Gang& gang);
  void note_holdup(const Gang& gang, const std::string& holdup);
  // Brings the group's summaries up to date. Empty gangs are erased, and gangs that name another
  // set move to it.
  void recount(const GangGroup& group);
  // The group must have no gang.
  void erase(const GangGroup& group);

  [[nodiscard]] const Gang* gang_of(const PodRecord& record) const { return gangs_.get(record.id); }
  [[nodiscard]] const GangsByKey& gangs_of(const std::string& key) const;
  [[nodiscard]] const std::map<GroupId, GangGroup>& groups() const { return groups_; }

  void check_invariants() const;

 private:
  // An elastic set's gangs, sorted by name, with numbers in their natural order.
  struct Listed {
    int min = 0;
    int size = 0;
    std::vector<const Gang*> gangs;
  };

  // Keeps the gang's entry in `listed_` up to date. `membership` is null for a gang that is about
  // to be erased.
  void list(const Gang& gang, const Membership* membership);
  void touch_misplaced(const Listed& set);
  [[nodiscard]] bool is_extra(const Gang& gang, const Membership& membership) const;
  [[nodiscard]] std::string group_key(const Gang& gang, const Membership& membership) const;
  void attach(const Gang& gang, const Membership& membership);
  void detach(const Gang& gang, bool dissolved);
  void regroup(const Gang& gang);

  Context& context_;
  const WorkloadObjects& objects_;
  std::unordered_map<std::string, WorkloadGangs> by_workload_;
  std::map<GroupId, GangGroup> groups_;
  std::unordered_map<std::string, GangGroup*> groups_by_key_;
  Table<PodId, const Gang*> gangs_;
  std::map<std::string, Listed> listed_;  // Elastic sets whose gangs have no index, by key.
};

std::string qualified_id(const std::string& ns, const std::string& workload_id);
// A sort key that puts the oldest pod first.
inline std::pair<Time, PodId> age(const PodRecord* record) {
  return {record->pod.created, record->id};
}

}  // namespace slicepack::engine
