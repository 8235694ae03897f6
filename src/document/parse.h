#pragma once

#include <expected>
#include <string_view>
#include <vector>

#include "document/options.h"
#include "document/value.h"

// YAML or JSON text to values. The text is UTF-8, or UTF-16 with a byte order mark, with any line
// ending. The functions are thread-safe, and throw nothing: an Error that a callback throws is
// returned.
namespace slicepack::document {

// Every document that is not empty. An unquoted `!v`, a tag to YAML, is read as the text "!v".
std::expected<std::vector<Value>, Error> parse_all(std::string_view text,
                                                   const Options& options = {});

// The only document that is not empty, or a null value if there is none.
std::expected<Value, Error> parse(std::string_view text, const Options& options = {});

}  // namespace slicepack::document
