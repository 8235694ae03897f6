#include <filesystem>
#include <map>

#include "simulate/output.h"
#include "simulate/simulate.h"

namespace slicepack::simulate {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

Outcome on_fleet(std::vector<std::string> texts, const Config& config = {},
                 Evictions evictions = Evictions::kOff) {
  texts.push_back(example("fleet"));
  auto scenario = scenario_of(texts);
  EXPECT_TRUE(scenario) << scenario.error();
  return run(scenario.value_or(Scenario{}), config, evictions);
}

// Runs of pods that share a slice, or else a pool: "cpu*1 v6e-a*4 pending*4".
std::string summary(const Outcome& outcome) {
  std::vector<std::pair<std::string, int>> runs;
  for (const Placement& pod : outcome.pods) {
    EXPECT_NE(pod.node.empty(), pod.reason.empty()) << pod.name;
    std::string place = pod.slice.empty() ? pod.node.substr(0, pod.node.rfind('-')) : pod.slice;
    if (place.empty()) place = "pending";
    if (runs.empty() || runs.back().first != place) runs.emplace_back(place, 0);
    ++runs.back().second;
  }
  std::string text;
  for (const auto& [place, pods] : runs) {
    text += fmt::format("{}{}*{}", text.empty() ? "" : " ", place, pods);
  }
  return text;
}

std::string job(std::string_view name) {
  return edit(example("job"), "name: train", fmt::format("name: {}", name));
}

TEST(Examples, EachIsPlacedAsItsCommentSays) {
  const std::map<std::string, std::string> expected{
      {"deployment", "v6e-single-0*1 v6e-single-1*1"},
      {"gpu-gang", "gpu*2"},
      {"job", "v6e-a*4"},
      {"job-sub-slice", "v6e-c-half-0*2"},
      {"jobset", "v6e-a*4 v6e-b*4"},
      {"kubeflow", "v6e-a*4"},
      {"kueue-pod-group", "v6e-a*4"},
      {"leaderworkerset", "v6e-a*5"},
      {"raycluster", "cpu*1 v6e-a*4 v6e-b*4"},
      {"rayjob", "cpu*1 v6e-a*4"},
      {"rayservice", "cpu*1 v6e-a*4"},
      {"statefulset", "v6e-a*4 v6e-b*4"},
  };
  for (const auto& file : std::filesystem::directory_iterator("manifests/examples")) {
    const std::string name = file.path().stem();
    if (name == "fleet") continue;
    ASSERT_TRUE(expected.contains(name)) << name << " has no expected placement";
    EXPECT_EQ(summary(on_fleet({example(name)})), expected.at(name)) << name;
  }
  EXPECT_THAT(on_fleet({example("gpu-gang")}).pods,
              ElementsAre(Field(&Placement::node, "gpu-1"), Field(&Placement::node, "gpu-0")));
}

TEST(Simulation, ServesByPriorityThenInputOrder) {
  EXPECT_EQ(summary(on_fleet({job("z"), job("y"), job("x"), job("w")})),
            "v6e-a*4 v6e-b*4 v6e-c*4 pending*4");
  const std::string urgent = edit(job("w"), "schedulerName: slicepack", "priority: 9");
  EXPECT_EQ(summary(on_fleet({job("z"), job("y"), job("x"), urgent})),
            "v6e-b*4 v6e-c*4 pending*4 v6e-a*4");
}

TEST(Simulation, SetsRunWholeOrNotAtAll) {
  const std::string rival = edit(example("jobset"), "pretrain", "rival");
  EXPECT_EQ(summary(on_fleet({example("jobset"), rival, job("small")})),
            "v6e-a*4 v6e-b*4 pending*8 v6e-c*4");
}

TEST(Simulation, SubgroupsGetASliceEach) {
  const std::string groups = edit(
      edit(example("leaderworkerset"), "size: 5", "size: 9\n    subGroupPolicy: {subGroupSize: 4}"),
      "/exclusive-topology", "/subgroup-exclusive-topology");
  EXPECT_EQ(summary(on_fleet({groups})), "v6e-a*5 v6e-b*4");
}

TEST(Simulation, IncompleteGangsLetGoAndNameTheFix) {
  const auto short_of_one = [](std::string_view name) {
    return edit(job(name), "ism: 4", "ism: 3");
  };
  const Outcome outcome =
      on_fleet({short_of_one("a"), short_of_one("b"), short_of_one("c"), job("d")});
  EXPECT_THAT(summary(outcome), StartsWith("pending*9 v6e-"));
  EXPECT_EQ(outcome.placed(), 4U);
  for (int i = 0; i < 9; ++i) {
    EXPECT_THAT(outcome.pods[i].reason, HasSubstr("parallelism and completions to 4"));
  }
}

TEST(Simulation, FollowersExistOnlyOnceTheirLeaderIsBound) {
  const Outcome outcome =
      on_fleet({edit(example("leaderworkerset"), "size: 5", "size: 4"), job("j")});
  EXPECT_EQ(summary(outcome), "pending*4 v6e-a*4");
  EXPECT_THAT(outcome.pods.at(3).reason,
              AllOf(HasSubstr("once its leader is bound"), HasSubstr("3 workers cannot fill")));
}

TEST(Simulation, SinglesGetTheRoomThatAnIncompleteGangLetsGo) {
  const std::string gang =
      edit(edit(example("deployment"), "replicas: 2", "replicas: 1"), "    metadata:\n",
           "    metadata:\n      annotations: {slicepack.io/gang-set: s, "
           "slicepack.io/gang-set-size: 2}\n");
  const std::string singles =
      edit(edit(example("deployment"), "replicas: 2", "replicas: 4"), "embed", "other");
  EXPECT_EQ(summary(on_fleet({gang, singles})),
            "pending*1 v6e-single-0*1 v6e-single-1*1 pending*2");
}

TEST(Simulation, AWorkloadThatIsTooSmallGetsNoRoom) {
  const Outcome outcome = on_fleet({edit(example("statefulset"), "replicas: 8", "replicas: 3")});
  EXPECT_EQ(summary(outcome), "pending*3");
  EXPECT_THAT(outcome.pods.at(0).reason, HasSubstr("multiple of 4"));
}

TEST(Simulation, WarnsOfAGangThatStartsIncomplete) {
  const Outcome outcome =
      on_fleet({"{kind: Pod, metadata: {name: p, annotations: {slicepack.io/gang: g, "
                "slicepack.io/gang-size: '2', slicepack.io/start: as-created}}}"});
  EXPECT_EQ(summary(outcome), "cpu*1");
  EXPECT_THAT(outcome.notes, Contains(HasSubstr("is not whole")));
}

TEST(Simulation, MistakesAndGatesAreReasons) {
  const auto reasons = [](const std::string& text, const std::string& words) {
    const Outcome outcome = on_fleet({text});
    EXPECT_FALSE(outcome.pods.empty());
    EXPECT_THAT(outcome.pods, Each(Field(&Placement::reason, HasSubstr(words))));
  };
  reasons(edit(example("gpu-gang"), "gang-size: \"2\"", "gang-size: two"),
          "slicepack.io/gang-size");
  reasons(edit(edit(example("job"), "4x4\n", "4x8\n"), "ism: 4\n  completions: 4", "ism: 8"),
          "4x4");
  reasons(edit(example("job"), "schedulerName: slicepack", "schedulingGates: [{name: g}]"), "gate");
  reasons("kind: Pod\nmetadata: {name: p, labels: {slicepack.io/gang: g}}", "gang-size");
}

std::string snapshot_pod(int index, std::string_view node) {
  return fmt::format(R"(---
kind: Pod
metadata:
  name: old-{0}
  creationTimestamp: "2025-01-02T03:04:05Z"
  labels: {{batch.kubernetes.io/job-completion-index: {0}}}
  annotations: {{{2}}}
  ownerReferences: [{{kind: Job, name: old, uid: u, controller: true}}]
spec:
  nodeName: {1}
  schedulerName: renamed
  nodeSelector: {{cloud.google.com/gke-tpu-topology: 4x4}}
  containers: [{{resources: {{limits: {{google.com/tpu: 4}}}}}}]
status:
  conditions: [{{type: PodScheduled, status: "False", reason: Unschedulable, message: no room}}]
)",
                     index, node, node.empty() ? "" : "slicepack.io/assigned-gang: 'Job:u'");
}

TEST(Simulation, ASnapshotsGangKeepsItsSliceAndNothingIsEvicted) {
  const std::string snapshot = snapshot_pod(0, "v6e-b-0") + snapshot_pod(1, "v6e-b-1") +
                               snapshot_pod(2, "v6e-b-2") + snapshot_pod(3, "");
  const std::string urgent = edit(edit(example("jobset"), "replicas: 2", "replicas: 3"),
                                  "schedulerName: slicepack", "priority: 9");
  const Outcome outcome = on_fleet({snapshot, urgent});
  EXPECT_EQ(summary(outcome), "v6e-b*1 pending*12");
  EXPECT_EQ(outcome.pods.at(0).node, "v6e-b-3");
  EXPECT_THAT(outcome.notes, Contains(HasSubstr("evicts nothing")));
}

std::vector<std::string> victims(const Outcome& outcome) {
  std::vector<std::string> texts;
  for (const Eviction& pod : outcome.evictions.value()) {
    texts.push_back(fmt::format("{}/{} {} {}", pod.ns, pod.name, pod.gang, pod.cause));
  }
  return texts;
}

Outcome preempting(const std::string& text, const Config& config = {}) {
  return run(scenario_of({text}).value(), config, Evictions::kOn);
}

// A slice POOL of that many hosts, and a gang of the same name that has run there since that hour.
std::string busy_slice(std::string_view pool, std::string_view topology, int hosts, int hour) {
  std::string text;
  for (int i = 0; i < hosts; ++i) {
    text += fmt::format(R"(---
kind: Node
metadata:
  name: {0}-{2}
  labels: {{cloud.google.com/gke-nodepool: {0}, cloud.google.com/gke-tpu-topology: {1},
    cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice}}
status: {{allocatable: {{google.com/tpu: 4, pods: 9}}}}
---
kind: Pod
metadata:
  name: {0}-{2}
  creationTimestamp: "2025-01-02T00:00:00Z"
  labels: {{slicepack.io/gang: {0}}}
spec:
  nodeName: {0}-{2}
  schedulerName: slicepack
  nodeSelector: {{cloud.google.com/gke-tpu-topology: {1}}}
  containers: [{{resources: {{limits: {{google.com/tpu: 4}}}}}}]
status: {{startTime: "2025-01-02T0{3}:00:00Z"}}
)",
                        pool, topology, i, hour);
  }
  return text + "---\n";
}

std::string urgent_job() {
  return edit(example("job"), "restartPolicy: Never", "priority: 9") + "---\n";
}

TEST(Preempt, RunTimesAndBookingsAreJudgedByTheClock) {
  using namespace std::chrono_literals;
  const Time started = std::chrono::sys_days(2025y / 1 / 2) + 1h;
  const Config config{
      .teams = {{.name = "default", .max_runtime = 24h}},
      .bookings = {{"past", "default", "tpu-v6e-slice", "4x4", 1, started, started + 1h}}};
  const auto at = [&](Duration later) {
    return run(scenario_of({busy_slice("old", "4x4", 4, 1) + example("job")}).value(), config,
               Evictions::kOn, started + later);
  };
  EXPECT_EQ(victims(at(23h)).size(), 0);
  EXPECT_EQ(victims(at(25h)).size(), 4);
  EXPECT_THAT(at(25h).notes, Contains("booking past ended at 2025-01-02T02:00:00Z"));
}

TEST(Preempt, ASinglePodWithChipsEvictsAGang) {
  const std::string gpus = R"(
kind: Node
metadata: {name: gpu}
status: {allocatable: {nvidia.com/gpu: 8, pods: 9}}
---
kind: Pod
metadata: {name: low-0, labels: {slicepack.io/gang: low}, annotations: {slicepack.io/gang-size: "2"}}
spec:
  nodeName: gpu
  schedulerName: slicepack
  containers: [{resources: {limits: {nvidia.com/gpu: 4}}}]
---
kind: Pod
metadata: {name: low-1, labels: {slicepack.io/gang: low}, annotations: {slicepack.io/gang-size: "2"}}
spec:
  nodeName: gpu
  schedulerName: slicepack
  containers: [{resources: {limits: {nvidia.com/gpu: 4}}}]
---
kind: Pod
metadata: {name: high}
spec:
  priority: 9
  schedulerName: slicepack
  containers: [{resources: {limits: {nvidia.com/gpu: 8}}}]
)";
  const Outcome outcome = preempting(gpus);
  EXPECT_THAT(victims(outcome),
              ElementsAre("default/low-0 low preemption", "default/low-1 low preemption"));
  EXPECT_THAT(to_table(outcome), HasSubstr("1 of 1 pod placed"));
}

TEST(Preempt, EvictsTheWholeGangThatStartedLast) {
  const Outcome outcome = preempting(busy_slice("a", "4x4", 4, 1) + busy_slice("b", "4x4", 4, 3) +
                                     busy_slice("c", "4x4", 4, 2) + urgent_job());
  EXPECT_EQ(summary(outcome), "b*4");
  EXPECT_THAT(victims(outcome),
              ElementsAre("default/b-0 b preemption", "default/b-1 b preemption",
                          "default/b-2 b preemption", "default/b-3 b preemption"));
  EXPECT_THAT(to_json(outcome), HasSubstr(R"(], "evictions": [
  {"namespace":"default","name":"b-0","gang":"b","cause":"preemption"},)"));
  EXPECT_THAT(to_table(outcome), AllOf(HasSubstr("default     b-3           b      preemption\n"),
                                       HasSubstr("4 of 4 pods placed, 4 evicted.")));
}

TEST(Preempt, SparesAGangUnderADisruptionBudget) {
  const Outcome outcome =
      preempting(busy_slice("a", "4x4", 4, 1) + busy_slice("b", "4x4", 4, 3) + urgent_job() + R"(
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: keep}
spec: {selector: {matchLabels: {slicepack.io/gang: b}}}
status: {disruptionsAllowed: 0})");
  EXPECT_EQ(summary(outcome), "a*4");
}

TEST(Preempt, EvictsNothingThatTheSchedulerWouldNot) {
  const std::string full = busy_slice("a", "4x4", 4, 1);
  const std::string polite =
      edit(urgent_job(), "priority: 9", "priority: 9\n      preemptionPolicy: Never");
  for (const Outcome& outcome : {preempting(full + example("job")), preempting(full + polite),
                                 preempting(full + urgent_job(), {.preemption = false})}) {
    EXPECT_EQ(summary(outcome), "pending*4");
    EXPECT_THAT(victims(outcome), IsEmpty());
    EXPECT_THAT(to_json(outcome), HasSubstr(R"("evictions": []})"));
  }
}

TEST(Preempt, WaitsUntilALargeVictimsEndIsSeen) {
  const std::string job =
      edit(edit(urgent_job(), "4x4\n", "16x16\n"), "ism: 4\n  completions: 4", "ism: 64");
  const Outcome outcome = preempting(busy_slice("a", "16x16", 64, 1) + job);
  EXPECT_EQ(summary(outcome), "a*64");
  EXPECT_EQ(victims(outcome).size(), 64);
}

std::string cpu_node(std::string_view name, int cpus, std::string_view more = "") {
  return fmt::format(
      "---\n{{kind: Node, metadata: {{name: {}}}, status: {{allocatable: {{cpu: {}, pods: 9, "
      "{}}}}}}}\n",
      name, cpus, more);
}

std::string cpu_pod(std::string_view name, int cpus, std::string_view spec = "",
                    std::string_view metadata = "") {
  return fmt::format(
      "---\n{{kind: Pod, metadata: {{name: {}, {}}}, spec: {{schedulerName: slicepack, containers: "
      "[{{resources: {{requests: {{cpu: {}}}}}}}], {}}}}}\n",
      name, metadata, cpus, spec);
}

TEST(Preempt, ASinglePodTakesTheLeastAndNeverAMember) {
  const std::string member = "annotations: {slicepack.io/gang: g, slicepack.io/gang-size: '2'}";
  const Outcome outcome =
      preempting(cpu_node("a-0", 4) + cpu_pod("m0", 2, "nodeName: a-0", member) +
                 cpu_pod("m1", 2, "nodeName: a-0", member) + cpu_node("b-0", 4) +
                 cpu_pod("dear", 4, "nodeName: b-0, priority: 5") + cpu_node("c-0", 4) +
                 cpu_pod("kept", 2, "nodeName: c-0, priority: 2") +
                 cpu_pod("cheap", 2, "nodeName: c-0, priority: 1") +
                 cpu_pod("urgent", 2, "priority: 9") + cpu_pod("huge", 5, "priority: 9"));
  EXPECT_EQ(summary(outcome), "c*1 pending*1");
  EXPECT_THAT(victims(outcome), ElementsAre("default/cheap  preemption"));
}

TEST(Simulation, ASampleMissesNoRoomAndWastesNoScarceNode) {
  std::string text = cpu_node("gpu-0", 3, "nvidia.com/gpu: 1");
  for (int i = 0; i < 250; ++i) text += cpu_node(fmt::format("cpu-{}", i), 2);
  for (int i = 0; i < 252; ++i) text += cpu_pod(fmt::format("p{}", i), 2);
  text += cpu_pod("larger", 3) + cpu_pod("smaller", 1);
  EXPECT_EQ(summary(run(scenario_of({text}).value(), {})), "cpu*250 gpu*1 pending*2 gpu*1");
}

TEST(Cautions, NameWhatAClusterWouldNotLetThrough) {
  const std::string topology = "        cloud.google.com/gke-tpu-topology: 4x4\n";
  const std::string by_annotation =
      edit(edit(example("job"), topology, ""), "  template:\n",
           "  template:\n    metadata: {annotations: {slicepack.io/label-selector: "
           "'cloud.google.com/gke-tpu-topology: 4x4'}}\n");
  const std::tuple<std::string, std::string, std::string> cases[] = {
      {edit(example("job"), "schedulerName: slicepack", ""), "lacks schedulerName: slicepack",
       "Job train"},
      {job("My_Job"), "Kubernetes would reject its name", "Job My_Job"},
      {job(std::string(64, 'a')), "Kubernetes would reject a Job's name of over 63", "Job aaa"},
      {job("train\n  namespace: a.b"), "Kubernetes would reject its namespace", "Job train"},
      {edit(example("jobset"), "name: slice", "name: Slice"),
       "Kubernetes would reject its pods' names", "JobSet"},
      {by_annotation, "GKE's admission refuses", "Job train"},
  };
  for (const auto& [text, start, subject] : cases) {
    EXPECT_THAT(on_fleet({text}).notes, Contains(AllOf(StartsWith(start), HasSubstr(subject))));
  }
  EXPECT_THAT(on_fleet({example("job")}, {.scheduler_name = "tpu"}).notes,
              Contains(StartsWith("lacks schedulerName: tpu")));
}

TEST(Cautions, TheExamplesNeedNone) {
  for (const auto& file : std::filesystem::directory_iterator("manifests/examples")) {
    EXPECT_THAT(on_fleet({example(file.path().stem())}).notes,
                Each(Not(testing::ContainsRegex("lacks schedulerName|would reject|GKE"))))
        << file.path();
  }
}

TEST(Output, EscapesControlsAndCutsLongNames) {
  const std::string name =
      "\u009B" + std::string{'\xe2', '\x80', '\xae'} + std::string(100'000, 'x');
  const Outcome outcome{.pods = {{"ns", "a", "", name, "", "gang " + name + " waits"}}};
  EXPECT_THAT(to_json(outcome), HasSubstr(R"("gang":"\u009b\u202exxx)"));
  EXPECT_THAT(to_table(outcome), AllOf(HasSubstr(R"(\x9b\u202exxx)"), HasSubstr("xxx waits\n")));
  EXPECT_LT(to_table(outcome).size(), 1000);
}

TEST(Simulation, GivesTheSamePlacementWithoutNomination) {
  EXPECT_EQ(summary(on_fleet({example("raycluster")}, {.nominate = false})),
            "cpu*1 v6e-a*4 v6e-b*4");
}

TEST(Output, ShowsEachPodAndKeepsTextAsText) {
  const Outcome outcome{
      .pods = {{"ns", "a", "n", "g", "s", ""}, {"ns", "b", "", "", "", "no\x1b\""}}};
  EXPECT_EQ(to_json(outcome), R"({"pods": [
  {"namespace":"ns","name":"a","node":"n","gang":"g","slice":"s","reason":null,"notModelled":null},
  {"namespace":"ns","name":"b","node":null,"gang":null,"slice":null,"reason":"no\u001b\"","notModelled":null}
]}
)");
  EXPECT_EQ(to_json(Outcome{}), "{\"pods\": []}\n");
  EXPECT_THAT(to_table(outcome),
              AllOf(HasSubstr("pending [1]\n\n[1] no\\"), HasSubstr("1 of 2 pods placed.")));
}

const std::string kZonalNodes = R"(
{kind: Node, metadata: {name: a-0, labels: {zone: a, host: a-0}}, status: {allocatable: {cpu: 8, pods: 9}}}
---
{kind: Node, metadata: {name: b-0, labels: {zone: b, host: b-0}}, status: {allocatable: {cpu: 8, pods: 9}}}
)";
const std::string kDiskInB = R"(
kind: PersistentVolume
metadata: {name: disk}
spec:
  csi: {driver: d, volumeHandle: h}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [b]}]}]}}
---
{kind: PersistentVolumeClaim, metadata: {name: data-w-0}, spec: {volumeName: disk}}
)";

Outcome on_two_nodes(std::string_view kind, int replicas, std::string_view spec,
                     std::vector<std::string> more = {}, std::string_view annotations = "") {
  more.push_back(kZonalNodes);
  more.push_back(fmt::format(R"(
kind: {}
metadata: {{name: w}}
spec:
  replicas: {}
  volumeClaimTemplates: [{{metadata: {{name: data}}}}]
  template: {{metadata: {{labels: {{app: w}}, annotations: {{{}}}}}, spec: {{{}}}}}
)",
                             kind, replicas, annotations, spec));
  auto scenario = scenario_of(more);
  EXPECT_TRUE(scenario) << scenario.error();
  return run(scenario.value_or(Scenario{}), {});
}

TEST(Rules, AStatefulSetsPodGoesWhereItsVolumeIs) {
  const Outcome outcome = on_two_nodes("StatefulSet", 2, "containers: [{name: c}]", {kDiskInB});
  EXPECT_EQ(outcome.pods.at(0).node, "b-0");
  EXPECT_EQ(outcome.placed(), 2);
  EXPECT_THAT(outcome.notes, Contains(StartsWith("uses volumes, which the simulation does not")));

  const std::string full =
      "{kind: CSINode, metadata: {name: b-0}, spec: {drivers: [{name: d, allocatable: {count: "
      "0}}]}}";
  EXPECT_EQ(on_two_nodes("StatefulSet", 1, "containers: [{name: c}]", {kDiskInB, full}).placed(),
            0);
}

TEST(Rules, AClaimIsMissingOnlyIfTheInputHasOthers) {
  const std::string_view spec =
      "containers: [{name: c}], volumes: [{persistentVolumeClaim: {claimName: x}}]";
  EXPECT_EQ(on_two_nodes("Deployment", 1, spec).placed(), 1);
  EXPECT_EQ(on_two_nodes("Deployment", 1, spec, {kDiskInB}).pods.at(0).reason,
            "persistentvolumeclaim x does not exist");
}

TEST(Rules, TheHostsNetworkTakesEveryContainerPort) {
  const Outcome outcome = on_two_nodes(
      "Deployment", 3, "hostNetwork: true, containers: [{ports: [{containerPort: 80}]}]");
  EXPECT_EQ(summary(outcome), "a*1 b*1 pending*1");
  EXPECT_THAT(outcome.pods.at(2).reason, HasSubstr("host port 80/TCP is taken by pod default/w-"));
}

TEST(Rules, AGangSpreadsWaveByWave) {
  const Outcome outcome =
      on_two_nodes("Deployment", 4,
                   "containers: [{name: c}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: "
                   "zone, labelSelector: {matchLabels: {app: w}}}]",
                   {}, "slicepack.io/gang-size: '4'");
  EXPECT_EQ(summary(outcome), "a*1 b*1 a*1 b*1");
}

TEST(Rules, ANamespaceSelectorReadsTheNamespacesOfTheInput) {
  const std::string_view spec =
      "containers: [{name: c}], affinity: {podAntiAffinity: "
      "{requiredDuringSchedulingIgnoredDuringExecution: "
      "[{topologyKey: zone, labelSelector: {}, namespaceSelector: {matchLabels: {tier: x}}}]}}";
  EXPECT_EQ(on_two_nodes("Deployment", 3, spec,
                         {"{kind: Namespace, metadata: {name: default, labels: {tier: x}}}"})
                .placed(),
            2);
  const Outcome blind = on_two_nodes("Deployment", 3, spec);
  EXPECT_EQ(blind.placed(), 3);
  EXPECT_THAT(blind.notes, Contains(HasSubstr("namespaces that are not in the input")));
}

TEST(Rules, AMisfitRulesOutOnlyPodsThatTheRulesSeeAlike) {
  const auto pod = [](std::string_view name, std::string_view app, std::string_view rule = "") {
    return fmt::format(
        "{{kind: Pod, metadata: {{name: {0}, labels: {{id: {0}, app: {1}}}}}, "
        "spec: {{containers: [{{name: c}}], affinity: {{{2}}}}}}}",
        name, app, rule);
  };
  const auto toward = [](std::string_view kind, std::string_view app) {
    return fmt::format(
        "{}: {{requiredDuringSchedulingIgnoredDuringExecution: "
        "[{{topologyKey: zone, labelSelector: {{matchLabels: {{app: {}}}}}}}]}}",
        kind, app);
  };
  const std::string node =
      "{kind: Node, metadata: {name: n-0, labels: {zone: a}}, status: {allocatable: {pods: 9}, "
      "conditions: [{type: Ready, status: 'True'}]}}";
  const auto scenario = scenario_of({
      node,
      pod("guard", "guard", toward("podAntiAffinity", "web")),
      pod("barred", "web"),
      pod("barred-too", "web"),
      pod("early", "client", toward("podAffinity", "db")),
      pod("db", "db"),
      pod("late", "client", toward("podAffinity", "db")),
  });
  ASSERT_TRUE(scenario) << scenario.error();
  EXPECT_EQ(summary(run(*scenario, {}, Evictions::kOff)), "n*1 pending*2 n*3");
}

TEST(Rules, AFaultInAVolumeOrConstraintIsNamed) {
  EXPECT_THAT(
      scenario_of({edit(kDiskInB, "operator: In", "operator: in")}).error(),
      AllOf(StartsWith("f1:6:"), HasSubstr("PersistentVolume disk"), HasSubstr("operator")));
  EXPECT_THAT(scenario_of({"{kind: Pod, metadata: {name: p}, spec: {topologySpreadConstraints: "
                           "[{topologyKey: z}]}}"})
                  .error(),
              HasSubstr("maxSkew is missing"));
}

}  // namespace
}  // namespace slicepack::simulate
