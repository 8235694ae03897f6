#pragma once

#include <stop_token>

#include "engine/effects.h"
#include "kube/access/client.h"
#include "kube/writing/writes.h"

// The writes to objects other than pods. Each is tried once.

namespace slicepack {

WriteOutcome carry_out(Client& client, const CreateSlice& write, const std::stop_token& stop);
WriteOutcome carry_out(Client& client, const DeleteSlice& write, const std::stop_token& stop);
WriteOutcome carry_out(Client& client, const MarkNode& write, const std::stop_token& stop);
WriteOutcome carry_out(Client& client, const ReleaseClaim& write, const std::stop_token& stop);

}  // namespace slicepack
