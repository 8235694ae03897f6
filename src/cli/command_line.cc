#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/completion.h"

namespace slicepack {

int run_command_line(int argc, char** argv) {
  CLI::App app("Places TPU gangs whole, on one slice, behind kube-scheduler.", "slicepack");
  app.set_version_flag("--version", "slicepack " SLICEPACK_VERSION);
  app.require_subcommand(0, 1);

  Action action;
  add_serve_command(app, action);
  add_simulate_command(app, action);
  add_inspect_commands(app, action);
  add_explain_command(app, action);
  add_usage_command(app, action);
  add_drain_command(app, action);
  add_resume_command(app, action);
  add_completion_command(app, action);

  Words words(argv + std::min(argc, 1), argv + argc);
  // kubectl asks a program of this name to complete a plugin's arguments.
  if (argc > 0 && std::string_view(argv[0]).ends_with("kubectl_complete-slicepack")) {
    return print_completions(app, std::move(words));
  }
  if (!words.empty() && words.front() == kCompleteCommand) {
    return print_completions(app, Words(words.begin() + 1, words.end()));
  }
  try {
    words = in_parser_order(app, std::move(words));
    std::ranges::reverse(words);
    app.parse(std::move(words));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitBadInput;
  }
  if (action) return action();
  std::cerr << app.help();
  return kExitBadInput;
}

}  // namespace slicepack
