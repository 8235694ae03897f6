#pragma once

#include <string_view>

#include "cli/arguments.h"

namespace slicepack {

// The hidden command that the shells' scripts call.
inline constexpr std::string_view kCompleteCommand = "__complete";

// Prints what the last of `words` may become, one to a line, and then a directive, as kubectl
// expects of a plugin. Returns the exit code.
int print_completions(const CLI::App& app, Words words);

}  // namespace slicepack
