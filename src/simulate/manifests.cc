#include "simulate/manifests.h"

#include <fmt/format.h>

#include <algorithm>

#include "document/parse.h"
#include "document/spelling.h"
#include "model/text.h"
#include "simulate/assembly.h"
#include "simulate/remarks.h"

namespace slicepack::simulate {
namespace {

using document::Field;
using document::Value;

const std::vector<Kind>& plain_kinds() {
  static const std::vector<Kind> kKinds = [] {
    std::vector<Kind> kinds{{"", "Node", nullptr},
                            {"", "Pod", nullptr},
                            {"policy", "PodDisruptionBudget", nullptr},
                            {"scheduling.k8s.io", "PriorityClass", nullptr}};
    for (const CatalogResource& resource : kCatalogResources) {
      // A StorageClass matters only to volumes that do not exist yet, which are not simulated.
      if (resource.id != CatalogKind::kStorageClass)
        kinds.push_back({resource.group, resource.kind, nullptr});
    }
    return kinds;
  }();
  return kKinds;
}

// Null for a kind that we skip. Other projects reuse names such as Job, so the group counts.
const Kind* find_kind(const Field& object, const std::string& name) {
  const auto is_plain = [](char c) {
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
  };
  if (!std::ranges::all_of(name, is_plain)) object["kind"].expected("ASCII letters and digits");
  const std::string version = object["apiVersion"].text();
  const std::string group = version.substr(0, version.contains('/') ? version.find('/') : 0);
  for (const auto* kinds : {&plain_kinds(), &workload_kinds()}) {
    for (const Kind& kind : *kinds) {
      const bool same_group = version.empty() || group == kind.group;
      if (kind.name == name && same_group) return &kind;
      if (kind.name == name && !group.contains('.')) {
        object["apiVersion"].expected(fmt::format(
            "{} for a {}", kind.group.empty() ? "v1" : fmt::format("in the group {}", kind.group),
            name));
      }
      if (same_group && document::nearest_word(name, {&kind.name, 1}, 1)) {
        object["kind"].fail(fmt::format("{} is unknown; did you mean {}?", quote(name), kind.name));
      }
    }
  }
  return nullptr;
}

bool describes_pods(const Value& value) {
  const auto says_so = [](const Value::Entry& entry) {
    return (entry.key == "containers" && entry.value.is_list()) ||
           ((entry.key == "image" || entry.key == "replicas") && entry.value.is_scalar()) ||
           entry.key.ends_with("TemplateRef") || entry.key == "runtimeRef" ||
           describes_pods(entry.value);
  };
  return std::ranges::any_of(value.entries, says_so) ||
         std::ranges::any_of(value.items, describes_pods);
}

// Kueue's Workloads, and templates such as Kubeflow's runtimes, describe the pods of others.
bool seems_to_make_pods(const Value& object, std::string_view kind) {
  if (object["apiVersion"].text.starts_with("kueue.x-k8s.io/") || kind.ends_with("Runtime") ||
      kind.ends_with("Template") || kind == "CustomResourceDefinition" ||
      kind == "ControllerRevision")
    return false;
  return kind.ends_with("Job") || describes_pods(object["spec"]);
}

std::string name_of(const Field& metadata, int serial) {
  metadata.refuse_slips({"name", "namespace", "labels", "annotations"});
  std::string name = metadata["name"].text();
  const std::string prefix = metadata["generateName"].text();
  if (name.empty() && prefix.empty()) metadata["name"].fail("is missing");
  if (name.empty()) name = prefix + std::to_string(serial);
  if (name.size() > 253) metadata["name"].fail("is longer than 253 characters");
  return name;
}

}  // namespace

std::expected<void, std::string> Manifests::read(std::string_view text, const std::string& source) {
  const auto take = [&](Value& item) {
    // An item without a kind gets it from the list's own `kind`, which may come last.
    if (item["kind"].is_null()) return false;
    add(item, source, "");
    return true;
  };
  const int before = count_;
  const auto done =
      document::parse_all(text, {.max_bytes = kMaxManifestBytes,
                                 .keep_repeated_keys = true,
                                 .take_item = take,
                                 .take_document = [&](Value& value) { add(value, source, ""); }});
  if (!done) return std::unexpected(done.error().in(source));
  if (count_ == before) empty_sources_.push_back(source);
  return {};
}

std::expected<Scenario, std::string> Manifests::finish(Allowance allowance) && {
  if (count_ == 0)
    return std::unexpected("the input holds no Kubernetes object: nothing is in " +
                           some_of(empty_sources_));
  auto scenario = assemble(std::move(objects_), priorities_, allowance);
  if (!scenario) return scenario;
  for (const auto& [kind, number] : skipped_) {
    scenario->notes.push_back(
        fmt::format("skipped {} of kind {}", count_of(number, "object"), kind));
  }
  if (!empty_sources_.empty()) scenario->notes.push_back("no object in " + some_of(empty_sources_));
  if (!replaced_.empty()) {
    scenario->notes.push_back("given more than once, so the last counts: " + some_of(replaced_));
  }
  return scenario;
}

void Manifests::add(Value& value, const std::string& source, const std::string& implied_kind) {
  if (value.is_null()) return;
  if (value.is_list()) {
    for (Value& item : value.items) add(item, source, implied_kind);
    return;
  }
  const Field object(value);
  if (!value.is_map()) object.expected("a Kubernetes object");
  if (std::ranges::count(value.entries, "kind", &Value::Entry::key) > 1) {
    const auto last = std::ranges::find_last(value.entries, "kind", &Value::Entry::key);
    throw document::Error{last.front().line, "kind is repeated; put '---' between objects"};
  }
  const std::string kind = object["kind"].text(implied_kind);
  if (!kind.ends_with("List") || value.find("items") == nullptr) {
    if (kind.empty()) object["kind"].fail("is missing");
    return add_object(value, source, kind);
  }
  if (object["items"] && !value["items"].is_list()) object["items"].expected("a list");
  add(*value.find("items"), source, kind.substr(0, kind.size() - 4));
}

void Manifests::add_object(Value& value, const std::string& source, const std::string& kind) {
  ++count_;
  const Field field(value);
  const Kind* known = find_kind(field, kind);
  if (known == nullptr) {
    const bool namesake = std::ranges::contains(workload_kinds(), kind, &Kind::name);
    const std::string full =
        namesake ? fmt::format("{} of {}", kind, field["apiVersion"].text()) : kind;
    if (!seems_to_make_pods(value, kind)) return void(++skipped_[full]);
    const std::string& ns = value["metadata"]["namespace"].text;
    return objects_.push_back({source, full, ns.empty() ? namespace_ : ns,
                               value["metadata"]["name"].text, UnknownWorkload()});
  }
  field.refuse_slips({"metadata", "spec", "status"});
  Object object{.source = source, .kind = kind, .name = name_of(field["metadata"], count_)};
  try {
    if (kind == "PriorityClass") return priorities_.add(field);
    if (kind == "Node") {
      object.content = read_node(field);
      return keep(std::move(object));
    }
    object.ns = field["metadata"]["namespace"].text();
    if (object.ns.empty()) object.ns = namespace_;
    const auto* resource = std::ranges::find(kCatalogResources, kind, &CatalogResource::kind);
    if (resource != kCatalogResources.end()) {
      if (!resource->namespaced) object.ns.clear();
      value.ensure("metadata").ensure("namespace") = document::string_value(object.ns);
      value.ensure("metadata").ensure("name") = document::string_value(object.name);
      object.content = read_catalog_object(resource->id, field);
    } else if (kind == "PodDisruptionBudget") {
      object.content = read_budget(field, object.ns, object.name);
    } else if (kind == "Pod") {
      value.ensure("metadata").ensure("namespace") = document::string_value(object.ns);
      Draft draft = read_pod(field);
      draft.pod.ref.name = object.name;
      priorities_.learn_from(draft);
      object.content = std::move(draft);
    } else {
      object.content = Workload{known, std::move(value)};
    }
  } catch (document::Error& error) {
    error.cause = fmt::format("{} {}: {}", kind, object.name, error.cause);
    throw;
  }
  keep(std::move(object));
}

void Manifests::keep(Object object) {
  const auto [at, added] = positions_.emplace(object.id(), objects_.size());
  if (added) return objects_.push_back(std::move(object));
  replaced_.push_back(object.kind + " " + object.name);
  objects_[at->second] = std::move(object);
}

}  // namespace slicepack::simulate
