#pragma once

#include <optional>
#include <span>

#include "engine/schedule/turn.h"

// Other room for gangs that have started, which their next pods will have.
namespace slicepack::engine {

struct NewRoom {
  RequestPtr request;
  Placement placement;
};

// Room for the pods that will replace those of `gangs`, within their team's limit.
std::optional<NewRoom> find_new_room(const Turn& turn, const View& view, const GangGroup& group,
                                     std::span<const Gang* const> gangs);

// The request for `drafts`, narrowed to the team's limit. Null if the limit leaves nothing.
RequestPtr request_within_limit(const Turn& turn, const GangGroup& group,
                                std::span<const Draft> drafts);

std::optional<Placement> plan_safest(const View& view, const Request& request,
                                     const HostPreference& preference);

}  // namespace slicepack::engine
