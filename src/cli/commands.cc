#include "cli/commands.h"

#include <CLI/CLI.hpp>

namespace slicepack {

int run_command_line(int argc, char** argv) {
  CLI::App app("Places TPU gangs whole, on one slice, behind kube-scheduler.", "slicepack");
  app.set_version_flag("--version", "slicepack " SLICEPACK_VERSION);
  app.require_subcommand(0, 1);

  Action action;
  add_serve_command(app, action);
  add_simulate_command(app, action);
  add_inspect_commands(app, action);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitBadInput;
  }
  if (action) return action();
  std::cerr << app.help();
  return kExitBadInput;
}

}  // namespace slicepack
