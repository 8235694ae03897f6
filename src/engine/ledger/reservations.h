#pragma once

#include <list>
#include <set>
#include <string>

#include "engine/gangs/requests.h"
#include "engine/ledger/loads.h"
#include "engine/ledger/reservation.h"
#include "engine/ledger/slot_rules.h"

namespace slicepack::engine {

// The room that gangs have been promised, kept in step with their members and their hosts. A pod
// whose slot changes is reviewed.
class Reservations {
 public:
  Reservations(Context& context, Loads& loads) : context_(context), loads_(loads) {}

  // Records a plan. Whoever else had that room is displaced. A partial request makes a provisional
  // reservation.
  void reserve(GroupId group, const Draft& draft, const GangPlacement& placement, size_t option,
               const std::string& lenders);

  // Call once an unstarted group has all its room. None of its slots opens until all its
  // reservations are ready.
  void keep_together(GroupId group);
  void release(const Gang& gang);
  void release_all(GroupId group);
  void release_provisional(GroupId group);
  // While this is set, the group gets no room for gangs that have no pod.
  void give_up_vacancies(GroupId group, bool gives_up);
  // Opens the slots whose terminating pods have gone. Returns whether there were any.
  bool open_drained_slots(GroupId group);
  // Gives new members slots, and releases what no longer fits: all of it, unless the group has
  // started.
  void refit(const GangGroup& group);

  // The last check before these members are bound. If one would break a rule, its room is lost.
  bool confirm(const GangGroup& group, const Pods& members);

  // The member is being bound: its own load takes the slot's place.
  void use_slot(const PodRecord& record);
  // The slot stays reserved, for a replacement.
  void vacate_slot(const PodRecord& record);

  // These record changes for the next refit.
  void note_recount(GangId gang) { gangs_[gang].recounted = true; }
  void note_stray_member(GangId gang) { gangs_[gang].strayed = true; }
  void note_lost_room(GroupId group, HostId host);
  void on(const GangLeft& event);
  void forget(GroupId group) { groups_.erase(group); }

  [[nodiscard]] const std::list<Reservation>& of(GroupId group) const {
    return groups_.get(group).reservations;
  }
  [[nodiscard]] const Reservation* of(GangId gang) const { return gangs_.get(gang).reservation; }
  [[nodiscard]] const Slot* slot_of(const PodRecord& record) const { return slots_.get(record.id); }
  // The slice that a member with a slot would be in; empty if none.
  [[nodiscard]] std::string planned_slice(const PodRecord& record) const;
  // Whether a host of the group's reservations has changed since the last refit.
  [[nodiscard]] bool has_changed_host(GroupId group) const {
    return !groups_.get(group).lost.empty();
  }
  // The names of the slices that must be formed for the group.
  [[nodiscard]] std::vector<std::string> forming(GroupId group) const;
  [[nodiscard]] bool has_given_up_vacancies(GroupId group) const {
    return groups_.get(group).has_given_up_vacancies;
  }
  // How many reservations are kept for gangs of the set that do not exist yet.
  [[nodiscard]] int spare(GroupId group) const;

  [[nodiscard]] size_t load_count() const;
  void check_invariants(const GangGroup& group) const;

 private:
  struct GroupRoom {
    std::list<Reservation> reservations;
    std::set<HostId> lost;   // Hosts on which a reservation may be invalid now.
    bool unchecked = false;  // Members with rules have taken stand-ins' slots since the plan.
    bool has_given_up_vacancies = false;
  };
  struct GangRoom {
    Reservation* reservation = nullptr;
    bool recounted = false;
    bool strayed = false;  // A member was bound or unbound other than in its slot.
  };

  void drop(GroupId group, Reservation& reservation);
  void occupy(Slot& slot, const PodRecord& record);
  void adopt_spare(const Gang& gang);
  bool fill_slots(const Gang& gang);
  bool refill(const Gang& gang, Slot& slot, const PodRecord& record);
  [[nodiscard]] std::vector<const Slot*> open_slots(GroupId group) const;

  Context& context_;
  Loads& loads_;
  Table<GroupId, GroupRoom> groups_;
  Table<GangId, GangRoom> gangs_;
  Table<PodId, Slot*> slots_;
};

}  // namespace slicepack::engine
