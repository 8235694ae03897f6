#include "cli/commands.h"

namespace slicepack {

void add_simulate_command(CLI::App& /*app*/, Action& /*action*/) {}

}  // namespace slicepack
