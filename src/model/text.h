#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slicepack {

std::string_view trim(std::string_view text);

// A whole decimal number with nothing around it.
std::optional<int64_t> parse_integer(std::string_view text);

// At most `limit` bytes of `text`, cut between characters, with "..." if it was longer.
std::string shorten(std::string_view text, size_t limit);

// Users' text for a message: in double quotes, on one line, valid UTF-8 and short.
std::string quote(std::string_view text);

// JSON text with the same value, in which nothing is left that a terminal or an editor would act
// on: DEL, C1 controls, line separators and changes of direction become escapes. It must be UTF-8.
std::string escape_controls_in_json(std::string_view json);

// "1 host", "4 hosts".
std::string count_of(int64_t count, std::string_view noun);

// "a, b, c and 2 more".
std::string some_of(const std::vector<std::string>& names);

}  // namespace slicepack
