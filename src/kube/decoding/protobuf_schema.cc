#include "kube/decoding/protobuf_schema.h"

#include <array>

#include "kube/decoding/decode.h"
#include "model/keys.h"

// From generated.proto in k8s.io/api/core/v1 and k8s.io/apimachinery/pkg/apis/meta/v1.
namespace slicepack::protobuf {
namespace {

using enum Type;

constexpr Field one(uint32_t number, std::string_view name, Schema fields) {
  return {number, name, kMessage, fields.data(), fields.size()};
}

constexpr Field many(uint32_t number, std::string_view name, Schema fields) {
  return {number, name, kMessages, fields.data(), fields.size()};
}

constexpr auto kOwner = std::to_array<Field>(
    {{1, "kind"}, {3, "name"}, {4, "uid"}, {5, "apiVersion"}, {6, "controller", kFlag}});
constexpr auto kMetadata = std::to_array<Field>(
    {{1, "name"},
     {3, "namespace"},
     {5, "uid"},
     {6, "resourceVersion"},
     {8, "creationTimestamp", kTime},
     {9, "deletionTimestamp", kTime},
     {11, "labels", kTextMap},
     {.number = 12, .name = "annotations", .type = kTextMap, .keep = reads_annotation},
     many(13, "ownerReferences", kOwner)});
constexpr auto kListMetadata = std::to_array<Field>({{2, "resourceVersion"}, {3, "continue"}});

constexpr auto kRequirement =
    std::to_array<Field>({{1, "key"}, {2, "operator"}, {3, "values", kTexts}});
constexpr auto kLabelSelector =
    std::to_array<Field>({{1, "matchLabels", kTextMap}, many(2, "matchExpressions", kRequirement)});
constexpr std::array kNodeTerm{many(1, "matchExpressions", kRequirement),
                               many(2, "matchFields", kRequirement)};
constexpr std::array kNodeSelector{many(1, "nodeSelectorTerms", kNodeTerm)};
constexpr std::array kNodeAffinity{one(1, kRequiredAffinity, kNodeSelector)};
constexpr auto kPodTerm = std::to_array<Field>({one(1, "labelSelector", kLabelSelector),
                                                {2, "namespaces", kTexts},
                                                {3, "topologyKey"},
                                                one(4, "namespaceSelector", kLabelSelector)});
constexpr std::array kPodAffinity{many(1, kRequiredAffinity, kPodTerm)};
constexpr std::array kAffinity{one(1, "nodeAffinity", kNodeAffinity),
                               one(2, "podAffinity", kPodAffinity),
                               one(3, "podAntiAffinity", kPodAffinity)};

constexpr auto kNamed = std::to_array<Field>({{1, "name"}});
constexpr auto kResources = std::to_array<Field>({{2, "requests", kQuantityMap}});
constexpr auto kVariable = std::to_array<Field>({{1, "name"}, {2, "value"}});
constexpr Field kEnvironment{
    7, "env", kMessages, kVariable.data(), kVariable.size(), keys::is_relevant_variable};
constexpr auto kContainer = std::to_array<Field>(
    {{1, "name"}, kEnvironment, one(8, "resources", kResources), {24, "restartPolicy"}});
constexpr auto kToleration =
    std::to_array<Field>({{1, "key"}, {2, "operator"}, {3, "value"}, {4, "effect"}});
constexpr auto kPodSpec = std::to_array<Field>({many(2, "containers", kContainer),
                                                {7, "nodeSelector", kTextMap},
                                                {10, "nodeName"},
                                                one(18, "affinity", kAffinity),
                                                {19, "schedulerName"},
                                                many(20, "initContainers", kContainer),
                                                many(22, "tolerations", kToleration),
                                                {25, "priority", kInteger},
                                                {31, "preemptionPolicy"},
                                                {32, "overhead", kQuantityMap},
                                                many(38, "schedulingGates", kNamed),
                                                many(39, "resourceClaims", kNamed),
                                                one(40, "resources", kResources)});

constexpr auto kPodCondition =
    std::to_array<Field>({{1, "type"}, {2, "status"}, {5, "reason"}, {6, "message"}});
constexpr auto kContainerStatus = std::to_array<Field>(
    {{1, "name"}, {10, "allocatedResources", kQuantityMap}, one(11, "resources", kResources)});
constexpr auto kPodStatus =
    std::to_array<Field>({{1, "phase"},
                          many(2, "conditions", kPodCondition),
                          many(8, "containerStatuses", kContainerStatus),
                          many(10, "initContainerStatuses", kContainerStatus),
                          {11, "nominatedNodeName"}});
constexpr std::array kPod{one(1, "metadata", kMetadata), one(2, "spec", kPodSpec),
                          one(3, "status", kPodStatus)};
constexpr std::array kPodList{one(1, "metadata", kListMetadata), many(2, "items", kPod)};

constexpr auto kTaint = std::to_array<Field>({{1, "key"}, {2, "value"}, {3, "effect"}});
constexpr auto kNodeSpec =
    std::to_array<Field>({{4, "unschedulable", kFlag}, many(5, "taints", kTaint)});
constexpr auto kNodeCondition = std::to_array<Field>({{1, "type"}, {2, "status"}});
constexpr auto kNodeStatus = std::to_array<Field>({{1, "capacity", kQuantityMap},
                                                   {2, "allocatable", kQuantityMap},
                                                   many(4, "conditions", kNodeCondition)});
constexpr std::array kNode{one(1, "metadata", kMetadata), one(2, "spec", kNodeSpec),
                           one(3, "status", kNodeStatus)};
constexpr std::array kNodeList{one(1, "metadata", kListMetadata), many(2, "items", kNode)};

constexpr auto kCause = std::to_array<Field>({{1, "reason"}, {2, "message"}});
constexpr auto kDetails =
    std::to_array<Field>({{1, "name"}, {3, "kind"}, many(4, "causes", kCause)});
constexpr auto kStatus = std::to_array<Field>(
    {{3, "message"}, {4, "reason"}, one(5, "details", kDetails), {6, "code", kInteger}});

}  // namespace

Schema schema_of(std::string_view kind) {
  if (kind == "Pod") return kPod;
  if (kind == "PodList") return kPodList;
  if (kind == "Node") return kNode;
  if (kind == "NodeList") return kNodeList;
  if (kind == "Status") return kStatus;
  return {};
}

}  // namespace slicepack::protobuf
