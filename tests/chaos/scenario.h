#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "chaos/timeline.h"
#include "model/config.h"
#include "model/workload_object.h"

// What a seed stands for, in plain numbers. The models and the checker read these; the engine sees
// only the nodes and pods that objects.h makes of them.
namespace slicepack::chaos {

inline constexpr int kNone = -1;

struct Amount {
  int cpus = 0;
  int chips = 0;
  int gpus = 0;

  Amount& operator+=(const Amount& other) { return *this = *this + other; }
  Amount operator+(const Amount& b) const {
    return {cpus + b.cpus, chips + b.chips, gpus + b.gpus};
  }
  Amount operator-(const Amount& b) const {
    return {cpus - b.cpus, chips - b.chips, gpus - b.gpus};
  }
  // How many times `request` fits.
  [[nodiscard]] int times(const Amount& request) const;
};

// The TPU kinds have 1, 2, 4, 4 and 8 hosts to a slice. A cube has two sub-slices; no fleet has a
// giant.
enum class Hardware { kCpu, kGpu, kSingleHost, kPair, kQuad, kCube, kGiant };
int hosts_of(Hardware hardware);
std::string_view name_of(Hardware hardware);

// A place for a node, which may come and go.
struct Site {
  std::string name;
  Hardware hardware = Hardware::kCpu;
  Amount capacity;
  int rack = 0;
  int pool = kNone;  // Of a multi-host slice.
  int half = kNone;  // Of a cube; unique in the fleet.
  bool ssd = false;
  bool pool_lost_a_node = false;
  bool replaced = false;  // By a node of another name, so it never comes back.
  bool dynamic = false;   // Its pool and its half are partitions, of which slices are formed.
  bool by_claim = false;  // Its chips are given out through resource claims.
  bool has_nics = false;  // Its network cards are given out through claims, and its chips are not.
  std::string formed;     // The Slice whose labels it has.
  std::string formed_as;  // That Slice's topology.
  bool stranded = false;  // `stranded` and `kept` are slicepack's marks on the node.
  bool kept = false;
  bool flaky = false;  // The node fails each pod with chips soon after the start, and stays Ready.
  std::optional<Time> maintenance_at;
};

enum class Kind {
  kSingle,
  kRival,
  kJob,
  kNamed,
  kJobSet,
  kLeaderWorkerSet,
  kDeployment,
  kPyTorchJob
};
enum class Rule { kAnywhere, kOneRack, kOwnNodes, kSpread };

// What becomes of slicepack's writes to a workload.
enum class Response { kObeys, kRefuses, kIgnores };

struct Workload {
  int index = 0;
  std::string name;
  Kind kind = Kind::kSingle;
  Hardware hardware = Hardware::kCpu;
  Amount request;
  bool tolerant = false;  // A CPU pod that may land on any node.
  bool wants_ssd = false;
  bool prefers_ssd = false;  // With a fallback to any node.
  bool wants_half = false;
  bool by_claim = false;
  bool claims_nics = false;  // Its claim is for its host's network cards, and not for the chips.
  Rule rule = Rule::kAnywhere;
  std::vector<const Site*> pins;  // By slot, if Kueue has chosen the hosts.
  // The workload states its wishes through kube-scheduler's rules, not slicepack's annotations: for
  // ssd by a claim or by a feature that nodes declare, and for nodes of its own by a host port or
  // by anti-affinity.
  bool in_pod_spec = false;
  bool unmodelled = false;  // Its last pod has a rule that slicepack does not know.

  int gangs = 1;
  int size = 1;
  bool is_set = false;
  bool as_created = false;
  bool leader_first = false;  // Followers are created once pod 0 is bound.
  bool in_parts = false;      // A JobSet each of whose gangs is a replicated job of its own.
  bool in_turn = false;       // Its other gangs are created once its head, or first gang, is bound.
  // A JobSet's extra Job of one pod, for a CPU node. The head is the last gang, and has the last
  // slot.
  std::shared_ptr<const Workload> head;
  // Set if this workload stands for the spare workers of that elastic PyTorchJob, or for that
  // elastic JobSet's gangs beyond its minimum.
  const Workload* adds_to = nullptr;
  int spare_workers = 0;  // Of an elastic PyTorchJob.
  int extra_gangs = 0;    // Of an elastic JobSet.
  // Its followers may be made before its leader is bound, with a selector for any pool.
  bool has_stale_followers = false;
  bool restarts_whole = false;
  bool has_controller = true;
  bool owner_is_readable = false;  // Equal for all workloads whose owners are of one kind.
  Response response = Response::kObeys;
  bool daemon = false;
  bool names_daemon_set = false;  // Its pods falsely name a DaemonSet as their owner.
  bool guarded = false;  // An admission policy keeps slicepack from deleting some of its pods.
  bool lingers = false;  // Its pods outstay their grace period by minutes.
  int priority = 0;
  int team = kNone;                  // An index into Config::teams, which decides the namespace.
  bool in_second_namespace = false;  // Of its team.
  bool queues = false;               // A single pod that is a gang of one, as there are teams.
  std::optional<bool> interruptible;
  std::optional<Duration> max_runtime;
  bool expedited = false;
  bool absurd = false;  // A lone pod that declares a gang of tens of thousands.
  bool forged = false;  // A rival's pod that has our scheduler's name and annotations.
  bool may_preempt = true;

  Duration arrival{};
  Duration run_time{};
  Duration grace{};
  // Its controller waits 10 s after a failed pod, and twice as long each time.
  bool backs_off = false;
  Duration restart_delay{};  // From the end of all its pods to the first new one.

  // The fields below say what is wrong with the workload's last pod, for now.
  bool withheld = false;
  bool lone = false;          // All but its first pod are withheld too.
  bool asks_too_few = false;  // Its owner's spec shows that the last pod is withheld.
  bool gated = false;
  bool invalid = false;
  bool lacks_volume = false;  // kube-scheduler refuses the pod without a look at any node.
  bool was_refused = false;   // On some rack, until it was mended.
  bool unbindable = false;    // An admission policy refuses its binding.
  int refused_racks = 0;      // A bit for each rack on which kube-scheduler refuses the pod.

  [[nodiscard]] int pods() const { return gangs * size; }
  // These count the head too. The members are those of one gang, or of the set.
  [[nodiscard]] int slots() const { return pods() + (head ? 1 : 0); }
  [[nodiscard]] int all_gangs() const { return gangs + (head ? 1 : 0); }
  [[nodiscard]] int members() const { return is_set ? slots() : size; }
  [[nodiscard]] int first_gang() const { return head ? gangs : 0; }
  // What a pod asks for: the head, or the workload itself.
  [[nodiscard]] const Workload& part(int gang) const {
    return head && gang == gangs ? *head : *this;
  }
  [[nodiscard]] const Workload& part_on(const Site& site) const {
    return head && site.hardware == Hardware::kCpu ? *head : *this;
  }
  [[nodiscard]] const Workload& owner() const { return adds_to != nullptr ? *adds_to : *this; }
  [[nodiscard]] bool is_elastic_set() const { return owner().extra_gangs > 0; }
  [[nodiscard]] bool is_extra() const { return adds_to != nullptr && is_elastic_set(); }
  [[nodiscard]] WorkloadKind owner_kind() const {
    if (owner().kind == Kind::kPyTorchJob) return WorkloadKind::kPyTorchJob;
    if (kind == Kind::kLeaderWorkerSet && hardware == Hardware::kGpu)
      return WorkloadKind::kLeaderWorkerSet;
    if (kind == Kind::kJobSet) return WorkloadKind::kJobSet;
    return kind == Kind::kJob ? WorkloadKind::kJob : WorkloadKind::kReplicaSet;
  }
  [[nodiscard]] bool is_gang() const {
    return queues || (kind != Kind::kSingle && kind != Kind::kRival);
  }
  // Of one gang, or of the set.
  [[nodiscard]] int chips() const {
    return (is_set ? pods() : size) * (request.chips + request.gpus);
  }
  [[nodiscard]] bool owns_slices() const { return is_gang() && hosts_of(hardware) > 1; }
  [[nodiscard]] bool has_unknown_host_rule() const {
    return unmodelled && (refused_racks != 0 || was_refused);
  }
  // Whether the workload gets room, and then fails to start.
  [[nodiscard]] bool is_refused() const { return refused_racks != 0 || unbindable; }
  [[nodiscard]] bool flawed() const {
    return absurd || withheld || gated || invalid || lacks_volume || is_refused();
  }
  // By node selector and tolerations, which kube-scheduler checks too.
  [[nodiscard]] bool accepts(const Site& site) const {
    return (tolerant || site.hardware == hardware) &&
           (pins.empty() || std::ranges::contains(pins, site.name, &Site::name));
  }
  // The slice or sub-slice that a gang of the workload would own at the site.
  [[nodiscard]] int slice_at(const Site& site) const { return wants_half ? site.half : site.pool; }
  [[nodiscard]] int slice_hosts() const { return wants_half ? 2 : hosts_of(hardware); }
};

// Chances are in percent.
struct Faults {
  Duration watch_lag = 5ms;
  Duration latency = 5ms;
  int failed_writes = 0;
  int odd_calls = 0;  // Late, repeated or abandoned.
  int crashes_after_write = 0;
  int lost_states = 0;  // At a crash.
  int mishaps = 0;      // How many times something happens to a node, a pod or a process.
  int lost_pods = 0;    // Besides those among the mishaps.
  int maintenances = 0;
  int upset_slices = 0;  // A Slice fails, or its probe does, and it then recovers.
  int lost_hosts = 0;    // Besides those among the mishaps. Most do not return.
};

struct Scenario {
  Config config;
  std::deque<Site> sites;
  std::deque<Workload> workloads;
  std::set<WorkloadKind> readable;
  size_t sample = SIZE_MAX;  // kube-scheduler stops looking at this many feasible nodes.
  int replicas = 1;
  bool daemons = false;  // Other schedulers' CPU pods belong to a DaemonSet.
  bool forgers = false;  // Some of their pods pass for ours.
  // No pod may be disrupted, which only makes victims more expensive.
  bool budgets = false;
  bool has_max_runtime = false;  // The teams get a maxRuntime once the storm is over.
  bool has_nics = false;         // Some site has `has_nics`.
  bool has_owned_slice = false;  // Another controller owns a Slice for part of the storm.
  bool has_twin = false;         // The seed is run again with a crash, which must change nothing.
  Duration storm{};
  Faults faults;
};

// Each feature is drawn by itself. Half the scenarios have the default configuration.
Scenario make_scenario(Dice& dice);

}  // namespace slicepack::chaos
