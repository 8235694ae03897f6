#include "kube/decoding/decode.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "kube/decoding/timestamp.h"
#include "model/quantity.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Pod pod_with(std::string_view spec, std::string_view status = "") {
  return decode_pod(fmt::format(R"({{"metadata":{{"name":"p","namespace":"team"}},)"
                                R"("spec":{{{}}},"status":{{{}}}}})",
                                spec, status))
      .value();
}

std::string container(std::string_view cpu, std::string_view more = "") {
  return fmt::format(R"({{"resources":{{"requests":{{"cpu":{}}}}}{}}})", cpu, more);
}

TEST(DecodePod, ReadsTheFieldsThatSchedulingUses) {
  const Pod pod = decode_pod(R"({
    "status": {"phase": "Failed", "nominatedNodeName": "n2", "conditions": [
      {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "full"}]},
    "metadata": {"name": "a", "namespace": "team", "uid": "u1", "labels": {"app": "x", "n": 7},
      "creationTimestamp": "1970-01-02T00:00:00Z", "deletionTimestamp": "1970-01-03T00:00:00Z",
      "annotations": {"slicepack.io/gang": "g", "example.com/large": "..."},
      "ownerReferences": [{"kind": "Job", "name": "j", "uid": "u2", "controller": true},
                          {"kind": "ConfigMap", "name": "c", "uid": "u3"}]},
    "spec": {"schedulerName": "slicepack", "nodeName": "n1", "priority": -5,
      "preemptionPolicy": "Never", "nodeSelector": {"zone": "a"},
      "schedulingGates": [{"name": "g"}], "resourceClaims": [{"name": "c"}],
      "tolerations": [{"operator": "Exists"}, {"key": "k", "value": "v", "effect": "NoExecute"}]}
  })")
                      .value();
  EXPECT_EQ(pod.decode_fault, "");
  EXPECT_EQ(pod.ref, (PodRef{"team", "a", "u1"}));
  EXPECT_EQ(pod.created, Time(24h));
  EXPECT_EQ(pod.labels, (Labels{{"app", "x"}, {"n", "7"}}));
  EXPECT_EQ(pod.annotations, (Labels{{"slicepack.io/gang", "g"}}));
  EXPECT_EQ(pod.controller->uid, "u2");
  EXPECT_EQ(pod.scheduler_name, "slicepack");
  EXPECT_EQ(pod.node, "n1");
  EXPECT_EQ(pod.nominated_node, "n2");
  EXPECT_EQ(pod.priority, -5);
  EXPECT_EQ(pod.phase, PodPhase::kFailed);
  EXPECT_EQ(pod.unschedulable_message, "full");
  EXPECT_EQ(pod.node_selector, (Labels{{"zone", "a"}}));
  EXPECT_THAT(pod.tolerations,
              ElementsAre(Toleration{.any_value = true}, Toleration{"k", "v", "NoExecute", false}));
  EXPECT_TRUE(pod.terminating && pod.gated && pod.has_resource_claims);
  EXPECT_FALSE(pod.may_preempt || pod.permanent || pod.node_affinity);
}

TEST(DecodePod, NullIsMissing) {
  const Pod pod = decode_pod(R"({"metadata": {"name": "a", "creationTimestamp": null,
      "labels": null}, "spec": {"containers": [{"resources": null}], "affinity": null},
      "status": null})")
                      .value();
  EXPECT_EQ(pod.decode_fault, "");
  EXPECT_EQ(pod.ref, (PodRef{"default", "a", "default/a"}));
  EXPECT_EQ(pod.requests, (Resources{{kPods, 1}}));
}

TEST(DecodePod, CountsRequestsAsKubeSchedulerDoes) {
  const std::string sidecar = container("2", R"(,"restartPolicy":"Always")");
  const std::string one = R"("containers":[)" + container("1", R"(,"name":"c")") + "]";
  const std::string resized = R"("containerStatuses":[{"name":"c","resources":)";
  const struct {
    std::string name;
    std::string spec;
    std::string status;
    int millicores;
  } cases[] = {
      {"containers add up, in any spelling",
       fmt::format(R"("containers":[{},{},{}])", container("0.1"), container(R"("250m")"),
                   container(R"("1e0")")),
       "", 1350},
      {"the largest init container wins",
       fmt::format(R"({},"initContainers":[{},{}])", one, container("3"), container("4")), "",
       4000},
      {"a sidecar runs beside the containers",
       fmt::format(R"({},"initContainers":[{}])", one, sidecar), "", 3000},
      {"an init container runs beside earlier sidecars",
       fmt::format(R"({},"initContainers":[{},{}])", one, sidecar, container("4")), "", 6000},
      {"but not beside later ones",
       fmt::format(R"({},"initContainers":[{},{}])", one, container("4"), sidecar), "", 4000},
      {"overhead is added", one + R"(,"overhead":{"cpu":"250m"})", "", 1250},
      {"pod-level requests replace the sum, before overhead",
       one + R"(,"resources":{"requests":{"cpu":5}},"overhead":{"cpu":1})", "", 6000},
      {"other pod-level requests leave it", one + R"(,"resources":{"requests":{"memory":1}})", "",
       1000},
      {"a container that has not shrunk yet", one, resized + R"({"requests":{"cpu":3}}}])", 3000},
      {"a container with more allocated", one, resized + R"({},"allocatedResources":{"cpu":2}}])",
       2000},
      {"a container that is to grow", one, resized + R"({"requests":{"cpu":0.5}}}])", 1000},
      {"a container that cannot grow", one,
       resized + R"({"requests":{"cpu":0.5}}}],)" +
           R"("conditions":[{"type":"PodResizePending","reason":"Infeasible"}])",
       500},
  };
  for (const auto& each : cases) {
    const Pod pod = pod_with(each.spec, each.status);
    EXPECT_EQ(pod.decode_fault, "") << each.name;
    EXPECT_EQ(pod.requests.get(kCpu), each.millicores) << each.name;
    EXPECT_EQ(pod.requests.get(kPods), 1) << each.name;
  }
}

TEST(DecodePod, AbsurdRequestsDoNotOverflow) {
  std::string containers = container(R"("1E")");
  for (int i = 0; i < 14; ++i) containers += "," + containers;
  EXPECT_EQ(pod_with(R"("containers":[)" + containers + "]").requests.get(kCpu), kMaxAmount);
}

TEST(DecodePod, ReadsNodeAffinity) {
  const Pod pod = pod_with(R"("affinity":{"nodeAffinity":{
      "requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[
        {"matchExpressions":[{"key":"n","operator":"Gt","values":[3]}]},
        {"matchFields":[{"key":"metadata.name","operator":"NotIn","values":["a"]}]}]}}})");
  ASSERT_EQ(pod.node_affinity->size(), 2);
  EXPECT_THAT(pod.node_affinity->at(0).expressions,
              ElementsAre(Requirement{"n", Operator::kGt, {"3"}}));
  EXPECT_THAT(pod.node_affinity->at(1).fields,
              ElementsAre(Requirement{"metadata.name", Operator::kNotIn, {"a"}}));
}

TEST(DecodePod, KeepsAffinityTermsThatCoverItsOwnNamespace) {
  const auto terms = [](std::string_view scope) {
    return pod_with(fmt::format(
                        R"("affinity":{{"podAffinity":{{)"
                        R"("requiredDuringSchedulingIgnoredDuringExecution":[{{"topologyKey":"k",)"
                        R"("labelSelector":{{"matchLabels":{{"a":"b"}},"matchExpressions":)"
                        R"([{{"key":"c","operator":"Exists"}}]}}{}}}]}}}})",
                        scope))
        .pod_affinity;
  };
  EXPECT_THAT(terms("").at(0).selector, ElementsAre(Requirement{"a", Operator::kIn, {"b"}},
                                                    Requirement{"c", Operator::kExists, {}}));
  for (const char* scope :
       {R"(,"namespaces":["x","team"])", R"(,"namespaces":["x"],"namespaceSelector":{})",
        R"(,"namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"team"}})"}) {
    EXPECT_EQ(terms(scope).size(), 1) << scope;
  }
  EXPECT_THAT(terms(R"(,"namespaces":["x"])"), IsEmpty());
  EXPECT_THAT(terms(R"(,"namespaceSelector":{"matchLabels":{"tier":"1"}})"), IsEmpty());
}

TEST(DecodePod, TellsOurEvictionMarkFromOthers) {
  const auto mark = [](std::string_view status, std::string_view reason, std::string_view text) {
    return pod_with("", fmt::format(R"("conditions":[{{"type":"DisruptionTarget","status":"{}",)"
                                    R"("reason":"{}","message":"{}"}}])",
                                    status, reason, text))
        .marked_for_eviction;
  };
  EXPECT_EQ(mark("True", "PreemptionByScheduler", "slicepack: x"), EvictionCause::kPreemption);
  EXPECT_EQ(mark("True", "RelocationBySlicepack", "slicepack: x"), EvictionCause::kRelocation);
  EXPECT_FALSE(mark("False", "PreemptionByScheduler", "slicepack: x"));
  EXPECT_FALSE(mark("True", "EvictionByEvictionAPI", "slicepack: x"));
  EXPECT_FALSE(mark("True", "PreemptionByScheduler", "default-scheduler: x"));
  // What kube-scheduler writes under the profile "slicepack".
  EXPECT_FALSE(mark("True", "PreemptionByScheduler",
                    "slicepack: preempting to accommodate a higher priority pod"));
}

TEST(DecodePod, DaemonSetAndStaticPodsArePermanent) {
  EXPECT_TRUE(decode_pod(R"({"metadata":{"name":"a","ownerReferences":[
      {"kind":"DaemonSet","controller":true}]}})")
                  ->permanent);
  EXPECT_TRUE(decode_pod(R"({"metadata":{"name":"a","annotations":{
      "kubernetes.io/config.mirror":"x"}}})")
                  ->permanent);
}

TEST(DecodePod, ABadFieldIsNamedAndTheRestIsKept) {
  const Pod pod = pod_with(fmt::format(R"("nodeName":"n","containers":[{},{}])",
                                       container(R"("lots")"), container("2")));
  EXPECT_THAT(pod.decode_fault, HasSubstr(R"(requests: "cpu": "lots" is not a quantity)"));
  EXPECT_EQ(pod.node, "n");
  EXPECT_EQ(pod.requests.get(kCpu), 2000);
  EXPECT_EQ(pod_with(R"("containers":{})").decode_fault, "containers: must be a list");
  EXPECT_THAT(pod_with(R"("priority":1e12)").decode_fault, HasSubstr("priority"));
  EXPECT_THAT(pod_with(R"("tolerations":[{"operator":"exists"}])").decode_fault,
              HasSubstr(R"("exists" is not Equal or Exists)"));
}

TEST(DecodePod, FailsWithoutAnIdentity) {
  for (const char* text : {"", "{", "[]", "null", R"({"metadata":{"name":{}}})"}) {
    EXPECT_FALSE(decode_pod(text)) << text;
  }
}

TEST(DecodeNode, ReadsRoomTaintsAndHealth) {
  EXPECT_EQ(decode_node(R"({"metadata":{"name":"n","labels":{"a":"b"}},
      "spec":{"unschedulable":true,"taints":[{"key":"soft","effect":"PreferNoSchedule"},
                                             {"key":"k","value":"v","effect":"NoSchedule"}]},
      "status":{"capacity":{"cpu":"9"},"allocatable":{"cpu":"7910m","google.com/tpu":4},
                "conditions":[{"type":"Ready","status":"Unknown"}]}})")
                .value(),
            (Node{.name = "n",
                  .labels = {{"a", "b"}},
                  .allocatable = {{kCpu, 7910}, {kTpu, 4}},
                  .taints = {{"k", "v", "NoSchedule"}},
                  .cordoned = true,
                  .ready = false}));
  EXPECT_EQ(decode_node(R"({"metadata":{"name":"n"},"status":{"capacity":{"cpu":1}}})").value(),
            (Node{.name = "n", .allocatable = {{kCpu, 1000}}}));
  EXPECT_THAT(
      decode_node(R"({"metadata":{"name":"n"},"status":{"allocatable":{"cpu":"-1"}}})").error(),
      HasSubstr("negative"));
}

TEST(DecodeBudget, AnEmptySelectorIsNotAMissingOne) {
  const auto all = decode_budget(
      R"({"metadata":{"name":"b"},"spec":{"selector":{}},"status":{"disruptionsAllowed":2}})");
  EXPECT_EQ(all->selector, PodSelector());
  EXPECT_EQ(all->disruptions_allowed, 2);
  EXPECT_FALSE(decode_budget(R"({"metadata":{"name":"b"},"spec":{}})")->selector);
}

TEST(Timestamp, ReadsFractionsAndOffsets) {
  EXPECT_EQ(parse_timestamp("1970-01-01T01:00:00.123456Z"), Time(1h + 123ms));
  EXPECT_EQ(parse_timestamp("1970-01-01T03:00:00+02:30"), Time(30min));
  EXPECT_EQ(format_timestamp(*parse_timestamp("2024-02-29T23:59:59.9Z")), "2024-02-29T23:59:59Z");
  for (const char* text : {"", "2023-02-29T00:00:00Z", "2024-01-01T00:00:00", "2024-01-01"}) {
    EXPECT_FALSE(parse_timestamp(text)) << text;
  }
}

}  // namespace
}  // namespace slicepack
