#include "kube/decoding/pod_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "kube/decoding/in_tree.h"
#include "kube/decoding/protobuf_schema.h"
#include "model/sort_unique.h"
#include "model/text.h"

namespace slicepack {
namespace {

using Cause = Unmodelled::Cause;

class RulesReader {
 public:
  RulesReader(FieldReader& read, Json spec, const Pod& pod) : read_(read), spec_(spec), pod_(pod) {}

  PodRules run() && {
    for (const Json container : read_.objects(spec_, "initContainers")) {
      // Other init containers have ended by the time that the pod runs.
      if (container["restartPolicy"].text() == "Always") read_ports(container);
    }
    for (const Json container : read_.objects(spec_, "containers")) read_ports(container);
    rules_.affinity = read_terms("podAffinity");
    rules_.anti_affinity = read_terms("podAntiAffinity");
    for (const Json entry : read_.objects(spec_, "topologySpreadConstraints")) read_spread(entry);
    for (const Json volume : read_.objects(spec_, "volumes")) read_volume(volume);
    read_node_features();
    if (pod_.node.empty()) {
      find_unmodelled();
      rules_.has_preferences = has_preferences();
    }
    // The one cause that cannot depend on the host comes last, so that it hides no other. It also
    // shows that a bound pod may be part of someone's gang.
    if (!spec_["schedulingGroup"].is_null() || !spec_["workloadRef"].is_null()) {
      note(Cause::kSchedulingGroup, "it is in one of Kubernetes' own scheduling groups",
           /*depends_on_host=*/false);
    }
    return std::move(rules_);
  }

 private:
  // Records why the pod is unmodelled. Only the first cause is kept.
  void note(Cause cause, std::string text, bool depends_on_host = true) {
    if (pod_.node.empty() && !rules_.unmodelled)
      rules_.unmodelled = {cause, std::move(text), depends_on_host};
  }

  void read_ports(Json container) {
    for (const Json entry : read_.objects(container, "ports")) {
      HostPort port{.port = read_.integer(entry, "hostPort"), .ip = read_.text(entry, "hostIP")};
      if (port.port == 0 && read_.flag(spec_, "hostNetwork")) {
        port.port = read_.integer(entry, "containerPort");
      }
      if (port.port <= 0) continue;
      if (std::string name = read_.text(entry, "protocol"); !name.empty()) {
        port.protocol = std::move(name);
      }
      if (port.ip == "0.0.0.0") port.ip.clear();
      rules_.host_ports.push_back(std::move(port));
    }
  }

  // A missing selector matches no pod, unlike an empty one.
  PodSelector read_selector(Json parent) {
    const Json selector = read_.object(parent, "labelSelector");
    if (selector.is_null()) return PodSelector(1);  // "In" with no values matches nothing.
    return read_.selector(selector);
  }

  std::vector<PodAffinityTerm> read_terms(std::string_view kind) {
    std::vector<PodAffinityTerm> terms;
    for (const Json entry :
         read_.objects(read_.object(spec_["affinity"], kind), kRequiredAffinity)) {
      const size_t unknown_before = read_.unknown_operators().size();
      PodAffinityTerm term{.selector = read_selector(entry),
                           .topology_key = read_.text(entry, "topologyKey"),
                           .namespaces = read_.texts(entry, "namespaces")};
      if (const Json selector = read_.object(entry, "namespaceSelector"); !selector.is_null()) {
        term.namespace_selector = read_.selector(selector);
      }
      term.uncertain = read_.unknown_operators().size() > unknown_before ||
                       protobuf::unknown_field(entry, protobuf::pod_affinity_term_schema());
      terms.push_back(std::move(term));
    }
    return terms;
  }

  // Whether the field is `yes`, as against `no`.
  bool choice(Json entry, std::string_view key, std::string_view yes, std::string_view no,
              bool absent) {
    const std::string word = read_.text(entry, key);
    if (!word.empty() && word != yes && word != no) read_.note_unknown_operator(word);
    return word.empty() ? absent : word == yes;
  }

  void read_spread(Json entry) {
    const size_t unknown_before = read_.unknown_operators().size();
    if (!choice(entry, "whenUnsatisfiable", "DoNotSchedule", "ScheduleAnyway", true)) return;
    SpreadConstraint constraint{
        .selector = read_selector(entry),
        .topology_key = read_.text(entry, "topologyKey"),
        .max_skew = read_.integer(entry, "maxSkew"),
        .min_domains = std::max(1, read_.integer(entry, "minDomains")),
        .honors_node_affinity = choice(entry, "nodeAffinityPolicy", "Honor", "Ignore", true),
        .honors_taints = choice(entry, "nodeTaintsPolicy", "Honor", "Ignore", false)};
    for (std::string& key : read_.texts(entry, "matchLabelKeys")) {
      if (const auto own = pod_.labels.find(key)) {
        constraint.selector.push_back({.key = std::move(key), .values = {std::string(*own)}});
      }
    }
    // A guess could keep the pod from nodes that kube-scheduler would allow.
    if (read_.unknown_operators().size() > unknown_before) return;
    rules_.spread.push_back(std::move(constraint));
  }

  void read_volume(Json volume) {
    for (const auto& [type, source] : volume.members()) {
      if (type == "name" || source.is_null()) continue;
      const auto* in_tree = std::ranges::find(kInTreeTypes, type, &InTreeType::field);
      if (type == "persistentVolumeClaim") {
        rules_.claims.push_back({.name = read_.text(source, "claimName")});
      } else if (type == "ephemeral") {
        rules_.claims.push_back(
            {.name = pod_.ref.name + "-" + read_.text(volume, "name"), .owner = pod_.ref.uid});
      } else if (in_tree != kInTreeTypes.end()) {
        rules_.inline_disks.push_back(in_tree->volume(read_.text(source, in_tree->id_field)));
      }
      if (!pod_.node.empty()) continue;
      // kube-scheduler has rules for two pods that mount the same disk of these types.
      if (in_tree != kInTreeTypes.end() || type == "iscsi" || type == "rbd" ||
          !protobuf::is_volume_type(type)) {
        note(Cause::kVolumeType, fmt::format("it has a volume of the type {}", quote(type)));
      }
    }
  }

  // By the names that kubelets declare.
  void read_node_features() {
    std::vector<std::string>& features = rules_.node_features;
    if (read_.flag(spec_, "hostNetwork") && read_.text(spec_, "hostUsers") == "false")
      features.emplace_back("UserNamespacesHostNetworkSupport");
    for (const std::string_view key : {"containers", "initContainers"}) {
      for (const Json container : spec_[key].elements()) {
        for (const Json rule : container["restartPolicyRules"].elements()) {
          if (choice(rule, "action", "RestartAllContainers", "Restart", false))
            features.emplace_back("RestartAllContainersOnContainerExits");
        }
        for (const Json mount : container["volumeMounts"].elements()) {
          if (!mount["bindMountOptions"].elements().empty())
            features.emplace_back("VolumeBindMountOptions");
        }
      }
    }
    sort_unique(features);
  }

  void find_unmodelled() {
    if (const auto field = protobuf::unknown_field(spec_, protobuf::pod_spec_schema())) {
      note(Cause::kUnknownField, "it has the unknown field " + quote("spec." + *field));
    }
    if (!read_.unknown_operators().empty()) {
      note(Cause::kUnknownOperator,
           "it uses the unknown operator or policy " + quote(read_.unknown_operators().front()));
    }
    // Noted last, as the resource claims may turn out not to restrict the hosts.
    if (!spec_["resourceClaims"].elements().empty())
      note(Cause::kResourceClaims, "it has spec.resourceClaims");
  }

  [[nodiscard]] bool has_preferences() const {
    const auto prefers = [](const Json::Member& kind) {
      return !kind.second[kPreferredAffinity].elements().empty();
    };
    const auto is_soft = [](Json constraint) {
      return constraint["whenUnsatisfiable"].text() == "ScheduleAnyway";
    };
    return std::ranges::any_of(spec_["affinity"].members(), prefers) ||
           std::ranges::any_of(spec_["topologySpreadConstraints"].elements(), is_soft);
  }

  FieldReader& read_;
  Json spec_;
  const Pod& pod_;
  PodRules rules_;
};

}  // namespace

PodRules read_pod_rules(FieldReader& read, Json spec, const Pod& pod) {
  return RulesReader(read, spec, pod).run();
}

}  // namespace slicepack
