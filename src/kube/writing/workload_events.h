#pragma once

#include <stop_token>

#include "engine/effects.h"
#include "kube/access/client.h"

// Events on the object that a user has created: a Job, a JobSet, a Deployment.
namespace slicepack {

// The object above `owner` that the user has created, with the UID without which `kubectl describe`
// shows no event. What cannot be read is left as it is.
WorkloadOwner top_workload(Client& client, WorkloadOwner owner, const std::stop_token& stop = {});

// Sends the event once. `serial` makes the name of an event that is in no series unique.
ApiReply write_workload_event(Client& client, const AnnounceWorkload& event, Time now,
                              uint64_t serial, const std::stop_token& stop = {});

}  // namespace slicepack
