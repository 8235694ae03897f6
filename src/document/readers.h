#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "document/builder.h"

// The two syntaxes, each behind its library. Private to this folder. Both take UTF-8 whose lines
// all end in "\n", and let through what the builder throws.
namespace slicepack::document {

// One or more JSON values in a row. Returns the syntax error, if there is one.
std::optional<Error> read_json(std::string_view text, Builder& builder);

// Throws Error.
void read_yaml(std::string text, Builder& builder);

}  // namespace slicepack::document
