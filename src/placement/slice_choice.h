#pragma once

#include <functional>
#include <span>
#include <vector>

#include "placement/forming.h"
#include "placement/request.h"
#include "placement/view.h"

// Which slices a gang could have, and which it should prefer.
namespace slicepack {

using Slices = std::vector<const Slice*>;

// Whether the first member that must sit in the slice selects any of the slice's hosts.
bool selects(const GangRequest& gang, size_t option, const Slice& slice);

// Every slice that has the gang's shape and that it selects, in any state.
Slices matching_slices(const Fleet& fleet, const GangRequest& gang, size_t option);

// The matching slices that are open in the view, whether or not the gang avoids them.
Slices candidate_slices(const View& view, const GangRequest& gang, size_t option);

// The open matching slices that the gang does not avoid, best first: the tightest, then the first
// by name. Sub-slices are taken where they break up the least, so that larger shapes stay free.
// Last come the slices that could be formed.
Slices open_slices(const View& view, const GangRequest& gang, size_t option,
                   const PartitionChoice& choose = {});

// The first of open_slices that suits, or null, without a look at the others where that is
// possible.
const Slice* best_open_slice(const View& view, const GangRequest& gang, size_t option,
                             const std::function<bool(const Slice&)>& suits = {});

// `count` of `slices` in the fewest zones, blocks and sub-blocks, starting from those of `near`.
Slices closest_together(const Slices& slices, size_t count, std::span<const Host* const> near);

}  // namespace slicepack
