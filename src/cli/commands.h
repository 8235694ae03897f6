#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace slicepack {

// Exit codes that all commands share.
inline constexpr int kExitFailure = 1;
inline constexpr int kExitBadInput = 2;

// What the parsed command line asks for. It returns the exit code.
using Action = std::function<int()>;

// Each adds its subcommands, and sets `action` when one of them is chosen.
void add_serve_command(CLI::App& app, Action& action);
void add_simulate_command(CLI::App& app, Action& action);
void add_inspect_commands(CLI::App& app, Action& action);
void add_explain_command(CLI::App& app, Action& action);
void add_usage_command(CLI::App& app, Action& action);
void add_drain_command(CLI::App& app, Action& action);
void add_resume_command(CLI::App& app, Action& action);
void add_completion_command(CLI::App& app, Action& action);

}  // namespace slicepack
