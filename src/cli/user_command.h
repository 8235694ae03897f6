#pragma once

#include <expected>
#include <memory>
#include <string>
#include <string_view>

#include <vector>
#include "cli/commands.h"
#include "kube/access/client.h"
#include "kube/access/discovery.h"
#include "kube/state/config_map.h"
#include "model/config.h"

// What the commands that people run against a cluster have in common.
namespace slicepack {

struct UserFlags {
  std::string server;
  AccessChoice access;
  std::string scheduler_name;
  std::string config_file;
  std::string install_ns = "slicepack-system";
  std::string state;
  std::string ns;  // Empty if none is named.
  bool all_namespaces = false;
  std::string output = "table";

  [[nodiscard]] bool json() const { return output == "json"; }
};

// How to reach the cluster, and which slicepack is meant.
void add_cluster_flags(CLI::App& command, UserFlags& flags);
// The cluster flags, --server as the other source, and --output.
void add_report_flags(CLI::App& command, UserFlags& flags,
                      const std::vector<std::string>& formats = {"table", "json"});
void add_namespace_flags(CLI::App& command, UserFlags& flags, const std::string& description);

struct Failure {
  int exit_code = kExitFailure;
  std::string message;
  bool forbidden = false;  // The user lacks a right.
};

using Output = std::expected<std::string, Failure>;

std::unexpected<Failure> failed(std::string message);
std::unexpected<Failure> bad_input(std::string message);

// One line on standard error.
void say(std::string_view message);
// Returns the exit code.
int print_output(const Output& output);

// The cluster, with the user's own rights.
struct UserCluster {
  std::unique_ptr<Client> client;
  Config config;            // From --config, or else the installed configuration if readable.
  bool has_config = false;  // `config` was found, and is not just the default.
  state::Location state;
  bool is_state_named = false;  // By --state. Otherwise the state may be in another namespace.
};

std::expected<UserCluster, Failure> open_cluster(const UserFlags& flags);

}  // namespace slicepack
