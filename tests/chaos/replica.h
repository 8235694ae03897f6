#pragma once

#include <functional>
#include <memory>

#include "chaos/witness.h"
#include "chaos/world.h"
#include "engine/engine.h"

namespace slicepack::chaos {

// Stands between the engine and the models, so that a test can make the engine look faulty.
struct Tampering {
  std::function<void(const World&, std::vector<Effect>&)> effects;
  std::function<void(FilterResult&)> filter;
  std::function<bool(const Change&)> hides;
  std::function<void(state::State&)> state;  // On its way from the store.
  std::function<void(Pod&)> pod;             // On its way to the engine.
  std::function<void(const World&, std::vector<KeptRoom>&)> kept;
};

// One slicepack process: the real engine, with a model of the watch and the writer around it.
//
// A write lands before the next leader lists the cluster, or never. The Lease sees to that.
class Replica {
 public:
  Replica(World& world, const Tampering& tampering);

  [[nodiscard]] bool up() const { return engine_ != nullptr; }
  [[nodiscard]] const Engine& engine() const { return *engine_; }
  [[nodiscard]] const Witness& witness() const { return *witness_; }
  [[nodiscard]] std::vector<KeptRoom> kept_room() const;

  // Starts, if need be, and catches up with the cluster before it enters the mode.
  void resume(Mode mode);
  void set_mode(Mode mode);
  void relist();
  void stall_watch(Duration span) { watch_.stall_until(world_.time.now() + span); }
  void crash();
  // Kills the process. Its successor leads at once.
  void restart();
  void settle_if_up() {
    if (up()) settle();
  }
  void reload();
  // Throws Violation unless planning afresh changes nothing.
  void check_plan();
  // Called after a crash.
  std::function<void()> on_crash;

  // kube-scheduler's calls. The replica must be up.
  FilterResult filter(const PodPtr& pod, const std::vector<int>& sites);
  std::vector<int> prioritize(const PodPtr& pod, const std::vector<int>& sites);
  std::vector<size_t> preempt(const PodPtr& pod, const std::vector<PreemptCandidate>& candidates);
  CallId bind(const PodPtr& pod, int site, std::function<void(bool bound)> reply);
  void abandon(CallId call);

 private:
  using Done = std::function<void(WriteResult)>;

  [[nodiscard]] std::vector<std::string> names_of(const std::vector<int>& sites) const;
  [[nodiscard]] Pod as_read(const SimPod& pod) const;
  void show(const Change& change);
  void settle();
  void trace_kept(const std::vector<KeptRoom>& rooms);
  void settle_soon();
  void carry_out(const Effect& effect);
  void write(int pod, std::function<WriteResult()> apply, Done done);
  template <typename Kind>
  void write_other(const Kind& effect, Done done = [](WriteResult /*result*/) {});
  void nominate(const Nominate& nominate);
  void bind(const Bind& bind);
  void mark_scheduled(int id);
  void dry_run(const DryRun& run);
  void evict(const Evict& evict, int round);
  void ask_owners(const Evict& evict);
  void finish(const Evict& evict, bool failed);
  void save(const SaveState& save);

  World& world_;
  const Tampering& tampering_;
  Watch watch_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Witness> witness_;
  std::string traced_kept_;
  int life_ = 0;
  int term_ = 0;
  bool has_restored_ = false;  // In this term.
  int settles_ = 0;
  Time wakes_at_ = Time::max();
  CallId last_call_ = 0;
  std::map<CallId, std::function<void(bool)>> replies_;
  std::map<int, int> stragglers_;  // Writes that timed out and have yet to land, by pod.
};

}  // namespace slicepack::chaos
