#include "cli/stored_state.h"

#include <fmt/format.h>

#include <string>
#include <vector>

#include "kube/state/packing.h"

namespace slicepack {
namespace {

// Any tenant could make a ConfigMap of that name, so a match in another namespace counts only if it
// is the only match in the cluster.
std::expected<state::Location, Failure> search_for_state(Client& client, const std::string& name) {
  std::vector<std::string> namespaces;
  const auto listed = client.list(
      with_query("/api/v1/configmaps", "fieldSelector", "metadata.name=" + name), kAcceptJson,
      [&](Json map) { namespaces.emplace_back(map["metadata"]["namespace"].text()); });
  if (listed && namespaces.size() == 1) return state::Location{namespaces.front(), name};
  return failed(fmt::format("found {} ConfigMap named {}; pass --state NAMESPACE/NAME or --server",
                            namespaces.empty() ? "no" : "more than one", name));
}

std::expected<state::Found, Failure> read_at(Client& client, const state::Location& location) {
  const ApiReply reply = client.read(state::read_request(location));
  if (auto found = state::found_in(reply, location)) return *std::move(found);
  return failed(fmt::format("cannot read the ConfigMap {}: {}", location.text(), reply.describe()));
}

}  // namespace

std::expected<StoredState, Failure> read_stored_state(const UserCluster& cluster) {
  return read_stored_state(*cluster.client, cluster.state, !cluster.is_state_named);
}

std::expected<StoredState, Failure> read_stored_state(Client& client, state::Location location,
                                                      bool may_be_elsewhere) {
  using Kind = state::Found::Kind;
  auto found = read_at(client, location);
  if (found && found->kind == Kind::kNothing && may_be_elsewhere) {
    const auto elsewhere = search_for_state(client, location.name);
    if (!elsewhere) return std::unexpected(elsewhere.error());
    found = read_at(client, location = *elsewhere);
  }
  if (!found) return std::unexpected(found.error());
  if (found->kind == Kind::kNothing)
    return failed(fmt::format("nothing is stored in the ConfigMap {}", location.text()));
  auto state =
      found->kind == Kind::kPacked ? state::unpack(found->packed) : std::unexpected(found->fault);
  if (!state)
    return failed(fmt::format("cannot use the ConfigMap {}: {}", location.text(), state.error()));
  return StoredState{std::move(location), *std::move(state)};
}

}  // namespace slicepack
