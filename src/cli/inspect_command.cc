#include "cli/commands.h"

namespace slicepack {

void add_inspect_commands(CLI::App& /*app*/, Action& /*action*/) {}

}  // namespace slicepack
