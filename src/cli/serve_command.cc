#include "cli/commands.h"

namespace slicepack {

void add_serve_command(CLI::App& /*app*/, Action& /*action*/) {}

}  // namespace slicepack
