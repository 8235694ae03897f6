#include "chaos/objects.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "model/keys.h"
#include "support/builders.h"

namespace slicepack::chaos {
namespace {

using std::to_string;
using test::PodBuilder;

constexpr std::array kTopologies{"", "", "2x2", "2x4", "4x4", "2x2x4", "4x8"};

std::string_view topology_of(Hardware hardware) {
  return kTopologies[std::to_underlying(hardware)];
}
std::string_view accelerator_of(Hardware hardware) {
  return hardware == Hardware::kCube ? "tpu7x" : test::kV6e;
}
std::string pool_name(int pool) { return fmt::format("pool{}", pool); }

void add_demand(PodBuilder& pod, const Workload& w) {
  pod.wants(kCpu, to_string(w.request.cpus)).priority(w.priority);
  if (w.tolerant) pod.tolerates(kTpu).tolerates(kGpu);
  if (w.request.gpus > 0) pod.wants(kGpu, to_string(w.request.gpus)).tolerates(kGpu);
  if ((w.wants_ssd && !w.in_pod_spec) || w.prefers_ssd)
    pod.annotate("slicepack.io/label-selector", "{disk: ssd}");
  if (w.prefers_ssd) pod.annotate("slicepack.io/fallback-selectors", R"x([{rack: "exists()"}])x");
  if (w.request.chips == 0) return;
  if (!w.by_claim || w.claims_nics) pod.wants(kTpu, "4");
  pod.tolerates(kTpu).selects(keys::kTpuAccelerator, accelerator_of(w.hardware));
  if (w.wants_half) {
    pod.annotate(keys::kSliceTopology, "2x2x2");
  } else {
    pod.selects(keys::kTpuTopology, topology_of(w.hardware));
  }
}

void add_named_gang(PodBuilder& pod, const Workload& w, int gang) {
  pod.gang(w.gangs > 1 ? fmt::format("{}-{}", w.name, gang) : w.name, w.size);
  if (w.is_set) {
    pod.annotate("slicepack.io/gang-set", w.name)
        .annotate("slicepack.io/gang-set-size", to_string(w.gangs));
  }
  if (w.as_created) pod.annotate("slicepack.io/start", "as-created");
}

void add_strategy(PodBuilder& pod, const Workload& w) {
  constexpr std::array kStrategies{"", "{rack: STRICT_PACK}",
                                   "{kubernetes.io/hostname: STRICT_SPREAD}", "{rack: SPREAD}"};
  if (w.rule == Rule::kOwnNodes && w.in_pod_spec) {
    pod.label("app", w.name);
  } else if (w.rule != Rule::kAnywhere) {
    pod.annotate("slicepack.io/topology-strategy", kStrategies[std::to_underlying(w.rule)]);
  }
}

// A worker that its job can do without is known by the number at the end of its name.
std::string pod_name(const SimPod& pod) {
  const Workload& w = *pod.workload;
  const std::string name = fmt::format("{}-{}.{}", w.name, pod.slot, pod.id);
  return w.adds_to != nullptr && !w.is_extra()
             ? fmt::format("{}-{}", name, w.adds_to->size + pod.slot)
             : name;
}

void add_identity(PodBuilder& pod, const SimPod& sim) {
  const Workload& w = *sim.workload;
  const int gang = sim.slot / w.size;
  const int rank = sim.slot % w.size;
  if (w.has_controller) pod.owner("ReplicaSet", w.name);
  if (w.kind == Kind::kJob) pod.job(w.name, sim.slot);
  if (w.kind == Kind::kNamed) add_named_gang(pod, w, gang);
  add_strategy(pod, w);
  if (w.kind == Kind::kJobSet) {
    const WorkloadRef job = make_child_job(w, gang, sim.attempt, sim.incarnation).ref;
    const bool is_alone = w.in_parts || gang == w.gangs;
    const Workload& set = w.owner();
    if (w.is_elastic_set() && !is_alone)
      pod.annotate("slicepack.io/gang-set-min", to_string(set.gangs));
    pod.job(job.name, rank)
        .label("batch.kubernetes.io/controller-uid", job.uid)
        .label("jobset.sigs.k8s.io/jobset-name", set.name)
        .label("jobset.sigs.k8s.io/replicatedjob-name", part_name(w, gang))
        .label("jobset.sigs.k8s.io/replicatedjob-replicas",
               to_string(is_alone ? 1 : set.gangs + set.extra_gangs))
        .label("jobset.sigs.k8s.io/job-index",
               to_string(is_alone ? 0 : gang + (w.is_extra() ? set.gangs : 0)))
        .label("jobset.sigs.k8s.io/restart-attempt", to_string(sim.attempt));
    if (w.leader_first && gang < w.gangs)
      pod.annotate("alpha.jobset.sigs.k8s.io/exclusive-topology", keys::kNodePool);
  }
  if (w.kind == Kind::kLeaderWorkerSet) {
    pod.label("leaderworkerset.sigs.k8s.io/group-key", w.name)
        .label("leaderworkerset.sigs.k8s.io/worker-index", to_string(rank))
        .annotate("leaderworkerset.sigs.k8s.io/size", to_string(w.size));
  }
  if (w.owner_kind() == WorkloadKind::kLeaderWorkerSet) {
    pod.label("leaderworkerset.sigs.k8s.io/name", w.name)
        .label("leaderworkerset.sigs.k8s.io/group-index", "0");
  }
  if (w.owner_kind() == WorkloadKind::kPyTorchJob) {
    pod.label("training.kubeflow.org/job-name", w.owner().name)
        .label("training.kubeflow.org/replica-type", "worker")
        .label("training.kubeflow.org/replica-index",
               to_string(w.adds_to != nullptr ? w.adds_to->size + sim.slot : rank));
  }
}

void add_terms(PodBuilder& pod, const Workload& w) {
  pod.in(namespace_of(w));
  if (w.interruptible)
    pod.annotate("slicepack.io/interruptible", *w.interruptible ? "true" : "false");
  if (w.max_runtime)
    pod.annotate("slicepack.io/max-runtime", fmt::format("{}ms", w.max_runtime->count()));
  if (w.expedited) pod.annotate("slicepack.io/expedite", "true");
  if (w.forged) pod.annotate(keys::kAssignedGang, "forged");
  if (!w.absurd) return;
  pod.gang(w.name, 64)
      .annotate("slicepack.io/start", "as-created")
      .annotate("slicepack.io/gang-set", w.name)
      .annotate("slicepack.io/gang-set-size", "1024");
}

void add_pod_rules(Pod& object, const SimPod& pod) {
  const Workload& w = pod.part();
  if (w.by_claim) {
    object.resource_claims = {{to_string(pod.id), "tpus"}};
    object.rules.edit().unmodelled = {Unmodelled::Cause::kResourceClaims, "it has resource claims"};
  }
  if (w.unmodelled && pod.last() && (!w.by_claim || w.has_unknown_host_rule())) {
    using enum Unmodelled::Cause;
    object.rules.edit().unmodelled = {w.has_unknown_host_rule() ? kUnknownField : kSchedulingGroup,
                                      "it has a rule", w.has_unknown_host_rule()};
  }
  if (!w.in_pod_spec) return;
  if (w.wants_ssd && w.index % 2 == 0) object.rules.edit().claims.push_back({"ssd"});
  if (w.wants_ssd && w.index % 2 == 1) object.rules.edit().node_features = {"Ssd"};
  if (w.rule != Rule::kOwnNodes) return;
  if (w.index % 2 == 0) {
    object.rules.edit().host_ports.push_back({8000 + w.index});
  } else {
    object.rules.edit().anti_affinity.push_back({.selector = {{.key = "app", .values = {w.name}}},
                                                 .topology_key = std::string(keys::kHostname)});
  }
}

WorkloadObject::Part replicated_job(const Workload& w, int gang, int replicas) {
  const Workload& own = w.part(gang);
  WorkloadObject::Part part{part_name(w, gang), replicas, own.size};
  if (w.in_turn && gang != w.first_gang()) part.after.push_back({part_name(w, w.first_gang())});
  PodBuilder builder("template");
  add_demand(builder, own);
  if (w.extra_gangs > 0 && gang < w.gangs)
    builder.annotate("slicepack.io/gang-set-min", to_string(w.gangs));
  part.pod.edit() = builder;
  add_pod_rules(part.pod.edit(), {.workload = &own});
  return part;
}

}  // namespace

std::string part_name(const Workload& w, int gang) {
  if (gang == w.gangs) return "head";
  return w.in_parts ? fmt::format("part{}", gang) : "slice";
}

CatalogSnapshot make_catalog(const Scenario& scenario) {
  const NodeSelectorTerm ssd{.expressions = {{.key = "disk", .values = {"ssd"}}}};
  CatalogSnapshot catalog{.objects = {PersistentVolume{.key = "ssd", .node_affinity = {{ssd}}}}};
  for (const char* key : {"default/ssd", "red/ssd", "blue/ssd", "red-2/ssd", "blue-2/ssd"}) {
    catalog.objects.emplace_back(PersistentVolumeClaim{.key = key, .volume = "ssd", .bound = true});
  }
  for (const CatalogResource& resource : kCatalogResources) {
    // Without them, a node's labels give its chips.
    if (resource.id != CatalogKind::kResourceSlice || scenario.has_nics)
      catalog.complete.push_back(resource.id);
  }
  catalog.objects.emplace_back(
      DeviceClass{.key = std::string(kNicClass), .selectors = {"device.driver == 'dra.net'"}});
  return catalog;
}

ResourceSlice make_nics(const Site& site) {
  return {site.name, "dra.net", site.name, site.name, 1, {{"eth1"}, {"eth2"}}};
}

NodePtr make_node(const Site& site, Health health) {
  test::NodeBuilder node(site.name);
  node.label("rack", to_string(site.rack));
  if (site.ssd) node.label("disk", "ssd");
  if (site.capacity.gpus > 0) node.has(kGpu, to_string(site.capacity.gpus)).taint(kGpu);
  if (site.capacity.chips > 0) {
    node.tpu(pool_name(site.pool), topology_of(site.hardware))
        .label(keys::kTpuAccelerator, accelerator_of(site.hardware));
  }
  if (site.half != kNone) {
    node.label("cloud.google.com/gke-tpu-partition-2x2x2-id", fmt::format("half{}", site.half))
        .label("cloud.google.com/gke-tpu-partition-2x2x2-state", "HEALTHY");
  }
  if (site.dynamic) {
    node.label(keys::kTopologyMode, "PROVISION_ONLY")
        .label("cloud.google.com/gke-tpu-partition-2x2x4-id", pool_name(site.pool))
        .label("cloud.google.com/gke-tpu-partition-2x2x4-state", "HEALTHY");
  }
  if (site.maintenance_at)
    node.label(keys::kMaintenanceTime, to_string(site.maintenance_at->time_since_epoch() / 1s));
  if (health == Health::kInMaintenance) node.label(keys::kActiveMaintenance, "ONGOING");
  if (site.by_claim) node.label(keys::kTpuDriverLabel, "true").has(kTpu, "0");
  if (health == Health::kNotReady) node.taint("node.kubernetes.io/not-ready");
  SimNode made{node, health};
  made.object.ready = health != Health::kNotReady;
  made.object.cordoned = health == Health::kCordoned;
  made.object.declared_features = {site.ssd ? "Ssd" : "Hdd"};
  Labels& labels = made.object.labels;
  if (site.dynamic) labels.erase(keys::kTpuTopology);
  if (!site.formed.empty()) {
    labels.set(keys::kDynamicSlice, site.formed);
    labels.set(keys::kTpuTopology, site.formed_as);
  }
  if (site.stranded)
    made.object.taints.push_back({std::string(keys::kStrandedTaint), "slicepack", "NoSchedule"});
  if (site.kept) made.object.scale_down_disabled = "true";
  if (site.kept) made.object.kept_by = "slicepack";
  return std::make_shared<const SimNode>(std::move(made));
}

WorkloadObject make_owner(const Workload& w) {
  WorkloadObject object = test::workload_object(w.owner_kind(), w.name, {{.pods = w.pods()}});
  if (w.kind == Kind::kJob) object = test::job_object(w.name, w.pods());
  if (w.kind == Kind::kJobSet) object.parts = {{"slice", w.gangs + w.extra_gangs, w.size}};
  if (w.asks_too_few) --object.parts[0].pods;
  if (w.in_parts || w.head) object.parts.clear();
  if (w.head) object.parts.push_back(replicated_job(w, w.gangs, 1));
  if (w.head && !w.in_parts) object.parts.push_back(replicated_job(w, 0, w.gangs + w.extra_gangs));
  for (int gang = 0; w.in_parts && gang < w.gangs; ++gang)
    object.parts.push_back(replicated_job(w, gang, 1));
  if (w.kind == Kind::kPyTorchJob) {
    object.parts = {{.name = "Worker", .pods = w.size + w.spare_workers, .requests_gpus = true}};
    object.spare_workers = w.spare_workers;
  }
  if (w.owner_kind() == WorkloadKind::kLeaderWorkerSet) {
    object.parts[0].requests_gpus = true;
    object.leader = {.requests_gpus = true, .precedes_workers = w.leader_first};
  }
  object.ref.ns = namespace_of(w);
  return object;
}

WorkloadObject make_child_job(const Workload& w, int gang, int attempt, int incarnation) {
  WorkloadObject job = test::job_object(fmt::format("{}-{}", w.name, gang), w.part(gang).size);
  job.ref.ns = namespace_of(w);
  job.ref.uid = fmt::format("{}-{}.{}", job.ref.name, attempt, incarnation);
  job.controller = make_owner(w.owner()).ref;
  return job;
}

void write_manifest(SimPod& pod, Time now) {
  const Workload& w = *pod.workload;
  PodBuilder builder(pod_name(pod));
  add_demand(builder, pod.part());
  add_identity(builder, pod);
  add_terms(builder, w);
  if (pod.pinned_pool != kNone) builder.selects(keys::kNodePool, pool_name(pod.pinned_pool));
  if (!w.pins.empty()) builder.selects(keys::kHostname, w.pins[pod.slot]->name);
  if (w.invalid && pod.last()) builder.annotate("slicepack.io/rank", "first");

  Pod& object = pod.object = builder;
  object.ref.uid = to_string(pod.id);
  if (w.kind == Kind::kJobSet)
    object.controller->uid = object.labels.get("batch.kubernetes.io/controller-uid");
  if (w.owner_kind() == WorkloadKind::kPyTorchJob) {
    const WorkloadRef job = make_owner(w.owner()).ref;
    object.controller->api_version = resource_of(job.kind).api_version();
    object.controller->kind = resource_of(job.kind).kind;
    object.controller->name = job.name;
    object.controller->uid = job.uid;
  }
  object.created = std::chrono::floor<std::chrono::seconds>(now);
  object.may_preempt = w.may_preempt;
  object.permanent = w.daemon || w.names_daemon_set;
  object.grace_period = w.grace;
  add_pod_rules(object, pod);
  object.gated = w.gated && pod.last();
  if (w.kind == Kind::kRival && !w.forged) object.scheduler_name = "default-scheduler";
  if (w.kind == Kind::kLeaderWorkerSet && w.owns_slices()) {
    object.rules.edit().affinity.push_back(
        {.selector = {{.key = "leaderworkerset.sigs.k8s.io/group-key", .values = {w.name}}},
         .topology_key = std::string(keys::kNodePool)});
  }
}

std::string namespace_of(const Workload& w) {
  if (w.team == kNone) return "default";
  return std::string(w.team == 0 ? "red" : "blue") + (w.in_second_namespace ? "-2" : "");
}

Booking booking_for(const Workload& w) {
  return {.accelerator = std::string(accelerator_of(w.hardware)),
          .topology = std::string(w.wants_half ? "2x2x2" : topology_of(w.hardware))};
}

}  // namespace slicepack::chaos
