#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "document/value.h"

// How a text is parsed, and how that fails.
namespace slicepack::document {

struct Error {
  int line = 0;  // From 1; 0 if the fault is in no one line.
  std::string cause;

  // "SOURCE:LINE: CAUSE"
  [[nodiscard]] std::string in(std::string_view source) const;
};

struct Options {
  size_t max_bytes = size_t{16} << 20;
  int max_depth = 128;
  // The memory that the copies made for anchors and aliases may take, over the whole text.
  size_t max_alias_bytes = size_t{64} << 20;
  // Leaves repeated keys in their map, for a reader that minds them only in the fields it uses.
  bool keep_repeated_keys = false;
  // Called with each element of a document's top-level `items` as soon as the element is complete.
  // Returning true leaves the element out of the tree, so a list of any length takes little memory.
  std::function<bool(Value& item)> take_item;
  // If set, called with each document as soon as that is complete. The result then has no
  // documents.
  std::function<void(Value& document)> take_document;
};

}  // namespace slicepack::document
