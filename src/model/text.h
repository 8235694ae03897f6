#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace slicepack {

std::string_view trim(std::string_view text);

// A whole decimal number with nothing around it.
std::optional<int64_t> parse_integer(std::string_view text);

// At most `limit` bytes of `text`, cut between characters, with "..." if it was longer.
std::string shorten(std::string_view text, size_t limit);

// Users' text for a message: in double quotes, on one line, valid UTF-8 and short.
std::string quote(std::string_view text);

// "1 host", "4 hosts".
std::string count_of(int64_t count, std::string_view noun);

}  // namespace slicepack
