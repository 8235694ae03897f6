#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// The fields that we read of Kubernetes' protobuf messages. Their numbers never change.
namespace slicepack::protobuf {

enum class Type {
  kText,
  kInteger,
  kFlag,
  kTime,
  kMessage,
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
};

using Schema = std::span<const Field>;

// For "Pod", "PodList", "Node", "NodeList" and "Status". Empty for any other kind.
Schema schema_of(std::string_view kind);

}  // namespace slicepack::protobuf
