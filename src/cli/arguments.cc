#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>

namespace slicepack {

bool takes_next_word(const CLI::App& command, const std::string& word) {
  const CLI::Option* option = word.starts_with('-') ? command.get_option_no_throw(word) : nullptr;
  return option != nullptr && option->get_items_expected_min() > 0;
}

std::optional<size_t> find_command(const CLI::App& app, const Words& words) {
  std::optional<size_t> found;
  for (const CLI::App* command : app.get_subcommands({})) {
    size_t at = 0;
    while (at < words.size() && words[at].starts_with('-') && words[at] != "--version") {
      at += takes_next_word(*command, words[at]) ? 2 : 1;
    }
    // In "-n serve gangs" both names match, "serve" only because `serve` has no -n. So the later
    // name wins.
    if (at < words.size() && words[at] == command->get_name() && (!found || at > *found))
      found = at;
  }
  return found;
}

Words in_parser_order(const CLI::App& app, Words words) {
  const auto position = find_command(app, words);
  if (!position) return words;
  const CLI::App& command = *app.get_subcommand(words[*position]);
  Words ordered{words[*position]};
  for (size_t i = 0; i < words.size(); ++i) {
    if (i == *position) continue;
    const std::string& word = words[i];
    if (word.size() > 2 && word[2] == '=' && takes_next_word(command, word.substr(0, 2))) {
      ordered.insert(ordered.end(), {word.substr(0, 2), word.substr(3)});
    } else {
      ordered.push_back(word);
    }
  }
  return ordered;
}

}  // namespace slicepack
