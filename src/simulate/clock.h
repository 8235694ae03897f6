#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/status.h"
#include "model/time.h"
#include "simulate/scenario.h"

// When a simulation takes place.
namespace slicepack::simulate {

// Returns the simulation's time. By default that is when the last pod was created or started, so
// that no pod has waited for longer than the files show. With a `clock`, the time is `clock`: the
// pods that state their start have run until then, and the other pods' times are shifted.
Time set_clock(Scenario& scenario, std::optional<Time> clock);

// A note for each of the first few dates on which slices or nodes are due to go down.
std::vector<std::string> notes_on_maintenance(const std::vector<Node>& nodes);

std::string note_on_booking(const BookingStatus& status);

}  // namespace slicepack::simulate
