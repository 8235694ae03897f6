#include "extender/wire.h"

#include <fmt/format.h>

#include "kube/decoding/decode.h"
#include "kube/decoding/json.h"
#include "kube/writing/privacy.h"
#include "model/text.h"

namespace slicepack::wire {
namespace {

// Thrown and caught within this file.
struct Fault {
  std::string text;
};

template <typename Read>
auto read_body(std::string_view body, Read read)
    -> std::expected<decltype(read(Json())), std::string> {
  JsonParser parser(kMaxDepth);
  const auto root = parser.parse(body);
  if (!root) return std::unexpected("the body is " + root.error());
  if (!root->is_object()) return std::unexpected("the body must be a JSON object");
  try {
    return read(*root);
  } catch (const Fault& fault) {
    return std::unexpected(fault.text);
  }
}

std::string required_text(Json value, std::string_view what) {
  if (value.text().empty()) throw Fault{fmt::format("{} must be a non-empty string", what)};
  return std::string(value.text());
}

// Go writes an empty list as null.
std::vector<Json> list_of(Json value, std::string_view what) {
  if (!value.is_array() && !value.is_null()) throw Fault{fmt::format("{} must be a list", what)};
  return value.elements();
}

Pod read_pod(Json root) {
  const Json object = root.find_any_case("Pod");
  if (!object.is_object()) throw Fault{"Pod must be a pod object"};
  auto pod = decode_pod(object);
  if (!pod) throw Fault{"Pod: " + pod.error()};
  return *std::move(pod);
}

Offer read_offer(Json root) {
  Offer offer{.pod = read_pod(root)};
  const Json names = root.find_any_case("NodeNames");
  const Json nodes = root.find_any_case("Nodes");
  if (!names.is_null()) {
    for (const Json name : list_of(names, "NodeNames")) {
      offer.nodes.push_back(required_text(name, "each of NodeNames"));
    }
    return offer;
  }
  if (!nodes.is_object()) throw Fault{"either NodeNames or Nodes (a NodeList) is required"};
  offer.node_objects.emplace();
  for (const Json node : list_of(nodes.find_any_case("items"), "Nodes.items")) {
    offer.nodes.push_back(required_text(node["metadata"]["name"], "each node's metadata.name"));
    offer.node_objects->push_back(node.dump());
  }
  return offer;
}

BindRequest read_bind(Json root) {
  const auto text = [root](std::string_view key) {
    return required_text(root.find_any_case(key), key);
  };
  return {.pod = {.ns = text("PodNamespace"), .name = text("PodName"), .uid = text("PodUID")},
          .node = text("Node")};
}

Preemption read_preemption(Json root) {
  Preemption preemption{.pod = read_pod(root)};
  const bool whole_pods = root.find_any_case("NodeNameToMetaVictims").is_null();
  const std::string_view key = whole_pods ? "NodeNameToVictims" : "NodeNameToMetaVictims";
  const Json nodes = root.find_any_case(key);
  if (!nodes.is_object() && !nodes.is_null()) throw Fault{fmt::format("{} must be a map", key)};
  for (const auto& [node, victims] : nodes.members()) {
    if (!victims.is_object()) {
      throw Fault{fmt::format("the victims on {} must be an object", quote(node))};
    }
    PreemptCandidate candidate{.node = std::string(node)};
    for (const Json victim : list_of(victims.find_any_case("Pods"), "Pods")) {
      candidate.victim_uids.push_back(required_text(
          whole_pods ? victim["metadata"]["uid"] : victim.find_any_case("UID"), "a victim's UID"));
    }
    preemption.candidates.push_back(std::move(candidate));
    preemption.budget_violations.push_back(
        victims.find_any_case("NumPDBViolations").integer().value_or(0));
  }
  return preemption;
}

// Starts the next entry of the list or map that `out` ends within.
std::string& next_entry(std::string& out) {
  if (!out.ends_with('[') && !out.ends_with('{')) out += ',';
  return out;
}

void append_rejections(std::string& out, const Offer& offer, const FilterResult& result,
                       bool unresolvable) {
  // Thousands of nodes may be rejected in the same words.
  std::string_view text;
  std::string shown = json_string(text);
  for (const Rejection& rejection : result.rejected) {
    if (rejection.unresolvable != unresolvable) continue;
    next_entry(out) += json_string(offer.nodes.at(rejection.node));
    out += ':';
    if (rejection.text != text) {
      text = rejection.text;
      shown = json_string(hide_other_namespaces(text, offer.pod.ref.ns));
    }
    out += shown;
  }
}

}  // namespace

std::expected<Offer, std::string> parse_offer(std::string_view body) {
  return read_body(body, read_offer);
}

std::expected<BindRequest, std::string> parse_bind(std::string_view body) {
  return read_body(body, read_bind);
}

std::expected<Preemption, std::string> parse_preemption(std::string_view body) {
  return read_body(body, read_preemption);
}

std::string filter_reply(const Offer& offer, const FilterResult& result) {
  const auto& objects = offer.node_objects;
  std::string out = objects ? R"({"NodeNames":null,"Nodes":{"items":[)" : R"({"NodeNames":[)";
  for (const size_t index : result.allowed) {
    if (objects) {
      next_entry(out) += objects->at(index);
    } else {
      append_json_string(next_entry(out), offer.nodes.at(index));
    }
  }
  out += objects ? "]}" : R"(],"Nodes":null)";
  out += R"(,"FailedNodes":{)";
  append_rejections(out, offer, result, /*unresolvable=*/false);
  out += R"(},"FailedAndUnresolvableNodes":{)";
  append_rejections(out, offer, result, /*unresolvable=*/true);
  out += R"(},"Error":""})";
  return out;
}

std::string prioritize_reply(const Offer& offer, std::span<const int> scores) {
  std::string out = "[";
  for (size_t i = 0; i < scores.size(); ++i) {
    next_entry(out) += R"({"Host":)";
    append_json_string(out, offer.nodes.at(i));
    out += R"(,"Score":)";
    out += std::to_string(scores[i]);
    out += '}';
  }
  out += ']';
  return out;
}

std::string preempt_reply(const Preemption& preemption, std::span<const size_t> kept) {
  std::string out = R"({"NodeNameToMetaVictims":{)";
  for (const size_t index : kept) {
    const PreemptCandidate& candidate = preemption.candidates.at(index);
    next_entry(out) += json_string(candidate.node) + R"(:{"Pods":[)";
    for (const std::string& uid : candidate.victim_uids) {
      next_entry(out) += fmt::format(R"({{"UID":{}}})", json_string(uid));
    }
    out += fmt::format(R"(],"NumPDBViolations":{}}})", preemption.budget_violations.at(index));
  }
  out += "}}";
  return out;
}

std::string bind_reply(const BindRequest& request, std::string_view error) {
  return error_reply(hide_other_namespaces(error, request.pod.ns));
}

std::string error_reply(std::string_view error) {
  return fmt::format(R"({{"Error":{}}})", escape_controls_in_json(json_string(error)));
}

}  // namespace slicepack::wire
