#pragma once

#include "placement/reason.h"
#include "placement/request.h"
#include "placement/view.h"

namespace slicepack::shortage {

// Explains a shortage of slices for the request's gang at `index`, and the gangs with the same
// slice rule.
Reason slice_shortage(const View& view, const Request& request, size_t index, size_t option,
                      bool feasible);

// Why the gang cannot use a slice that is free.
std::string why_unfit(const View& view, const GangRequest& gang, size_t option, const Slice& slice);

why::Damage damage_of(const Slice& slice);

// For a link that is not healthy: "in an unhealthy partition".
std::string_view fault_of_link(const Host& host, Host::Link link);

}  // namespace slicepack::shortage
