#pragma once

#include <cstddef>
#include <expected>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "document/value.h"

// YAML or JSON text to values. The text is UTF-8, or UTF-16 with a byte order mark, with any line
// ending. The functions are thread-safe, and throw nothing: an Error that a callback throws is
// returned.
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
  // Offered each element of a document's top-level `items` as soon as it is complete. If it returns
  // true, the element is left out of the tree, so a list of any length takes little memory.
  std::function<bool(Value& item)> take_item;
  // If set, it gets each document as soon as it is complete, and the result holds none.
  std::function<void(Value& document)> take_document;
};

// Every document that is not empty. An unquoted `!v`, a tag to YAML, is read as the text "!v".
std::expected<std::vector<Value>, Error> parse_all(std::string_view text,
                                                   const Options& options = {});

// The only document that is not empty, or a null value if there is none.
std::expected<Value, Error> parse(std::string_view text, const Options& options = {});

}  // namespace slicepack::document
