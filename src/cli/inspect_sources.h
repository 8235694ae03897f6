#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "cli/user_command.h"
#include "model/catalog_objects.h"
#include "report/snapshot.h"
#include "report/usage_report.h"

// Where the commands get their facts. An empty namespace is all of them.
namespace slicepack {

enum class StatusRoute { kSlices, kGangs };

// Asks the `slicepack serve` that --server names.
std::expected<Snapshot, Failure> ask_scheduler(const std::string& server, StatusRoute route);
std::expected<UsageReport, Failure> ask_for_usage(const std::string& server, Time since,
                                                  Time until);

std::expected<std::vector<Node>, Failure> list_nodes(Client& client);
std::expected<std::vector<Pod>, Failure> list_pods(Client& client, const std::string& ns);
// Lists only the kinds that these nodes and pods, or the configuration, need.
CatalogSnapshot list_catalog(Client& client, const Config& config, const std::vector<Node>& nodes,
                             const std::vector<Pod>& pods);
// The events that match the field selector, oldest first.
std::expected<std::vector<Remark>, ApiReply> list_events(Client& client, const std::string& ns,
                                                         const std::string& selector);

// Lists nodes, pods, and the scheduler's events in `events_ns` if that is given. If the events
// cannot be read, logs a warning and goes on.
std::expected<Snapshot, Failure> read_cluster(const UserCluster& cluster,
                                              const std::optional<std::string>& events_ns);

// Like read_cluster, for a user who may read only `ns`.
std::expected<Snapshot, Failure> read_namespace(const UserCluster& cluster, const std::string& ns);

// Asks the controllers of `incomplete` gangs why pods are missing, and puts the answers into the
// reasons in `shown`.
void add_holdups(Client& client, const std::vector<StatusSummary>& incomplete, Snapshot& shown);

}  // namespace slicepack
