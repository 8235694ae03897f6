#pragma once

#include "engine/cache/cache.h"
#include "engine/gangs/dealer.h"
#include "engine/gangs/roster.h"

namespace slicepack::engine {

// Which pods are in which gang and gang set. A change only marks summaries as stale and asks for
// the group's review, which begins with recount().
class Gangs {
 public:
  Gangs(Context& context, const Fleet& fleet, const WorkloadObjects& objects)
      : objects_(objects), roster_(context, objects), dealer_(roster_, fleet) {}

  void put_pod(const PodUpdate& update) {
    const PodRecord& record = *update.record;
    if (const Gang* gang = update.ended_doubt ? gang_of(record) : nullptr)
      roster_.note_seen(record, *gang);
    dealer_.enrol(record, update.assigned_gang,
                  update.changed || (update.moved && gang_of(record) != nullptr));
    if (update.restated) touch(record);
  }
  void remove_pod(const PodRecord& record) { dealer_.withdraw(record); }
  // Something that the summary of the pod's gang rests on has changed.
  void touch(const PodRecord& record) {
    if (const Gang* gang = gang_of(record)) roster_.touch(*gang);
  }
  void touch(const Gang& gang) { roster_.touch(gang); }
  void on(const WorkloadChanged& event) {
    for (const PodRecord* record : objects_.pods_naming(event.name)) touch(*record);
  }
  void note_holdup(const PodRecord& record, const std::string& holdup) {
    if (const Gang* gang = gang_of(record)) roster_.note_holdup(*gang, holdup);
  }

  void deal_again(const Gang& gang) { dealer_.deal_again(gang); }
  [[nodiscard]] bool needs_deal() const { return dealer_.has_work(); }
  void deal(const GangTest& has_room) { dealer_.deal(has_room); }

  void recount(const GangGroup& group) {
    for (const Gang* gang : group.gangs) dealer_.reconsider(*gang);
    roster_.recount(group);
  }
  void erase(const GangGroup& group) { roster_.erase(group); }

  // Null for a pod that is in no gang, or has yet to be dealt.
  [[nodiscard]] const Gang* gang_of(const PodRecord& record) const {
    return roster_.gang_of(record);
  }
  [[nodiscard]] const GangGroup* find(GroupId id) const {
    const auto found = groups().find(id);
    return found == groups().end() ? nullptr : &found->second;
  }
  // Null unless the owner is a group.
  [[nodiscard]] const GangGroup* find(OwnerId owner) const {
    const auto id = owner.as<GroupId>();
    return id ? find(*id) : nullptr;
  }
  // Null if none of the workload's gangs has started.
  [[nodiscard]] const Gang* started_gang(const std::string& ns,
                                         const std::string& workload_id) const {
    for (const auto& [key, gang] : roster_.gangs_of(qualified_id(ns, workload_id))) {
      if (gang.started()) return &gang;
    }
    return nullptr;
  }
  [[nodiscard]] const std::map<GroupId, GangGroup>& groups() const { return roster_.groups(); }

  void check_invariants() const {
    roster_.check_invariants();
    dealer_.check_invariants();
  }

 private:
  const WorkloadObjects& objects_;
  Roster roster_;
  Dealer dealer_;
};

}  // namespace slicepack::engine
