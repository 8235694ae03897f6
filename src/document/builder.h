#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

#include "document/options.h"
#include "document/value.h"

namespace slicepack::document {

// Turns a parser's events into values, and enforces the limits. Private to this folder. It throws
// Error, which is the only way to stop yaml-cpp.
class Builder {
 public:
  using Anchor = size_t;  // 0 is none.

  explicit Builder(const Options& options) : options_(options) {}

  // A null or a scalar. In a map, keys and values alternate.
  void add(Value value, Anchor anchor = 0);
  void open(Value::Kind kind, int line, Anchor anchor = 0);
  void close();
  void alias(Anchor anchor, int line);

  // Drops the unfinished document, so that it can be read again. False if that is too late, because
  // Options::take_item has taken some of its items.
  bool rewind();
  // The documents that are not empty.
  std::vector<Value> finish() { return std::move(documents_); }

 private:
  struct Open {
    Value value;
    Anchor anchor = 0;
    std::optional<Value> key;   // Read, and waiting for its value.
    std::vector<Value> merges;  // The maps under `<<`.
  };

  void add_to_map(Open& map, Value value);
  void resolve_keys(Open& map) const;
  // Counts a copy of `value`, placed at `depth`, against the limits.
  void charge(const Value& value, int depth, int line);
  void check_depth(int depth, int line) const;
  [[nodiscard]] bool in_top_level_items() const;

  const Options& options_;
  std::vector<Open> stack_;
  std::unordered_map<Anchor, Value> anchors_;
  std::vector<Value> documents_;
  size_t alias_bytes_ = 0;
  bool has_given_items_ = false;
};

}  // namespace slicepack::document
