#pragma once

#include <optional>
#include <span>

#include "placement/request.h"
#include "placement/view.h"

namespace slicepack {

// Room for every gang of the request, or for none, under the first fallback option that fits.
// `among`, sorted by name, limits the hosts of gangs that have no slice rule.
Found<Placement> plan(const View& view, const Request& request, Budget& budget,
                      std::optional<std::span<const Host* const>> among = std::nullopt);

// Adds the placed gang to the view, for the plans that follow.
void occupy(View& view, const GangRequest& asked, const GangPlacement& placement);

// Places one gang in the given slice, whoever has that slice now.
Found<GangPlacement> place_in_slice(const View& view, const GangRequest& asked, size_t option,
                                    const Slice& slice, Budget& budget);

}  // namespace slicepack
