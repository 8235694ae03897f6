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

std::expected<StoredState, Failure> read_stored_state(Client& client, state::Location location,
                                                      bool may_be_elsewhere = false);
// What the leader has stored, read with the user's own rights.
std::expected<StoredState, Failure> read_stored_state(const UserCluster& cluster);

}  // namespace slicepack
