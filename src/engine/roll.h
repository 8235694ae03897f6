#pragma once

#include "engine/records.h"

// Counting a gang's members and a unit's gangs.
namespace slicepack::engine {

Roll take_roll(const Gang& gang);
// The gangs' rolls must be up to date.
Muster take_muster(const Unit& unit);

}  // namespace slicepack::engine
