#include "kube/reading/mirrors.h"

#include <fmt/format.h>

#include "kube/decoding/decode.h"
#include "kube/decoding/decode_catalog.h"
#include "kube/decoding/decode_workload.h"
#include "kube/log.h"

namespace slicepack {
namespace {

// The identity of any object, however broken the object is.
PodRef identify(Json object) {
  const Json metadata = object["metadata"];
  return {.ns = std::string(metadata["namespace"].text()),
          .name = std::string(metadata["name"].text()),
          .uid = std::string(metadata["uid"].text())};
}

struct Nodes {
  static constexpr std::string_view kName = "node";
  static auto decode(Json object) { return decode_node(object); }
  static std::string key(const Node& node) { return node.name; }
  static void put(Engine& engine, Node node, Time /*now*/) { engine.put_node(std::move(node)); }
  static void remove(Engine& engine, const PodRef& id, Time /*now*/) {
    engine.remove_node(id.name);
  }
  static void retain(Engine& engine, const Mirror::Keys& keys, Time /*now*/) {
    engine.retain_nodes(keys);
  }
};

struct Pods {
  static constexpr std::string_view kName = "pod";
  static auto decode(Json object) { return decode_pod(object); }
  static std::string key(const Pod& pod) { return pod.ref.uid; }
  static void put(Engine& engine, Pod pod, Time now) { engine.put_pod(std::move(pod), now); }
  static void remove(Engine& engine, const PodRef& id, Time now) { engine.remove_pod(id.uid, now); }
  static void retain(Engine& engine, const Mirror::Keys& keys, Time now) {
    engine.retain_pods(keys, now);
  }
};

struct Budgets {
  static constexpr std::string_view kName = "poddisruptionbudget";
  static auto decode(Json object) { return decode_budget(object); }
  static std::string key(const DisruptionBudget& budget) {
    return fmt::format("{}/{}", budget.ns, budget.name);
  }
  static void put(Engine& engine, DisruptionBudget budget, Time /*now*/) {
    engine.put_budget(std::move(budget));
  }
  static void remove(Engine& engine, const PodRef& id, Time /*now*/) {
    engine.remove_budget(id.ns, id.name);
  }
  static void retain(Engine& engine, const Mirror::Keys& keys, Time /*now*/) {
    engine.retain_budgets(keys);
  }
};

template <typename Kind>
class EngineMirror final : public Mirror {
 public:
  using Note = std::function<void(const typename decltype(Kind::decode(Json()))::value_type&)>;

  explicit EngineMirror(Inbox& inbox, Note note = {}) : inbox_(inbox), note_(std::move(note)) {}

  std::optional<std::string> put(Json object, const std::stop_token& stop) override {
    auto decoded = Kind::decode(object);
    if (!decoded) {
      log::warning(
          "ignoring an unreadable object",
          {{"kind", Kind::kName}, {"name", identify(object).name}, {"error", decoded.error()}});
      // The engine's earlier version of the object is out of date.
      remove(object);
      return std::nullopt;
    }
    std::string key = Kind::key(*decoded);
    std::vector<std::shared_ptr<const void>> parsed;
    if (note_) note_(*decoded);
    if constexpr (std::is_same_v<Kind, Pods>) parsed = inbox_.classifier()->read_ahead(*decoded);
    inbox_.post_when_room(
        [value = *std::move(decoded), parsed = std::move(parsed)](
            Engine& engine, Time now) mutable { Kind::put(engine, std::move(value), now); },
        stop);
    return key;
  }

  void remove(Json object) override {
    inbox_.post(
        [id = identify(object)](Engine& engine, Time now) { Kind::remove(engine, id, now); });
  }

  void retain(Keys keys) override {
    inbox_.post(
        [kept = std::move(keys)](Engine& engine, Time now) { Kind::retain(engine, kept, now); });
  }

 private:
  Inbox& inbox_;
  Note note_;
};

class WorkloadMirror final : public Mirror {
 public:
  WorkloadMirror(Inbox& inbox, WorkloadKind kind) : inbox_(inbox), kind_(kind) {}

  std::optional<std::string> put(Json object, const std::stop_token& stop) override {
    auto decoded = decode_workload(kind_, object);
    if (!decoded) {
      remove(object);
      return std::nullopt;
    }
    std::string key = fmt::format("{}/{}", decoded->ref.ns, decoded->ref.name);
    inbox_.post_when_room(
        [value = *std::move(decoded)](Engine& engine, Time now) mutable {
          engine.put_workload(std::move(value), now);
        },
        stop);
    return key;
  }

  void remove(Json object) override {
    inbox_.post([ref = workload_ref(kind_, object)](Engine& engine, Time now) {
      engine.remove_workload(ref, now);
    });
  }

  void retain(Keys keys) override {
    inbox_.post([kind = kind_, kept = std::move(keys)](Engine& engine, Time now) {
      engine.retain_workloads(kind, kept, now);
    });
  }

 private:
  Inbox& inbox_;
  WorkloadKind kind_;
};

class CatalogMirror final : public Mirror {
 public:
  CatalogMirror(Inbox& inbox, const CatalogResource& resource)
      : inbox_(inbox), resource_(resource) {}

  std::optional<std::string> put(Json object, const std::stop_token& stop) override {
    auto decoded = decode_catalog_object(resource_.id, object);
    if (!decoded) {
      log::warning(
          "ignoring an unreadable object",
          {{"kind", resource_.kind}, {"name", identify(object).name}, {"error", decoded.error()}});
      remove(object);
      return std::nullopt;
    }
    std::string key = key_of(*decoded);
    inbox_.post_when_room(
        [value = *std::move(decoded)](Engine& engine, Time /*now*/) mutable {
          engine.put_object(std::move(value));
        },
        stop);
    return key;
  }

  void remove(Json object) override {
    inbox_.post([kind = resource_.id, key = catalog_key(resource_.id, object)](
                    Engine& engine, Time /*now*/) { engine.remove_object(kind, key); });
  }

  void retain(Keys keys) override {
    inbox_.post([kind = resource_.id, kept = std::move(keys)](Engine& engine, Time /*now*/) {
      engine.retain_objects(kind, kept);
    });
  }

 private:
  Inbox& inbox_;
  CatalogResource resource_;
};

}  // namespace

std::unique_ptr<Mirror> mirror_nodes(Inbox& inbox, std::function<void(const Node&)> note) {
  return std::make_unique<EngineMirror<Nodes>>(inbox, std::move(note));
}

std::unique_ptr<Mirror> mirror_pods(Inbox& inbox, std::function<void(const Pod&)> note) {
  return std::make_unique<EngineMirror<Pods>>(inbox, std::move(note));
}

std::unique_ptr<Mirror> mirror_workloads(Inbox& inbox, WorkloadKind kind) {
  return std::make_unique<WorkloadMirror>(inbox, kind);
}

std::unique_ptr<Mirror> mirror_budgets(Inbox& inbox) {
  return std::make_unique<EngineMirror<Budgets>>(inbox);
}

std::unique_ptr<Mirror> mirror_catalog(Inbox& inbox, const CatalogResource& resource) {
  return std::make_unique<CatalogMirror>(inbox, resource);
}

}  // namespace slicepack
