#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/capacity/capacity.h"
#include "engine/gangs/departures.h"
#include "engine/handoff/handoff.h"
#include "engine/state/saver.h"
#include "engine/status/status.h"

namespace slicepack::engine {

// Owns the engine's modules, in dependency order, and is the only code that knows them all. It
// passes inputs and events to the modules that they concern, and works through the agenda.
class Router {
 public:
  Router(Config config, std::shared_ptr<Classifier> classifier);

  Context context;
  Fleet fleet{context.config.scoring, context.config.form_slices ? context.config.signature() : ""};
  Cache cache;
  Gangs gangs{context, fleet, cache.workloads};
  Ledger ledger{context, fleet, gangs};
  Commit commit{context, cache, gangs, ledger};
  Workloads workloads{{context, cache, gangs, ledger, commit}};
  Saver saver{workloads};
  Schedule schedule{workloads};
  Meter meter{workloads, schedule.quota()};
  Capacity capacity{{context, cache, gangs, ledger, schedule}};
  Direct direct{{context, cache, gangs, ledger, commit, schedule}};
  Status status{{context, cache, gangs, ledger, schedule, meter}};
  Handoff handoff{{context, cache, gangs, ledger, commit, schedule, direct, status.reasons}};

  // An input only records a fact, and puts what it affects on the agenda.
  void set_mode(Mode mode);
  void configure(const Config& config);
  void restore(const state::State& stored);
  void put_node(Node node);
  void remove_node(const std::string& name);
  // These two take the pod watch's events. They may hold a change back; see Departures.
  void see_pod(Pod pod);
  void see_deletion(const std::string& uid);
  // Applies the watch events that Departures has held back.
  void take_departures();
  void remove_pod(const PodRecord& record, bool tombstone);
  void binding_done(const std::string& uid, WriteResult result, const std::string& error);
  // For a filter or preempt call: brings the pod's plan up to date. Null if the pod was deleted.
  const PodRecord* receive(const Pod& pod, std::span<const std::string> offered);

  // Delivers the events that have been published, and those that they lead to.
  void deliver();
  // Returns once nothing on the agenda is due.
  void catch_up();
  std::vector<Effect> settle();

  void check_invariants() const;

 private:
  void put_pod(Pod pod, Source source);
  // Puts again the nodes and pods whose devices or claims have changed.
  void translate_again();
  void end_pending(const PodRecord& record);
  void ring(const Alarm& alarm);
  void review(const GangGroup& group);
  void review(const PodRecord& record);
  void review_everything();
  void make_gang_of_one(const PodRecord& record);
  [[nodiscard]] bool is_single_with_chips(const PodRecord& record) const;
  void queue_single(const PodRecord& record);
  void queue_if_it_could_fit(const PodRecord& record);
  void queue_pending_singles();
  void queue_singles_that_now_fit();

  Departures departures_{context, gangs};
  std::set<PodId> unfit_singles_;  // Single pods that would queue if any node could ever fit them.
  uint64_t unfit_at_edition_ = 0;  // The fleet's edition when those pods were last checked.
  bool cut_short_ = false;
};

}  // namespace slicepack::engine
