#pragma once

#include <stop_token>

#include "kube/writing/writes.h"

// The writes to workloads' own objects. Each reads the object first, is refused if the object shows
// that the write could do harm, and is made on condition of the resource version that was read.
namespace slicepack {

// Done also if the workload is suspended already, by anyone.
WriteOutcome carry_out(Client& client, const Suspend& write, const std::stop_token& stop);
WriteOutcome carry_out(Client& client, const DeleteJob& write, const std::stop_token& stop);
WriteOutcome carry_out(Client& client, const Resume& write, const std::stop_token& stop);

}  // namespace slicepack
