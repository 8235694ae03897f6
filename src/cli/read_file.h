#pragma once

#include <cstddef>
#include <expected>
#include <string>

namespace slicepack {

// The bytes of a file, or of standard input for "-", if there are at most `limit`. The error starts
// with the path. A longer file is not read at all, and a pipe only to the first byte past the
// limit.
std::expected<std::string, std::string> read_bounded_file(const std::string& path, size_t limit);

}  // namespace slicepack
