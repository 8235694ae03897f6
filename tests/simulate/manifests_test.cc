#include "simulate/simulate.h"

namespace slicepack::simulate {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::StartsWith;

Scenario read(const std::string& text) {
  auto scenario = scenario_of({text});
  EXPECT_TRUE(scenario) << scenario.error();
  return scenario.value_or(Scenario{});
}

std::vector<Pod> pods_of(const std::string& text) {
  std::vector<Pod> pods;
  for (const auto& arrival : read(text).arrivals) pods.append_range(arrival);
  return pods;
}

std::vector<std::string> names_of(const std::string& text) {
  std::vector<std::string> names;
  for (const Pod& pod : pods_of(text)) names.push_back(pod.ref.name);
  return names;
}

std::string pod(std::string_view name, std::string_view spec = "") {
  return fmt::format("---\nkind: Pod\nmetadata: {{name: {}}}\nspec: {{{}}}\n", name, spec);
}

std::string workload(std::string_view kind, std::string_view spec) {
  return fmt::format(
      "---\nkind: {}\nmetadata: {{name: w}}\nspec: {{template: {{spec: {{containers: [{{}}]}}}}, "
      "{}}}\n",
      kind, spec);
}

TEST(Manifests, ReadsEveryFormOfList) {
  for (const char* text : {
           "items: [{kind: Pod, metadata: {name: a}}, {kind: Pod, metadata: {name: b}}]\nkind: "
           "List",
           "items: [{metadata: {name: a}}, {metadata: {name: b}}]\nkind: PodList",
           R"([{"kind":"Pod","metadata":{"name":"a"}},{"kind":"Pod","metadata":{"name":"b"}}])",
           R"({"kind":"Pod","metadata":{"name":"a"}} {"kind":"Pod","metadata":{"name":"b"}})",
           "kind: Pod\nmetadata: {name: a}\n---\n---\nkind: List\nitems:\n---\n"
           "kind: List\nitems: [{kind: List, items: [{kind: Pod, metadata: {name: b}}]}]",
       }) {
    EXPECT_THAT(names_of(text), ElementsAre("a", "b")) << text;
  }
}

TEST(Manifests, KeepsTextAsTypedAndReadsQuotedNumbers) {
  const Scenario scenario = read(R"(
kind: Node
metadata: {name: 007, labels: {version: 1.10, spot: no}}
spec: {unschedulable: yes}
status: {capacity: {cpu: 1.5}, conditions: [{type: Ready, status: False}]}
)");
  ASSERT_THAT(scenario.nodes, SizeIs(1));
  const Node& node = scenario.nodes[0];
  EXPECT_EQ(node.name, "007");
  EXPECT_EQ(node.labels, (Labels{{"version", "1.10"}, {"spot", "no"}}));
  EXPECT_EQ(node.allocatable, (Resources{{kCpu, 1500}, {kPods, 110}}));
  EXPECT_TRUE(node.cordoned);
  EXPECT_FALSE(node.ready);
  EXPECT_THAT(pods_of(workload("Deployment", "replicas: '3'")), SizeIs(3));
}

TEST(Admission, FillsInRequestsAndTolerations) {
  const Pod admitted = pods_of(pod("p", R"(
    resources: {limits: {cpu: 9, memory: 2k}},
    initContainers: [{resources: {limits: {example.com/key: 1}}}],
    containers: [{resources: {requests: {cpu: 1}, limits: {cpu: 2, google.com/tpu: 4}}}])"))
                           .at(0);
  EXPECT_EQ(admitted.ref.ns, "default");
  EXPECT_EQ(
      admitted.requests,
      (Resources{{kCpu, 1000}, {kMemory, 2000}, {kTpu, 4}, {"example.com/key", 1}, {kPods, 1}}));
  ASSERT_THAT(admitted.tolerations, SizeIs(2));
  EXPECT_TRUE(admitted.tolerations[0].tolerates({std::string(kTpu), "present", "NoSchedule"}));
}

TEST(Admission, ResolvesPriorityClassesWhereverTheyAre) {
  const std::string text =
      pod("named", "priorityClassName: high") + pod("plain") +
      pod("seen", "priorityClassName: live") + pod("lost", "priorityClassName: gone") +
      pod("running", "nodeName: n, priorityClassName: live, priority: 7") +
      "---\n{kind: PriorityClass, metadata: {name: high}, value: 100}\n"
      "---\n{kind: PriorityClass, metadata: {name: usual}, value: 5, globalDefault: true}\n";
  std::vector<int> priorities;
  for (const Pod& admitted : pods_of(text)) priorities.push_back(admitted.priority);
  EXPECT_THAT(priorities, ElementsAre(100, 5, 7, 0));
  EXPECT_THAT(read(text).notes, Contains(StartsWith("PriorityClass gone is not in the input")));
}

TEST(Admission, ResolvesMatchLabelKeysAfterTheControllersLabels) {
  const Pod admitted = pods_of(edit(workload("Job", ""), "containers:", R"(
    affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
      {labelSelector: {}, topologyKey: zone, matchLabelKeys: [job-name, absent]}]}}, containers:)"))
                           .at(0);
  EXPECT_EQ(admitted.rules->affinity.at(0).selector,
            (PodSelector{{"job-name", Operator::kIn, {"w"}}}));
}

TEST(Expansion, MakesAsManyPodsAsTheControllerWould) {
  EXPECT_THAT(names_of(workload("Job", "")), ElementsAre("w-0"));
  EXPECT_THAT(names_of(workload("Job", "parallelism: 9, completions: 2")), SizeIs(2));
  EXPECT_THAT(names_of(workload("Job", "completions: 9")), SizeIs(1));
  EXPECT_THAT(names_of(workload("Job", "parallelism: 2, suspend: true")), SizeIs(2));
  EXPECT_THAT(names_of(workload("ReplicaSet", "replicas: 0")), IsEmpty());
  EXPECT_THAT(names_of(workload("StatefulSet", "replicas: 2, ordinals: {start: 4}")),
              ElementsAre("w-4", "w-5"));
  EXPECT_THAT(names_of(workload("Job", "") + workload("Deployment", "")),
              ElementsAre("w-0", "w-0-x1"));
  EXPECT_THAT(names_of(edit(example("raycluster"), "replicas: 2", "minReplicas: 3")), SizeIs(13));
  EXPECT_THAT(
      names_of(edit(example("raycluster"), "replicas: 2", "replicas: 2\n      maxReplicas: 1")),
      SizeIs(5));
}

TEST(Expansion, ChargesRaysAutoscaler) {
  const std::string cluster = example("raycluster") + "  enableInTreeAutoscaling: true\n";
  EXPECT_EQ(pods_of(cluster).at(0).requests.get(kCpu), 4500);
  const Pod head =
      pods_of(cluster + "  autoscalerOptions: {resources: {limits: {cpu: 2}}}\n").at(0);
  EXPECT_EQ(head.requests.get(kCpu), 6000);
  EXPECT_EQ(head.requests.get(kPods), 1);
}

TEST(Expansion, SkipsWorkloadsThatAreAlreadyThere) {
  const auto running = [](std::string_view metadata) {
    return fmt::format("\n---\n{{kind: Pod, metadata: {{name: p, {}}}, spec: {{nodeName: n}}}}",
                       metadata);
  };
  for (const auto& [name, metadata] : std::vector<std::pair<std::string, std::string>>{
           {"job", "ownerReferences: [{kind: Job, name: train, controller: true}]"},
           {"deployment",
            "ownerReferences: [{kind: ReplicaSet, name: embed-7f, controller: true}]"},
           {"jobset", "labels: {jobset.sigs.k8s.io/jobset-name: pretrain}"},
           {"leaderworkerset", "labels: {leaderworkerset.sigs.k8s.io/name: serve}"},
           {"rayjob", "labels: {ray.io/cluster: batch-raycluster-x7k2p}"},
           {"rayservice", "labels: {ray.io/cluster: chat-x7k2p}"}}) {
    const Scenario scenario = read(example(name) + running(metadata));
    EXPECT_THAT(scenario.arrivals, IsEmpty()) << name;
    EXPECT_THAT(scenario.notes, Contains(HasSubstr("already in the input")));
    EXPECT_THAT(read(example(name) + running("namespace: other, " + metadata)).arrivals, SizeIs(1));
  }
  EXPECT_THAT(pods_of(example("job") + "status: {conditions: [{type: Complete, status: 'True'}]}"),
              IsEmpty());
  const std::string child = edit(workload("ReplicaSet", ""), "name: w",
                                 "name: w-7f, ownerReferences: [{kind: Deployment, name: w, "
                                 "controller: true}]");
  EXPECT_THAT(pods_of(child + workload("Deployment", "")), SizeIs(1));
}

TEST(Expansion, StopsAtItsAllowance) {
  const auto error = [](const std::string& text, Allowance allowance) {
    Manifests manifests;
    EXPECT_TRUE(manifests.read(text, "f"));
    return std::move(manifests).finish(allowance).error_or("accepted");
  };
  EXPECT_EQ(error(example("job"), {.pods = 4}), "accepted");
  EXPECT_THAT(error(example("job"), {.pods = 3}),
              StartsWith("f:6: Job train: spec takes the input"));
  EXPECT_THAT(error(example("job"), {.bytes = 1000}), HasSubstr("expands to over"));
  const std::string idle = edit(example("jobset"), "parallelism: 4", "parallelism: 0");
  EXPECT_THAT(error(idle, {.pods = 1}), HasSubstr("past the limit"));
}

TEST(Manifests, NewPodsAreYoungerThanTheSnapshots) {
  const auto pods =
      pods_of(pod("first") + pod("second") + pod("old, creationTimestamp: 2025-01-02T03:04:05Z"));
  EXPECT_LT(pods.at(2).created, pods[0].created);
  EXPECT_LT(pods[0].created, pods[1].created);
}

TEST(Manifests, SaysWhatItLeavesOut) {
  const Scenario scenario =
      read("kind: Service\n---\n{apiVersion: batch.volcano.sh/v1alpha1, kind: Job}\n" + pod("p") +
           pod("p", "volumes: [{persistentVolumeClaim: {claimName: c}}]"));
  EXPECT_THAT(scenario.notes,
              ElementsAre(HasSubstr("Job of batch.volcano.sh/v1alpha1"),
                          "uses volumes, which the simulation does not evaluate: Pod p",
                          StartsWith("the input has no Node"), "skipped 1 object of kind Service",
                          "given more than once, so the last counts: Pod p"));
}

TEST(Manifests, PointsOutWhatHasNoEffect) {
  const std::string job =
      edit(example("job"), "name: train", "name: train\n  annotations: {slicepack.io/gang: g}");
  EXPECT_THAT(
      scenario_of({job, ""}).value().notes,
      AllOf(Contains(HasSubstr("counts only on its pod template")), Contains("no object in f2")));
}

TEST(Manifests, FaultsNameTheFileLineAndCause) {
  const std::string job = example("job");
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {edit(job, "tpu: 4", "tpu: four"), 22, "limits.google.com/tpu is wrong: \"four\" is not"},
      {edit(job, "tpu: 4", "tpu: 010"), 22, "without a leading zero"},
      {edit(job, "limits:", "limit:"), 21, "did you mean limits?"},
      {edit(job, "nodeSelector", "nodeselector"), 14, "did you mean nodeSelector?"},
      {edit(job, "parallelism", "paralelism"), 8, "Job train: spec.paralelism is an unknown key"},
      {edit(job, "parallelism: 4", "parallelism: -4"), 8, "must be a whole number from 0"},
      {edit(job, "completions", "parallelism"), 9, "is repeated; it is first on line 8"},
      {edit(job, "image:", "nodeSelector:"), 19, "belongs in the pod's spec"},
      {edit(job, "completionMode:", "nodeSelector:"), 7, "belongs in the pod's spec"},
      {edit(job, "  limits:\n  ", "limits:\n"), 21, "belongs under resources"},
      {pod("p", "resources: {limits: {google.com/tpu: 4}}"), 4, "belongs in a container's"},
      {edit(job, "kind: Job", "kind: Ｊｏｂ"), 3, "must be ASCII letters"},
      {edit(job, "kind: Job", "kind: job"), 3, "did you mean Job?"},
      {edit(job, "batch/v1", "apps/v1"), 2, "must be in the group batch"},
      {edit(job, "name: train", ""), 4, "metadata.name is missing"},
      {job + job, 25, "put '---' between objects"},
      {"replicas: 3", 1, "kind is missing"},
      {"some text", 1, "must be a Kubernetes object"},
      {pod("p, annotations: {slicepack.io/label-selector: {a: b}}"), 3, "put it in quotes"},
      {pod("p", "tolerations: [{operator: exists}]"), 4, "must be one of Equal, Exists"},
      {workload("Deployment", "replicas: 99999999"), 4, "from 0 to 250000"},

  };
  for (const auto& [text, line, cause] : cases) {
    EXPECT_THAT(scenario_of({text}).error_or("accepted"),
                AllOf(StartsWith(fmt::format("f1:{}: ", line)), HasSubstr(cause)));
  }
  EXPECT_EQ(scenario_of({"# nothing"}).error(),
            "the input holds no Kubernetes object: nothing is in f1");
  // A repeat in a field that placement does not read is no reason to refuse.
  EXPECT_THAT(pods_of(edit(job, "image:", "image: old\n          image:")), SizeIs(4));
}

}  // namespace
}  // namespace slicepack::simulate
