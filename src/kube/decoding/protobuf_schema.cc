#include "kube/decoding/protobuf_schema.h"

#include <array>

#include "kube/decoding/annotations.h"
#include "kube/decoding/field_reader.h"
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

constexpr Field closed(Field field) {
  field.closed = true;
  return field;
}

constexpr Field ignored(uint32_t number, std::string_view name) { return {number, name, kIgnored}; }

// A message of which only the presence matters.
constexpr Field present(uint32_t number, std::string_view name) { return {number, name, kMessage}; }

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
constexpr auto kLabelSelector = std::to_array<Field>(
    {{1, "matchLabels", kTextMap}, closed(many(2, "matchExpressions", kRequirement))});
constexpr std::array kNodeTerm{closed(many(1, "matchExpressions", kRequirement)),
                               closed(many(2, "matchFields", kRequirement))};
constexpr std::array kNodeSelector{closed(many(1, "nodeSelectorTerms", kNodeTerm))};
constexpr std::array kNodeAffinity{closed(one(1, kRequiredAffinity, kNodeSelector)),
                                   many(2, kPreferredAffinity, {})};
// The API server merges the two lists of keys into the selector.
constexpr auto kPodTerm = std::to_array<Field>({closed(one(1, "labelSelector", kLabelSelector)),
                                                {2, "namespaces", kTexts},
                                                {3, "topologyKey"},
                                                closed(one(4, "namespaceSelector", kLabelSelector)),
                                                ignored(5, "matchLabelKeys"),
                                                ignored(6, "mismatchLabelKeys")});
constexpr std::array kPodAffinity{closed(many(1, kRequiredAffinity, kPodTerm)),
                                  many(2, kPreferredAffinity, {})};
constexpr std::array kAffinity{closed(one(1, "nodeAffinity", kNodeAffinity)),
                               closed(one(2, "podAffinity", kPodAffinity)),
                               closed(one(3, "podAntiAffinity", kPodAffinity))};
constexpr auto kSpreadConstraint =
    std::to_array<Field>({{1, "maxSkew", kInteger},
                          {2, "topologyKey"},
                          {3, "whenUnsatisfiable"},
                          closed(one(4, "labelSelector", kLabelSelector)),
                          {5, "minDomains", kInteger},
                          {6, "nodeAffinityPolicy"},
                          {7, "nodeTaintsPolicy"},
                          {8, "matchLabelKeys", kTexts}});

constexpr auto kClaimSource = std::to_array<Field>({{1, "claimName"}, ignored(2, "readOnly")});
constexpr auto kPdName = std::to_array<Field>({{1, "pdName"}});
constexpr auto kVolumeId = std::to_array<Field>({{1, "volumeID"}});
constexpr auto kVolumePath = std::to_array<Field>({{1, "volumePath"}});
constexpr auto kShareName = std::to_array<Field>({{2, "shareName"}});
constexpr auto kDiskUri = std::to_array<Field>({{2, "diskURI"}});
constexpr std::array kVolumeSource{ignored(1, "hostPath"),
                                   ignored(2, "emptyDir"),
                                   one(3, "gcePersistentDisk", kPdName),
                                   one(4, "awsElasticBlockStore", kVolumeId),
                                   ignored(5, "gitRepo"),
                                   ignored(6, "secret"),
                                   ignored(7, "nfs"),
                                   present(8, "iscsi"),
                                   ignored(9, "glusterfs"),
                                   closed(one(10, "persistentVolumeClaim", kClaimSource)),
                                   present(11, "rbd"),
                                   ignored(12, "flexVolume"),
                                   one(13, "cinder", kVolumeId),
                                   ignored(14, "cephfs"),
                                   ignored(15, "flocker"),
                                   ignored(16, "downwardAPI"),
                                   ignored(17, "fc"),
                                   one(18, "azureFile", kShareName),
                                   ignored(19, "configMap"),
                                   one(20, "vsphereVolume", kVolumePath),
                                   ignored(21, "quobyte"),
                                   one(22, "azureDisk", kDiskUri),
                                   ignored(23, "photonPersistentDisk"),
                                   one(24, "portworxVolume", kVolumeId),
                                   ignored(25, "scaleIO"),
                                   ignored(26, "projected"),
                                   ignored(27, "storageos"),
                                   ignored(28, "csi"),
                                   present(29, "ephemeral"),
                                   ignored(30, "image")};
constexpr auto kPodVolume = std::to_array<Field>(
    {{1, "name"}, closed({2, "", kInline, kVolumeSource.data(), kVolumeSource.size()})});

constexpr auto kNamed = std::to_array<Field>({{1, "name"}});
constexpr auto kPodClaim =
    std::to_array<Field>({{1, "name"}, {3, "resourceClaimName"}, {4, "resourceClaimTemplateName"}});
constexpr auto kClaimStatus = std::to_array<Field>({{1, "name"}, {2, "resourceClaimName"}});
constexpr auto kResources = std::to_array<Field>(
    {ignored(1, "limits"), {2, "requests", kQuantityMap}, ignored(3, "claims")});
constexpr auto kPort = std::to_array<Field>({ignored(1, "name"),
                                             {2, "hostPort", kInteger},
                                             {3, "containerPort", kInteger},
                                             {4, "protocol"},
                                             {5, "hostIP"}});
constexpr auto kRestartRule = std::to_array<Field>({{1, "action"}, ignored(2, "exitCodes")});
constexpr auto kVolumeMount = std::to_array<Field>({ignored(1, "name"),
                                                    ignored(2, "readOnly"),
                                                    ignored(3, "mountPath"),
                                                    ignored(4, "subPath"),
                                                    ignored(5, "mountPropagation"),
                                                    ignored(6, "subPathExpr"),
                                                    ignored(7, "recursiveReadOnly"),
                                                    {8, "bindMountOptions", kTexts}});
constexpr auto kVariable = std::to_array<Field>({{1, "name"}, {2, "value"}});
constexpr Field kEnvironment{
    7, "env", kMessages, kVariable.data(), kVariable.size(), keys::is_relevant_variable};
constexpr auto kContainer =
    std::to_array<Field>({{1, "name"},
                          ignored(2, "image"),
                          ignored(3, "command"),
                          ignored(4, "args"),
                          ignored(5, "workingDir"),
                          closed(many(6, "ports", kPort)),
                          kEnvironment,
                          closed(one(8, "resources", kResources)),
                          closed(many(9, "volumeMounts", kVolumeMount)),
                          ignored(10, "livenessProbe"),
                          ignored(11, "readinessProbe"),
                          ignored(12, "lifecycle"),
                          ignored(13, "terminationMessagePath"),
                          ignored(14, "imagePullPolicy"),
                          ignored(15, "securityContext"),
                          ignored(16, "stdin"),
                          ignored(17, "stdinOnce"),
                          ignored(18, "tty"),
                          ignored(19, "envFrom"),
                          ignored(20, "terminationMessagePolicy"),
                          ignored(21, "volumeDevices"),
                          ignored(22, "startupProbe"),
                          ignored(23, "resizePolicy"),
                          {24, "restartPolicy"},
                          closed(many(25, "restartPolicyRules", kRestartRule))});
constexpr auto kToleration = std::to_array<Field>(
    {{1, "key"}, {2, "operator"}, {3, "value"}, {4, "effect"}, ignored(5, "tolerationSeconds")});
// Admission turns the priority class and the runtime class into other fields.
constexpr auto kPodSpec =
    std::to_array<Field>({closed(many(1, "volumes", kPodVolume)),
                          closed(many(2, "containers", kContainer)),
                          ignored(3, "restartPolicy"),
                          {4, "terminationGracePeriodSeconds", kInteger},
                          {5, "activeDeadlineSeconds", kInteger},
                          ignored(6, "dnsPolicy"),
                          {7, "nodeSelector", kTextMap},
                          ignored(8, "serviceAccountName"),
                          ignored(9, "serviceAccount"),
                          {10, "nodeName"},
                          {11, "hostNetwork", kFlag},
                          ignored(12, "hostPID"),
                          ignored(13, "hostIPC"),
                          ignored(14, "securityContext"),
                          ignored(15, "imagePullSecrets"),
                          ignored(16, "hostname"),
                          ignored(17, "subdomain"),
                          closed(one(18, "affinity", kAffinity)),
                          {19, "schedulerName"},
                          closed(many(20, "initContainers", kContainer)),
                          ignored(21, "automountServiceAccountToken"),
                          closed(many(22, "tolerations", kToleration)),
                          ignored(23, "hostAliases"),
                          ignored(24, "priorityClassName"),
                          {25, "priority", kInteger},
                          ignored(26, "dnsConfig"),
                          ignored(27, "shareProcessNamespace"),
                          ignored(28, "readinessGates"),
                          ignored(29, "runtimeClassName"),
                          ignored(30, "enableServiceLinks"),
                          {31, "preemptionPolicy"},
                          {32, "overhead", kQuantityMap},
                          closed(many(33, "topologySpreadConstraints", kSpreadConstraint)),
                          ignored(34, "ephemeralContainers"),
                          ignored(35, "setHostnameAsFQDN"),
                          ignored(36, "os"),
                          {37, "hostUsers", kFlag},
                          many(38, "schedulingGates", kNamed),
                          many(39, "resourceClaims", kPodClaim),
                          closed(one(40, "resources", kResources)),
                          ignored(41, "hostnameOverride"),
                          present(42, "workloadRef"),
                          present(43, "schedulingGroup"),
                          ignored(44, "evictionResponders")});

constexpr auto kPodCondition = std::to_array<Field>(
    {{1, "type"}, {2, "status"}, {4, "lastTransitionTime", kTime}, {5, "reason"}, {6, "message"}});
constexpr auto kContainerStatus = std::to_array<Field>(
    {{1, "name"}, {10, "allocatedResources", kQuantityMap}, one(11, "resources", kResources)});
constexpr auto kPodStatus =
    std::to_array<Field>({{1, "phase"},
                          many(2, "conditions", kPodCondition),
                          {7, "startTime", kTime},
                          many(8, "containerStatuses", kContainerStatus),
                          many(10, "initContainerStatuses", kContainerStatus),
                          {11, "nominatedNodeName"},
                          many(15, "resourceClaimStatuses", kClaimStatus),
                          {19, "allocatedResources", kQuantityMap},
                          one(20, "resources", kResources)});
constexpr std::array kPod{one(1, "metadata", kMetadata), closed(one(2, "spec", kPodSpec)),
                          one(3, "status", kPodStatus)};
constexpr std::array kPodList{one(1, "metadata", kListMetadata), many(2, "items", kPod)};

constexpr auto kTaint =
    std::to_array<Field>({{1, "key"}, {2, "value"}, {3, "effect"}, ignored(4, "timeAdded")});
constexpr auto kNodeSpec = std::to_array<Field>({ignored(1, "podCIDR"),
                                                 ignored(2, "externalID"),
                                                 ignored(3, "providerID"),
                                                 {4, "unschedulable", kFlag},
                                                 closed(many(5, "taints", kTaint)),
                                                 ignored(6, "configSource"),
                                                 ignored(7, "podCIDRs"),
                                                 ignored(8, "podPreemptionPolicy")});
constexpr auto kNodeCondition = std::to_array<Field>({{1, "type"}, {2, "status"}});
constexpr auto kNodeInfo = std::to_array<Field>({{2, "systemUUID"}});
constexpr auto kNodeStatus = std::to_array<Field>({{1, "capacity", kQuantityMap},
                                                   {2, "allocatable", kQuantityMap},
                                                   many(4, "conditions", kNodeCondition),
                                                   one(7, "nodeInfo", kNodeInfo),
                                                   {14, "declaredFeatures", kTexts}});
constexpr std::array kNode{one(1, "metadata", kMetadata), closed(one(2, "spec", kNodeSpec)),
                           one(3, "status", kNodeStatus)};
constexpr std::array kNodeList{one(1, "metadata", kListMetadata), many(2, "items", kNode)};

constexpr auto kCause = std::to_array<Field>({{1, "reason"}, {2, "message"}});
constexpr auto kDetails =
    std::to_array<Field>({{1, "name"}, {3, "kind"}, many(4, "causes", kCause)});
constexpr auto kStatus = std::to_array<Field>(
    {{3, "message"}, {4, "reason"}, one(5, "details", kDetails), {6, "code", kInteger}});

}  // namespace

const Field* field_named(Schema schema, std::string_view name) {
  for (const Field& field : schema) {
    if (field.type == kInline) return field_named({field.first, field.count}, name);
    if (field.name == name) return &field;
  }
  return nullptr;
}

Schema schema_of(std::string_view kind) {
  if (kind == "Pod") return kPod;
  if (kind == "PodList") return kPodList;
  if (kind == "Node") return kNode;
  if (kind == "NodeList") return kNodeList;
  if (kind == "Status") return kStatus;
  return {};
}

Schema pod_spec_schema() { return kPodSpec; }
Schema node_spec_schema() { return kNodeSpec; }
Schema pod_affinity_term_schema() { return kPodTerm; }

bool is_volume_type(std::string_view name) { return field_named(kVolumeSource, name) != nullptr; }

std::optional<std::string> unknown_field(Json object, Schema schema) {
  for (const auto& [name, value] : object.members()) {
    if (value.is_null()) continue;
    const Field* field = field_named(schema, name);
    if (field == nullptr) return std::string(name);
    if (!field->closed) continue;
    for (const Json message : value.is_array() ? value.elements() : std::vector{value}) {
      if (const auto inner = unknown_field(message, {field->first, field->count})) {
        return std::string(name) + "." + *inner;
      }
    }
  }
  return std::nullopt;
}

}  // namespace slicepack::protobuf
