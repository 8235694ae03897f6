#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "model/requirement.h"

namespace slicepack {

// Compiles one entry of a Ray-style selector: `v`, `!v`, `in(a,b)`, `!in(a,b)`, `exists()` or
// `!exists()`. The result holds the key as stored. The error names the key and the fault.
std::expected<Requirement, std::string> parse_expression(std::string_view key,
                                                         std::string_view expression);

}  // namespace slicepack
