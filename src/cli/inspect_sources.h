#pragma once

#include <expected>
#include <optional>
#include <string>

#include "kube/access/client.h"
#include "model/config.h"
#include "report/snapshot.h"

// Where slices, gangs and explain get their facts.
namespace slicepack {

enum class StatusRoute { kSlices, kGangs };

// Asks a running `slicepack serve`.
std::expected<Snapshot, std::string> ask_scheduler(const Url& server, StatusRoute route);

// Lists nodes, pods, and the scheduler's events in `events_ns` ("" for all) if that is given.
// Events that cannot be read are done without, with a warning.
std::expected<Snapshot, std::string> read_cluster(Client& client, const Config& config,
                                                  const std::optional<std::string>& events_ns);

}  // namespace slicepack
