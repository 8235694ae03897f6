#include "kube/decoding/decode.h"
#include "simulate/simulate.h"

// Workloads' own specs, from YAML through the decoder to the engine.
namespace slicepack::simulate {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

constexpr std::string_view kOnGpus =
    "{spec: {schedulerName: slicepack, containers: [{name: c, resources: {limits: "
    "{nvidia.com/gpu: 8}}}]}}";
constexpr std::string_view kOnCpus = "{spec: {schedulerName: slicepack, containers: [{name: c}]}}";

// $GPU and $CPU stand for pod templates.
Outcome on_gpu_nodes(int count, std::string text) {
  for (const auto& [word, pod] : {std::pair("$GPU", kOnGpus), {"$CPU", kOnCpus}}) {
    if (text.contains(word)) text = edit(text, word, pod);
  }
  for (int i = 0; i < count; ++i) {
    text += fmt::format(
        "\n---\n{{kind: Node, metadata: {{name: n{}}}, status: {{allocatable: "
        "{{nvidia.com/gpu: 8}}}}}}",
        i);
  }
  return run(scenario_of({text}).value(), {});
}

std::string object_of(std::string_view kind, std::string_view spec) {
  return fmt::format("{{kind: {}, metadata: {{name: w}}, spec: {{{}}}}}", kind, spec);
}

TEST(GpuGangs, StartWholeOrNotAtAll) {
  struct Case {
    std::string_view kind;
    std::string_view spec;
    int nodes;  // That its gang needs.
    size_t without_gpus = 0;
  };
  for (const Case& each : std::vector<Case>{
           {"JobSet",
            "replicatedJobs: [{name: a, template: {spec: {parallelism: 2, template: $GPU}}}]", 2},
           {"JobSet",
            "replicatedJobs: [{name: h, template: {spec: {template: $CPU}}},"
            " {name: a, replicas: 2, template: {spec: {parallelism: 2, template: $GPU}}}]",
            4},
           {"LeaderWorkerSet", "leaderWorkerTemplate: {size: 2, workerTemplate: $GPU}", 2},
           {"LeaderWorkerSet",
            "startupPolicy: LeaderReady, leaderWorkerTemplate: {size: 3, workerTemplate: $GPU}", 3},
           {"LeaderWorkerSet",
            "leaderWorkerTemplate: {size: 3, leaderTemplate: $CPU, workerTemplate: $GPU}", 2, 1},
           {"MPIJob",
            "mpiReplicaSpecs: {Launcher: {template: $CPU}, Worker: {replicas: 2, template: $GPU}}",
            2, 1},
           {"PyTorchJob",
            "pytorchReplicaSpecs: {Master: {template: $GPU}, Worker: {replicas: 2, template: "
            "$GPU}}",
            3},
       }) {
    SCOPED_TRACE(each.spec);
    const std::string text = object_of(each.kind, each.spec);
    EXPECT_EQ(on_gpu_nodes(each.nodes - 1, text).placed(), each.without_gpus);
    const Outcome whole = on_gpu_nodes(each.nodes, text);
    EXPECT_EQ(whole.placed(), whole.pods.size());
  }
}

TEST(GpuGangs, AnElasticJobStartsWithItsMinimum) {
  for (const std::string minimum :
       {"elasticPolicy: {minReplicas: 2}", "runPolicy: {schedulingPolicy: {minAvailable: 2}}"}) {
    const std::string text = object_of(
        "PyTorchJob", minimum + ", pytorchReplicaSpecs: {Worker: {replicas: 4, template: $GPU}}");
    const Outcome short_of_it = on_gpu_nodes(1, text);
    EXPECT_EQ(short_of_it.placed(), 0);
    EXPECT_THAT(short_of_it.pods.back().reason, HasSubstr("beyond its elastic job's minimum"));
    for (const int nodes : {2, 3, 4}) EXPECT_EQ(on_gpu_nodes(nodes, text).placed(), nodes);
  }
}

TEST(GpuGangs, SweepsAndThoseThatOptOutArePlacedSingly) {
  const std::string alone =
      edit(std::string(kOnGpus),
           "{spec:", "{metadata: {annotations: {slicepack.io/gang-size: '1'}}, spec:");
  for (const std::string& text : {
           object_of("Job", "parallelism: 2, template: $GPU"),
           object_of(
               "JobSet",
               "replicatedJobs: [{name: a, replicas: 2, template: {spec: {template: $GPU}}}]"),
           object_of("JobSet",
                     "replicatedJobs: [{name: a, template: {spec: {parallelism: 2, completions: 9, "
                     "template: $GPU}}}]"),
           object_of("JobSet",
                     "replicatedJobs: [{name: a, template: {spec: {parallelism: 2, template: " +
                         alone + "}}}]"),
           object_of("LeaderWorkerSet",
                     "leaderWorkerTemplate: {size: 2, workerTemplate: " + alone + "}"),
           object_of("JAXJob", "jaxReplicaSpecs: {Worker: {replicas: 2, template: " + alone + "}}"),
       }) {
    EXPECT_EQ(on_gpu_nodes(1, text).placed(), 1) << text;
  }
}

TEST(GpuGangs, AnAnnotationOnOneTemplateTurnsThemOffForTheWholeWorkload) {
  const auto sized = [](std::string_view size) {
    return edit(
        std::string(kOnGpus), "{spec:",
        fmt::format("{{metadata: {{annotations: {{slicepack.io/gang-size: '{}'}}}}, spec:", size));
  };
  const auto torch = [](const std::string& workers) {
    return object_of(
        "PyTorchJob",
        "pytorchReplicaSpecs: {Master: {template: $GPU}, Worker: {replicas: 2, template: " +
            workers + "}}");
  };
  for (const std::string& text :
       {torch(sized("1")), torch(sized("2")),
        torch(edit(std::string(kOnGpus), "slicepack", "other")),
        object_of("LeaderWorkerSet",
                  "leaderWorkerTemplate: {size: 3, leaderTemplate: $GPU, workerTemplate: " +
                      sized("1") + "}")}) {
    EXPECT_EQ(on_gpu_nodes(3, text).placed(), 3) << text;
    EXPECT_EQ(on_gpu_nodes(1, text).placed(), 1) << text;
  }
}

TEST(GpuGangs, SubgroupsStartTogether) {
  for (const int subgroup : {1, 2}) {
    for (const auto& [leader, nodes] : {std::pair("$CPU", 3), {"$GPU", 4}}) {
      const std::string text = object_of(
          "LeaderWorkerSet",
          fmt::format("leaderWorkerTemplate: {{size: 4, subGroupPolicy: {{subGroupSize: {}}}, "
                      "leaderTemplate: {}, workerTemplate: {}}}",
                      subgroup, leader, kOnGpus));
      EXPECT_EQ(on_gpu_nodes(nodes, text).placed(), 4) << text;
      EXPECT_EQ(on_gpu_nodes(nodes - 1, text).placed(), 4 - nodes) << text;
    }
  }
}

TEST(GpuGangs, OneThatDoesNotFitRulesOutNoOtherPod) {
  const std::string large = object_of(
      "JobSet", "replicatedJobs: [{name: a, template: {spec: {parallelism: 2, template: $GPU}}}]");
  const std::string small =
      fmt::format("{{kind: Job, metadata: {{name: z}}, spec: {{template: {}}}}}", kOnGpus);
  EXPECT_EQ(on_gpu_nodes(1, large + "\n---\n" + small).placed(), 1);
}

TEST(UnknownWorkloads, AreNotPassedOverInSilence) {
  const std::string unknown =
      "{apiVersion: example.com/v1, kind: Sweep, metadata: {name: s}, spec: ";
  const Outcome outcome = on_gpu_nodes(1, unknown + "{trial: $GPU}}");
  EXPECT_TRUE(outcome.has_skipped_workload);
  EXPECT_THAT(outcome.notes, Contains(HasSubstr("Sweep s")));
  EXPECT_TRUE(on_gpu_nodes(1, "{kind: TrainJob, metadata: {name: t}}").has_skipped_workload);
  EXPECT_TRUE(on_gpu_nodes(1, unknown + "{workflowTemplateRef: {name: t}}}").has_skipped_workload);
  EXPECT_FALSE(on_gpu_nodes(1, unknown + "{interval: 5s}}").has_skipped_workload);
  EXPECT_FALSE(on_gpu_nodes(1, unknown +
                                   "{trial: $GPU}}\n---\n{kind: Job, metadata: {name: j, "
                                   "ownerReferences: [{kind: Sweep, name: s, controller: true}]}, "
                                   "spec: {template: $GPU}}")
                   .has_skipped_workload);
}

TEST(Agreement, APodIsReadAsTheSchedulerReadsIt) {
  const std::string json =
      R"({"kind": "Pod", "metadata": {"name": "p", "namespace": "n", "uid": "u",
    "creationTimestamp": "2025-01-02T03:04:05Z",
    "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "j", "controller": true}]},
    "spec": {"hostNetwork": true, "hostUsers": false, "schedulingGroup": {"podGroupName": "g"},
      "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{}]}},
      "volumes": [{"name": "v", "iscsi": {}}], "somethingNew": 1,
      "containers": [{"name": "c", "restartPolicyRules": [{"action": "RestartAllContainers"}],
        "env": [{"name": "MEGASCALE_NUM_SLICES", "value": "2"}, {"name": "OTHER", "value": "x"}]}]}})";
  for (const std::string& text :
       {json, edit(json, R"("volumes": [{"name": "v", "iscsi": {}}], )", "")})
    EXPECT_TRUE(scenario_of({text}).value().arrivals.at(0).at(0) == decode_pod(text).value());
}

TEST(Agreement, AClassThatNeverPreemptsIsHeeded) {
  const Scenario scenario =
      scenario_of(
          {"{kind: PriorityClass, metadata: {name: polite}, value: 9, preemptionPolicy: Never}",
           "{kind: Pod, metadata: {name: p}, spec: {priorityClassName: polite}}"})
          .value();
  EXPECT_FALSE(scenario.arrivals.at(0).at(0).may_preempt);
}

}  // namespace
}  // namespace slicepack::simulate
