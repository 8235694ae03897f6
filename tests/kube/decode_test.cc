#include "kube/decoding/decode.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "kube/decoding/decode_catalog.h"
#include "kube/decoding/timestamp.h"
#include "model/quantity.h"
#include "model/time_text.h"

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
  EXPECT_TRUE(pod.terminating && pod.gated && !pod.resource_claims.empty());
  EXPECT_FALSE(pod.may_preempt || pod.permanent || pod.node_affinity);
}

TEST(DecodePod, ReadsTheGracePeriodAndClampsAnAbsurdOne) {
  const auto with = [](std::string_view seconds) {
    return pod_with(fmt::format(R"("terminationGracePeriodSeconds":{})", seconds));
  };
  EXPECT_EQ(with("null").grace_period, 30s);
  EXPECT_EQ(with("0").grace_period, 0s);
  EXPECT_EQ(with("86400").grace_period, 24h);
  EXPECT_EQ(with("-5").grace_period, 1s);
  EXPECT_EQ(with("9223372036854775807").grace_period, std::chrono::years(10));
  EXPECT_THAT(with(R"("1h")").decode_fault, HasSubstr("terminationGracePeriodSeconds"));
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
      {"a pod that has not shrunk yet", one + R"(,"resources":{"requests":{"cpu":2}})",
       R"("resources":{"requests":{"cpu":3}},"allocatedResources":{"cpu":4})", 4000},
      {"a pod that cannot grow", one + R"(,"resources":{"requests":{"cpu":9}})",
       R"("resources":{"requests":{"cpu":3}},"conditions":[{"type":"PodResizePending","reason":"Infeasible"}])",
       3000},
      {"a pod's status counts only for pod-level requests", one,
       R"("resources":{"requests":{"cpu":3}})", 1000},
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

TEST(DecodePod, ComparesTaintsForGtAndLtTolerations) {
  const auto tolerates = [](std::string_view op, const std::string& value) {
    return pod_with(
               fmt::format(R"("tolerations":[{{"key":"k","operator":"{}","value":"900"}}])", op))
        .tolerations.at(0)
        .tolerates({"k", value, "NoSchedule"});
  };
  EXPECT_TRUE(tolerates("Gt", "950") && tolerates("Lt", "-1"));
  for (const char* value : {"900", "850", "0950", "+950", "high", ""})
    EXPECT_FALSE(tolerates("Gt", value)) << value;
  EXPECT_FALSE(tolerates("Lt", "900") || tolerates("Lt", "950"));
}

TEST(DecodePod, ReadsItsRules) {
  const Pod pod = pod_with(R"("hostNetwork":true,
    "initContainers":[{"ports":[{"containerPort":1}]},
                      {"restartPolicy":"Always","ports":[{"containerPort":2,"protocol":"UDP"}]}],
    "containers":[{"ports":[{"hostPort":3,"hostIP":"0.0.0.0"}]}],
    "affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[
      {"topologyKey":"k","labelSelector":{"matchLabels":{"a":"b"}},"namespaces":["x"],"namespaceSelector":{}}]}},
    "topologySpreadConstraints":[{"maxSkew":2,"topologyKey":"z","whenUnsatisfiable":"DoNotSchedule",
      "labelSelector":{},"minDomains":3,"nodeTaintsPolicy":"Honor"}],
    "volumes":[{"name":"a","persistentVolumeClaim":{"claimName":"c"}},{"name":"b","ephemeral":{}},
               {"name":"c","csi":{"driver":"gcsfuse.csi.storage.gke.io"}},{"name":"d","emptyDir":{}}])");
  EXPECT_EQ(*pod.rules,
            (PodRules{.host_ports = {{2, "UDP"}, {3}},
                      .anti_affinity = {{{{"a", Operator::kIn, {"b"}}}, "k", {"x"}, PodSelector()}},
                      .spread = {{{}, "z", 2, 3, true, true}},
                      .claims = {{"c"}, {"p-b", "team/p"}}}));
}

TEST(DecodePod, FailsClosedOnWhatItDoesNotKnow) {
  const struct {
    std::string_view spec;
    std::string_view code;
    std::string_view text;
  } cases[] = {
      {R"("placement":{})", "unknown_field", "spec.placement"},
      {R"("containers":[{"resources":{"burst":1}}])", "unknown_field",
       "spec.containers.resources.burst"},
      {R"("affinity":{"rackAffinity":{}})", "unknown_field", "spec.affinity.rackAffinity"},
      {R"("topologySpreadConstraints":[{"weight":1}])", "unknown_field", "weight"},
      {R"("tolerations":[{"operator":"Matches"}])", "unknown_operator", "Matches"},
      {R"("topologySpreadConstraints":[{"whenUnsatisfiable":"Wait"}])", "unknown_operator", "Wait"},
      {R"("affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{
          "nodeSelectorTerms":[{"matchExpressions":[{"key":"k","operator":"SemverGt"}]}]}}})",
       "unknown_operator", "SemverGt"},
      {R"("volumes":[{"name":"v","tape":{}}])", "volume_type", "tape"},
      {R"("volumes":[{"name":"v","iscsi":{}}])", "volume_type", "iscsi"},
      {R"("volumes":[{"name":"v","gcePersistentDisk":{}}])", "volume_type", "gcePersistentDisk"},
      {R"("resourceClaims":[{"name":"c"}])", "resource_claims", "spec.resourceClaims"},
      {R"("containers":[{"restartPolicyRules":[{"action":"Reboot"}]}])", "unknown_operator",
       "Reboot"},
      {R"("containers":[{"volumeMounts":[{"name":"v","idMap":{}}]}])", "unknown_field",
       "spec.containers.volumeMounts.idMap"},
      {R"("schedulingGroup":{})", "scheduling_group", "group"},
      {R"("schedulingGroup":{},"placement":{})", "unknown_field", "placement"},
  };
  for (const auto& each : cases) {
    const Pod pod = pod_with(each.spec);
    EXPECT_EQ(pod.decode_fault, "") << each.spec;
    ASSERT_TRUE(pod.rules->unmodelled) << each.spec;
    EXPECT_EQ(pod.rules->unmodelled->code(), each.code);
    EXPECT_THAT(pod.rules->unmodelled->text, HasSubstr(std::string(each.text)));
  }
  EXPECT_FALSE(pod_with(R"("placement":null,"dnsConfig":{"anything":1})").rules->unmodelled);
}

TEST(DecodePod, KnowsTheFeaturesThatItsNodeMustDeclare) {
  const Pod pod = pod_with(R"("hostNetwork":true,"hostUsers":false,
      "initContainers":[{"restartPolicyRules":[{"action":"RestartAllContainers","exitCodes":{}}]}],
      "containers":[{"restartPolicyRules":[{"action":"Restart"}],
                     "volumeMounts":[{"name":"v","bindMountOptions":["noexec"]}]}])");
  EXPECT_THAT(pod.rules->node_features,
              ElementsAre("RestartAllContainersOnContainerExits",
                          "UserNamespacesHostNetworkSupport", "VolumeBindMountOptions"));
  EXPECT_FALSE(pod.rules->unmodelled);
}

TEST(DecodeCatalog, EachObjectThatARuleReadsNamesAFieldThatItDoesNotKnow) {
  using enum CatalogKind;
  const struct {
    CatalogKind kind;
    std::string_view members;
    std::string_view path;
  } cases[] = {
      {kClaim, R"("spec":{"volumeName":"v","novel":1})", "spec.novel"},
      {kVolume, R"("spec":{"nodeAffinity":{"novel":1}})", "spec.nodeAffinity.novel"},
      {kStorageClass, R"("provisioner":"p","novel":1)", "novel"},
      {kCsiNode, R"("spec":{"drivers":[{"name":"d","novel":1}]})", "spec.drivers.novel"},
      {kCsiNode, R"("spec":{"drivers":[{"allocatable":{"novel":1}}]})",
       "spec.drivers.allocatable.novel"},
      {kCsiDriver, R"("spec":{"attachRequired":true,"novel":1})", "spec.novel"},
      {kAttachment, R"("spec":{"novel":1})", "spec.novel"},
      {kDeviceClass, R"("spec":{"novel":1})", "spec.novel"},
      {kDeviceTaintRule, R"("spec":{"deviceSelector":{"novel":1}})", "spec.deviceSelector.novel"},
      {kResourceSlice, R"("spec":{"nodeName":"n","novel":1})", "spec.novel"},
      {kResourceSlice, R"("spec":{"nodeName":"n","devices":[{"novel":1}]})", "spec.devices.novel"},
      {kResourceClaim, R"("spec":{"devices":{"requests":[{"exactly":{"novel":1}}]}})",
       "spec.devices.requests.exactly.novel"},
  };
  const auto remark = [](const auto& object) -> std::string {
    if constexpr (requires { object.unmodelled; }) return object.unmodelled;
    if constexpr (requires { object.unmodelled_field; }) return object.unmodelled_field;
    return "";
  };
  for (const auto& each : cases) {
    JsonParser parser;
    const std::string text = fmt::format(R"({{"metadata":{{"name":"x"}},{}}})", each.members);
    EXPECT_THAT(
        std::visit(remark, decode_catalog_object(each.kind, parser.parse(text).value()).value()),
        HasSubstr(std::string(each.path)));
  }
  EXPECT_EQ(
      decode_node(R"({"metadata":{"name":"n"},"spec":{"podCIDR":"c","novel":1}})")->unknown_field,
      "novel");
}

TEST(DecodePod, ABoundPodsUnknownAntiAffinityIsUncertain) {
  for (const char* odd :
       {R"("scope":"rack")",
        R"("labelSelector":{"matchExpressions":[{"key":"k","operator":"Like"}]})"}) {
    const Pod pod = pod_with(fmt::format(R"("nodeName":"n","affinity":{{"podAntiAffinity":{{
        "requiredDuringSchedulingIgnoredDuringExecution":[{{{}}}]}}}})",
                                         odd));
    EXPECT_TRUE(pod.rules->anti_affinity.at(0).uncertain) << odd;
  }
}

TEST(DecodePod, NotesPreferences) {
  for (
      const char* spec :
      {R"("topologySpreadConstraints":[{"whenUnsatisfiable":"ScheduleAnyway"}])",
       R"("affinity":{"nodeAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":[{}]}})",
       R"("affinity":{"podAntiAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":[{}]}})"}) {
    EXPECT_EQ(*pod_with(spec).rules, PodRules{.has_preferences = true}) << spec;
  }
}

TEST(DecodeCatalog, AVolumeSaysWhatIsNotModelledOfIt) {
  const auto volume = [](std::string_view spec) {
    JsonParser parser;
    const std::string text = fmt::format(
        R"({{"metadata":{{"name":"v","labels":{{"topology.kubernetes.io/zone":"a__b"}}}},"spec":{{{}}}}})",
        spec);
    return std::get<PersistentVolume>(
        decode_catalog_object(CatalogKind::kVolume, parser.parse(text).value()).value());
  };
  const PersistentVolume known = volume(R"("csi":{"driver":"d","volumeHandle":"h"},"capacity":{})");
  EXPECT_EQ(known.csi, (CsiVolume{"d", "h"}));
  EXPECT_THAT(known.zones.at(0).values, ElementsAre("a", "b"));
  EXPECT_THAT(known.unmodelled, IsEmpty());
  EXPECT_EQ(volume(R"("azureDisk":{})").unmodelled, "is of the in-tree type azureDisk");
  EXPECT_THAT(volume(R"("tape":{})").unmodelled, HasSubstr("tape"));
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
                  .ready = false,
                  .discouraged = true}));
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
