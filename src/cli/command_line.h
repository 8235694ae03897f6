#pragma once

namespace slicepack {

// Returns the exit code.
int run_command_line(int argc, char** argv);

}  // namespace slicepack
