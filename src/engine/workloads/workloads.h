#pragma once

#include <map>

#include "engine/accounts.h"
#include "engine/workloads/damage.h"
#include "engine/workloads/elastic_sets.h"
#include "engine/workloads/host_history.h"
#include "engine/workloads/incomplete.h"
#include "engine/workloads/restarts.h"
#include "engine/workloads/spare_workers.h"
#include "engine/workloads/stand_ins.h"

namespace slicepack::engine {

// What is known of each workload beyond its present pods: its age, its attempts and its failures.
// It decides nothing about room that is contested.
class Workloads {
  WorkloadTable table_;

 public:
  explicit Workloads(const Facts& modules) : facts(modules) {}
  Workloads(const Workloads&) = delete;
  Workloads& operator=(const Workloads&) = delete;

  const Facts facts;
  Restarts restarts{facts, table_};
  Incomplete incomplete{facts, table_};
  ElasticSets elastic_sets{facts, table_};
  SpareWorkers spare_workers{facts};
  HostHistory hosts{facts, table_};
  Damage damage{facts, hosts};
  StandIns stand_ins{facts};
  std::map<state::Key, Time> moved_at;  // By workload key.
  std::map<state::Key, state::Booking> bookings;
  Accounts accounts;

  // The group's summary must be up to date.
  void review(const GangGroup& group);
  void forget(GroupId group);
  // Takes the started group's present room as the one that it is entitled to.
  void note_room(Workload& workload) const;

  // A hold that replaces the group's reservations while no process can bind its members.
  [[nodiscard]] Hold hold_on_own_room(const Workload& workload) const;
  // Whether the workload runs, or has all its room reserved, cleared, or kept through a restart.
  [[nodiscard]] bool has_room(const Workload& workload) const;
  [[nodiscard]] Workload& of(const GangGroup& group);
  [[nodiscard]] const Workload& of(GroupId group) const { return table_.get(group); }

  void on(const MemberLeft& event) {
    hosts.on(event);
    restarts.on(event);
  }
  void note_confirmed(const PodRecord& record);
  void on(const WorkloadChanged& event) { restarts.on(event); }
  void on(const GroupRecounted& event);
  void on(const Reserved& event) { elastic_sets.note_room_of(event.group->id); }
  void on(const Released& event) { elastic_sets.note_room_of(event.group); }
  void on(const FleetChanged& /*event*/) { stand_ins.note_fleet_change(); }
  void on(const FormingFailed& event);
  void on(const BindingRefused& event);
  void on(const BindingEnded& event);

  // The state to store, without the evictions and saved_at.
  [[nodiscard]] state::State stored() const;
  void restore(const state::State& stored);

  void check_invariants() const;

 private:
  void review_place(Workload& workload) const;
  void review_loan(Workload& workload) const;
  void review_successor(Workload& workload) const;
  void restore(Workload& workload, const state::Group& stored);

  uint64_t first_arrival_ = 0;  // Keeps new arrival numbers above all the stored ones.
};

}  // namespace slicepack::engine
