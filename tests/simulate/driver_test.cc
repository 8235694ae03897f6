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
using ::testing::StartsWith;

Outcome on_fleet(std::vector<std::string> texts, const Config& config = {}) {
  texts.push_back(example("fleet"));
  auto scenario = scenario_of(texts);
  EXPECT_TRUE(scenario) << scenario.error();
  return run(scenario.value_or(Scenario{}), config);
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

TEST(Simulation, WarnsOfAGangThatStartsIncomplete) {
  const Outcome outcome = on_fleet({edit(example("statefulset"), "replicas: 8", "replicas: 3")});
  EXPECT_EQ(summary(outcome), "v6e-a*3");
  EXPECT_THAT(outcome.notes,
              Contains(AllOf(HasSubstr("is not whole"), HasSubstr("multiple of 4"))));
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

TEST(Simulation, GivesTheSamePlacementWithoutNomination) {
  EXPECT_EQ(summary(on_fleet({example("raycluster")}, {.nominate = false})),
            "cpu*1 v6e-a*4 v6e-b*4");
}

TEST(Output, ShowsEachPodAndKeepsTextAsText) {
  const Outcome outcome{
      .pods = {{"ns", "a", "n", "g", "s", ""}, {"ns", "b", "", "", "", "no\x1b\""}}};
  EXPECT_EQ(to_json(outcome), R"({"pods": [
  {"namespace":"ns","name":"a","node":"n","gang":"g","slice":"s","reason":null},
  {"namespace":"ns","name":"b","node":null,"gang":null,"slice":null,"reason":"no\u001b\""}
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

TEST(Rules, AGangSpreadsTurnByTurn) {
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
