#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "kube/decoding/json.h"

// The fields that we read of Kubernetes' protobuf messages. Their numbers never change.
//
// A pod's or node's spec, and what rules read within it, is closed: every field is listed, if only
// as ignored, so that a field which a newer Kubernetes adds is noticed.
namespace slicepack::protobuf {

enum class Type {
  kIgnored,  // Known not to affect scheduling.
  kText,
  kInteger,
  kFlag,
  kTime,
  kMessage,
  kInline,  // A message whose fields JSON puts beside those of its parent.
  // The rest are repeated.
  kTexts,
  kMessages,
  kTextMap,
  kQuantityMap,
};

struct Field {
  uint32_t number = 0;
  std::string_view name;  // As in JSON.
  Type type = Type::kText;
  const Field* first = nullptr;  // Of a message's own fields.
  size_t count = 0;
  bool (*keep)(std::string_view key) = nullptr;  // Chooses among entries, by their first field.
  bool closed = false;                           // Of a message.
};

using Schema = std::span<const Field>;

// For "Pod", "PodList", "Node", "NodeList" and "Status". Empty for any other kind.
Schema schema_of(std::string_view kind);
Schema pod_spec_schema();
Schema node_spec_schema();
Schema pod_affinity_term_schema();

// By its name in JSON. Null if the schema does not list it.
const Field* field_named(Schema schema, std::string_view name);

// Whether Kubernetes 1.34 has this type of volume for pods.
bool is_volume_type(std::string_view name);

// The path of the first field of a closed message, at any depth, that its schema does not list.
std::optional<std::string> unknown_field(Json object, Schema schema);

}  // namespace slicepack::protobuf
