#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"

// The forms of argument that kubectl accepts and CLI11 does not.
namespace slicepack {

using Words = std::vector<std::string>;

// Whether `word` is a flag of `command` that takes the next word as its value.
bool takes_next_word(const CLI::App& command, const std::string& word);

// The position of the command's name. The command's own flags may come before the name.
std::optional<size_t> find_command(const CLI::App& app, const Words& words);

// `words` with the command first, and "-n=NAME" as two words.
Words in_parser_order(const CLI::App& app, Words words);

}  // namespace slicepack
