#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"

// kubectl's habits, which the parser lacks.
namespace slicepack {

using Words = std::vector<std::string>;

// Whether the next word is the value of this one, a flag of `command`.
bool takes_next_word(const CLI::App& command, const std::string& word);

// The position of the command's name. Its own flags may come before it.
std::optional<size_t> find_command(const CLI::App& app, const Words& words);

// The same with the command first, and "-n=NAME" as two words.
Words in_parser_order(const CLI::App& app, Words words);

}  // namespace slicepack
