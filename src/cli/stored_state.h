#pragma once

#include <expected>

#include "cli/user_command.h"
#include "engine/state.h"
#include "kube/state/config_map.h"

namespace slicepack {

struct StoredState {
  state::Location location;
  state::State state;
};

// What the leader has stored, read with the user's own rights.
std::expected<StoredState, Failure> read_stored_state(const UserCluster& cluster);

}  // namespace slicepack
