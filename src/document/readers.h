#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "document/builder.h"

// The two syntaxes, each behind its library. Private to this folder. Both take UTF-8 whose lines
// all end in "\n", and throw Error.
namespace slicepack::document {

// Reads the JSON maps and lists that the text starts with, and returns their length. What follows
// may be YAML.
size_t read_json(std::string_view text, Builder& builder);

void read_yaml(std::string text, Builder& builder);

}  // namespace slicepack::document
