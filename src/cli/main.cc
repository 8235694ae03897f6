#include <CLI/CLI.hpp>

#include "cli/commands.h"

int main(int argc, char** argv) {
  CLI::App app("Places TPU gangs whole, on one slice, behind kube-scheduler.", "slicepack");
  app.set_version_flag("--version", "slicepack " SLICEPACK_VERSION);
  app.require_subcommand(0, 1);

  slicepack::Action action;
  slicepack::add_serve_command(app, action);
  slicepack::add_simulate_command(app, action);
  slicepack::add_inspect_commands(app, action);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : slicepack::kExitBadInput;
  }
  if (action) return action();
  std::cerr << app.help();
  return slicepack::kExitBadInput;
}
