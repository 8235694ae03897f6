#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slicepack::document {

// A YAML or JSON value, with aliases and merge keys resolved. A scalar keeps its text as typed, so
// `1.10`, `007` and `no` are whatever their reader expects them to be.
struct Value {
  enum class Kind : uint8_t { kNull, kScalar, kList, kMap };
  struct Entry;

  Kind kind = Kind::kNull;
  bool quoted = false;  // A scalar that was written as a string: in quotes, or as a block.
  int line = 0;         // From 1; 0 if it was not read from text.
  std::string text;
  std::vector<Value> items;
  std::vector<Entry> entries;  // As written, then those that merge keys add.

  [[nodiscard]] bool is_null() const { return kind == Kind::kNull; }
  [[nodiscard]] bool is_scalar() const { return kind == Kind::kScalar; }
  [[nodiscard]] bool is_list() const { return kind == Kind::kList; }
  [[nodiscard]] bool is_map() const { return kind == Kind::kMap; }

  // Null if the key is absent or this is no map.
  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] Value* find(std::string_view key);
  // A null value where find() fails, so that look-ups chain: pod["metadata"]["name"].text.
  const Value& operator[](std::string_view key) const;
  // The value under `key`, added as null if absent. `*this` must be a map, or null, which becomes a
  // map.
  Value& ensure(std::string_view key);

  // true or false, also spelled yes, no, on, off, y or n in any case, as Kubernetes' YAML allows.
  [[nodiscard]] std::optional<bool> as_bool() const;
  // A whole decimal number: "4", "+4", "4.0". Not "010", which some readers take for 8.
  [[nodiscard]] std::optional<int64_t> as_integer() const;
};

struct Value::Entry {
  std::string key;
  int line = 0;  // The key's.
  Value value;
};

// A quoted scalar.
Value string_value(std::string_view text);

// For "..., but it is X": "a map", "a list", "empty", or the scalar's text in quotes.
std::string describe(const Value& value);

// Compact JSON. Unquoted scalars that JSON can spell as numbers or booleans become those, and all
// others strings. Bytes that are not UTF-8 become U+FFFD, and all controls are escaped.
std::string to_json(const Value& value);

}  // namespace slicepack::document
