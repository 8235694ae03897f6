#include "bench/replay.h"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <set>
#include <stdexcept>

#include <span>
#include "bench/entitlement.h"
#include "bench/hardware.h"
#include "bench/stage.h"
#include "model/keys.h"
#include "workload/supply.h"

namespace slicepack::bench {
namespace {

using namespace std::chrono_literals;

constexpr Duration kRestoreTime = 2min;
// No multiple of any period in the trace or the engine.
constexpr Duration kCensusInterval = 421s;

// A job, as its controller sees it.
struct Run {
  std::vector<std::string> uids;  // Empty while it has no pods.
  int bound = 0;
  int attempt = 0;
  int failed_pods = 0;
  Duration last_failure{};
  bool working = false;
  bool ending = false;      // Its pods are terminating.
  Use setback = kEviction;  // What last interrupted it.
  Duration queued_at{};
  Duration accounted{};  // Its bound pods' time is booked up to here.
  Duration work_from{};
  std::optional<Duration> failed_at;  // Until it works again.
  int width = 0;                      // How many gangs work.
  std::set<size_t> ending_gangs;      // Of an elastic job.
  int stint = 0;  // Tells a finish that still stands from one that was interrupted.
};

class Replay {
 public:
  Replay(const Trace& trace, Policy policy, Config config)
      : trace_(trace), policy_(policy), stage_(std::move(config)), runs_(trace.jobs.size()) {
    outcome_.jobs.resize(trace.jobs.size());
  }

  Outcome run() {
    for (const WorkloadKind kind : {WorkloadKind::kJob, WorkloadKind::kJobSet})
      stage_.engine().set_watched(kind, true, start_);
    stage_.engine().set_mode(Mode::kActive, start_);
    for (size_t j = 0; j < runs_.size(); ++j) at(trace_.jobs[j].arrival, [this, j] { arrive(j); });
    hardware_.play([this](Duration time, auto event) { at(time, std::move(event)); },
                   [this](const std::string& node) { lose_pod_on(node); });
    for (Duration t = trace_.warm_up; t < trace_.end; t += kCensusInterval) {
      at(t, [this] { take_census(); });
    }
    while (now() < trace_.end) step();
    return close_books();
  }

 private:
  using Turn = std::tuple<int32_t, Duration, size_t>;  // Minus the priority, then age.
  struct Line {
    std::set<Turn> waiting;
    std::optional<size_t> shown;  // Strict FIFO's one waiter that has pods.
  };

  [[nodiscard]] Duration now() const { return stage_.now() - start_; }
  void at(Duration time, std::function<void()> event) { events_.emplace(time, std::move(event)); }
  Line& line_of(size_t j) { return lines_[trace_.jobs[j].workload.pool_topology]; }
  [[nodiscard]] Turn turn_of(size_t j) const {
    return {-trace_.jobs[j].workload.priority, runs_[j].queued_at, j};
  }

  void step() {
    Duration next = events_.empty() ? trace_.end : std::min(trace_.end, events_.begin()->first);
    if (const auto due = stage_.engine().next_deadline()) next = std::min(next, *due - start_);
    outcome_.occupied += share(std::ssize(tenants_), now(), next);
    stage_.advance_to(start_ + next);
    if (!events_.empty() && events_.begin()->first <= now()) {
      events_.extract(events_.begin()).mapped()();
    }
    do {
      absorb(stage_.settle());
    } while (policy_ == Policy::kStrictFifo && show_heads());
  }

  void arrive(size_t j) {
    if (!trace_.teams.empty()) {
      std::map<size_t, Tenure> tenures;
      for (const size_t other : entitled_) tenures[other] = {&trace_.jobs[other], now()};
      for (const auto& [node, uid] : tenants_) {
        const size_t other = owners_.at(uid);
        if (runs_[other].ending) continue;
        tenures.try_emplace(other, &trace_.jobs[other], runs_[other].work_from)
            .first->second.nodes.push_back(node);
      }
      outcome_.jobs[j].entitled =
          is_entitled(trace_, trace_.jobs[j], {std::from_range, tenures | std::views::values},
                      hardware_.down());
      if (outcome_.jobs[j].entitled) entitled_.insert(j);
    }
    runs_[j].queued_at = now();
    show_object(j);
    submit(j);
  }

  void show_object(size_t j) {
    WorkloadObject object = object_of(trace_.jobs[j].workload);
    if (object.job) object.job->failed = runs_[j].failed_pods;
    stage_.engine().put_workload(std::move(object), stage_.now());
  }

  void submit(size_t j) {
    line_of(j).waiting.insert(turn_of(j));
    if (policy_ != Policy::kStrictFifo) create_pods(j);
  }

  bool show_heads() {
    bool changed = false;
    for (auto& [topology, line] : lines_) {
      if (line.waiting.empty()) continue;
      const size_t head = std::get<size_t>(*line.waiting.begin());
      if (line.shown == head) continue;
      if (line.shown) remove_pods(*line.shown);
      create_pods(*(line.shown = head));
      changed = true;
    }
    return changed;
  }

  void create_pods(size_t j) {
    Workload workload = trace_.jobs[j].workload;
    workload.attempt = runs_[j].attempt++;
    for (Pod& pod : pods_of(workload)) runs_[j].uids.push_back(create_pod(j, std::move(pod)));
  }

  std::string create_pod(size_t j, Pod pod) {
    pod.grace_period = trace_.jobs[j].grace_period;
    return owners_.emplace(stage_.create(std::move(pod)), j).first->first;
  }

  void remove_pod(size_t j, const std::string& uid) {
    runs_[j].bound -= static_cast<int>(tenants_.erase(stage_.pod(uid).node));
    owners_.erase(uid);
    stage_.remove(uid);
  }

  void remove_pods(size_t j) {
    for (const std::string& uid : std::exchange(runs_[j].uids, {})) remove_pod(j, uid);
  }

  void absorb(const Stage::Changes& changes) {
    std::set<size_t> touched;
    for (const std::string& uid : changes.bound) {
      const size_t j = owners_.at(uid);
      if (touched.insert(j).second) stop_work(j, 1ms);
      if (!tenants_.emplace(stage_.pod(uid).node, uid).second) {
        throw std::runtime_error("two pods on " + stage_.pod(uid).node);
      }
      ++runs_[j].bound;
      if (const auto delay = hardware_.time_to_failure(stage_.pod(uid).node))
        at(now() + *delay, [this, uid] { fail_early(uid); });
    }
    for (const size_t j : touched) start(j);
    for (const std::string& uid : changes.evicted) {
      const size_t j = owners_.at(uid);
      if (is_ending(j, uid)) continue;
      // One that is evicted as it has stopped loses nothing more by that.
      const bool has_stopped = runs_[j].failed_at && !runs_[j].working;
      outcome_.evictions += now() >= trace_.warm_up && !has_stopped ? 1 : 0;
      interrupt(j, has_stopped ? kFailure : kEviction);
      is_elastic(j) ? restart_gang(j, uid) : restart(j);
    }
  }

  [[nodiscard]] bool is_elastic(size_t j) const { return trace_.jobs[j].workload.min_gangs > 0; }
  [[nodiscard]] size_t gang_size(size_t j) const {
    return hosts_in(trace_.jobs[j].workload.topology);
  }
  // For an elastic job, whose pods stay in order.
  [[nodiscard]] size_t gang_of(size_t j, const std::string& uid) const {
    return (std::ranges::find(runs_[j].uids, uid) - runs_[j].uids.begin()) / gang_size(j);
  }
  [[nodiscard]] bool is_ending(size_t j, const std::string& uid) const {
    return runs_[j].ending || runs_[j].ending_gangs.contains(gang_of(j, uid));
  }

  // The slices in which it has a whole gang.
  [[nodiscard]] int whole_gangs(size_t j, bool counts_terminating) const {
    std::map<std::string_view, size_t> members;
    for (const std::string& uid : runs_[j].uids) {
      const Pod& pod = stage_.pod(uid);
      if (!pod.node.empty() && (counts_terminating || !pod.terminating))
        ++members[pod.annotations.get(keys::kAssignedSlice)];
    }
    return static_cast<int>(std::ranges::count(members | std::views::values, gang_size(j)));
  }

  void note_recovery(Run& run) {
    if (const auto failed_at = std::exchange(run.failed_at, std::nullopt);
        failed_at >= trace_.warm_up)
      outcome_.recoveries.push_back(now() - *failed_at);
  }

  void start(size_t j) {
    const Job& job = trace_.jobs[j];
    Run& run = runs_[j];
    Outcome::Fate& fate = outcome_.jobs[j];
    Line& line = line_of(j);
    // One that waits for two repairs gets its hosts back one at a time.
    const bool is_new = line.waiting.erase(turn_of(j)) > 0;
    const int least = is_elastic(j) ? job.workload.min_gangs : job.workload.gangs;
    if (is_new && whole_gangs(j, /*counts_terminating=*/true) < least)
      throw std::runtime_error(job.workload.name + " is not whole");
    run.width = whole_gangs(j, /*counts_terminating=*/false);
    if (run.width < least) return;
    if (line.shown == j) line.shown.reset();
    entitled_.erase(j);
    run.working = true;
    run.work_from = now() + (fate.started ? kRestoreTime : 0s);
    if (!std::exchange(fate.started, true)) fate.wait = now() - job.arrival;
    note_recovery(run);
    const Duration left =
        (((job.length - fate.progress) * job.workload.gangs) + Duration(run.width - 1)) / run.width;
    at(run.work_from + left, [this, j, stint = ++run.stint] {
      if (runs_[j].stint != stint) return;
      stop_work(j, 1ms);
      outcome_.jobs[j].finished = true;
      stage_.engine().remove_workload(object_of(trace_.jobs[j].workload).ref, stage_.now());
      remove_pods(j);
    });
  }

  // Keeps the work up to the last whole interval.
  void stop_work(size_t j, Duration interval) {
    Run& run = runs_[j];
    if (!std::exchange(run.working, false)) {
      book(j, run.setback, now());
      return;
    }
    ++run.stint;
    book(j, run.setback, std::min(now(), run.work_from));
    const Duration kept = (now() - run.accounted) / interval * interval;
    book(j, kUseful, run.accounted + kept);
    outcome_.jobs[j].progress += kept * run.width / trace_.jobs[j].workload.gangs;
  }

  void interrupt(size_t j, Use cause) {
    stop_work(j, trace_.jobs[j].checkpoint_interval);
    book(j, runs_[j].setback = cause, now());
  }

  // A suspension or a JobSet's restart brings new pods once the old ones have used their grace
  // period, with no back-off.
  void restart(size_t j) {
    runs_[j].ending = true;
    at(now() + trace_.jobs[j].grace_period, [this, j] {
      book(j, runs_[j].setback, now());
      remove_pods(j);
      runs_[j].ending = false;
      submit(j);
    });
  }

  // The others work on, once they have loaded the checkpoint.
  void restart_gang(size_t j, const std::string& member) {
    const size_t gang = gang_of(j, member);
    const auto uids = std::span(runs_[j].uids).subspan(gang * gang_size(j), gang_size(j));
    runs_[j].ending_gangs.insert(gang);
    for (const std::string& uid : uids) stage_.terminate(uid);
    at(now() + trace_.jobs[j].grace_period, [this, j, gang, uids] {
      stop_work(j, 1ms);
      runs_[j].ending_gangs.erase(gang);
      for (const std::string& uid : uids) remove_pod(j, uid);
      std::vector<Pod> pods = pods_of(trace_.jobs[j].workload);
      for (size_t rank = 0; rank < uids.size(); ++rank)
        uids[rank] = create_pod(j, std::move(pods[(gang * uids.size()) + rank]));
      start(j);
    });
  }

  void fail_early(const std::string& uid) {
    if (!owners_.contains(uid) || is_ending(owners_.at(uid), uid)) return;
    outcome_.failed_attempts += now() >= trace_.warm_up ? 1 : 0;
    if (!trace_.hides_history) stage_.fail(uid);
    lose_pod_on(std::string(stage_.pod(uid).node));
  }

  // A JobSet restarts whole, unless it is elastic. A Job replaces the one pod after its back-off,
  // and the rest wait for it.
  void lose_pod_on(const std::string& node) {
    const auto tenant = tenants_.find(node);
    if (tenant == tenants_.end()) return;
    const size_t j = owners_.at(tenant->second);
    Run& run = runs_[j];
    if (is_ending(j, tenant->second)) return;
    if (!run.failed_at) {
      run.failed_at = now();
      if (now() >= trace_.warm_up && hardware_.is_in_maintenance(node))
        ++outcome_.stopped_by_maintenance;
    }
    interrupt(j, kFailure);
    if (is_elastic(j)) return restart_gang(j, tenant->second);
    if (trace_.jobs[j].workload.job_set) {
      for (const std::string& uid : run.uids) stage_.terminate(uid);
      restart(j);
      return;
    }
    const std::string uid = tenant->second;
    Pod replacement = stage_.pod(uid);
    replacement.node = replacement.nominated_node = "";
    replacement.started.reset();
    replacement.phase = PodPhase::kActive;
    for (const auto key :
         {keys::kAssignedGang, keys::kAssignedSlice, keys::kWake, keys::kLenders}) {
      replacement.annotations.erase(key);
    }
    remove_pod(j, uid);
    std::erase(run.uids, uid);
    // Pods that fail together count once.
    run.failed_pods += std::exchange(run.last_failure, now()) != now() ? 1 : 0;
    const Duration back_off = workload::back_off_of({.failed = run.failed_pods});
    show_object(j);
    at(now() + back_off, [this, j, attempt = run.attempt, pod = std::move(replacement)] {
      if (runs_[j].attempt == attempt && !runs_[j].ending)
        runs_[j].uids.push_back(create_pod(j, pod));
    });
  }

  [[nodiscard]] double share(int64_t hosts, Duration from, Duration to) const {
    const Duration measured = std::max(to, trace_.warm_up) - std::max(from, trace_.warm_up);
    return static_cast<double>(hosts * measured.count()) /
           static_cast<double>(std::ssize(trace_.nodes) * (trace_.end - trace_.warm_up).count());
  }

  void book(size_t j, Use use, Duration until) {
    outcome_.shares[use] += share(runs_[j].bound, std::exchange(runs_[j].accounted, until), until);
  }

  void take_census() {
    const double one = share(1, now(), std::min(now() + kCensusInterval, trace_.end));
    for (const SliceStatus& slice : stage_.engine().slices()) {
      const auto line = lines_.find(slice.topology);
      const bool wanted = line != lines_.end() && !line->second.waiting.empty();
      for (const HostStatus& host : slice.hosts) {
        if (host.state == ChipState::kUsed) continue;
        Use use = wanted ? kNoneFits : kNoneWaits;
        if (host.state == ChipState::kStranded) use = kStranded;
        if (host.state == ChipState::kReserved) use = kHeld;
        outcome_.shares[host.fault.empty() ? use : kHostDown] += one;
      }
    }
  }

  Outcome close_books() {
    for (size_t j = 0; j < runs_.size(); ++j) {
      stop_work(j, 1ms);
      note_recovery(runs_[j]);
      if (!outcome_.jobs[j].started) outcome_.jobs[j].wait = now() - trace_.jobs[j].arrival;
    }
    return std::move(outcome_);
  }

  const Trace& trace_;
  Policy policy_;
  Stage stage_;
  Time start_ = stage_.now();
  Hardware hardware_{trace_, stage_};
  std::multimap<Duration, std::function<void()>> events_;
  std::vector<Run> runs_;
  std::map<std::string_view, Line> lines_;                // By the pools' topology.
  std::unordered_map<std::string, size_t> owners_;        // Jobs, by pod UID.
  std::unordered_map<std::string, std::string> tenants_;  // Pod UIDs, by node.
  std::set<size_t> entitled_;                             // Those that still wait.
  Outcome outcome_;
};

}  // namespace

Outcome replay(const Trace& trace, Policy policy, Config config) {
  config.direct_binding = true;
  if (policy == Policy::kSlicepack) {
    config.teams = trace.teams;
  } else {
    config.starvation_timeout = 2 * trace.end;
  }
  return Replay(trace, policy, std::move(config)).run();
}

}  // namespace slicepack::bench
