#pragma once

#include <expected>
#include <string>

namespace slicepack {

// Line breaks and spaces are skipped.
std::expected<std::string, std::string> from_base64(std::string text);
std::string to_base64(const std::string& text);

}  // namespace slicepack
