#pragma once

#include <expected>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kube/access/url.h"

namespace slicepack {

// Given in place, or in a file that is read again from time to time. The file wins.
struct Secret {
  std::string data;
  std::string file;
};

// A program that prints credentials, such as gke-gcloud-auth-plugin.
struct ExecPlugin {
  std::string api_version;
  std::vector<std::string> command;  // With its arguments.
  std::map<std::string, std::string> environment;
  std::string install_hint;
  bool may_use_terminal = true;
  std::string cluster_json;  // Set for provideClusterInfo.
};

// How to reach one cluster, and as whom.
struct Access {
  Url server;
  std::optional<Url> proxy;
  std::string ca_pem;       // Empty trusts the system's authorities.
  std::string server_name;  // The name to verify, if not the server's host.
  bool skip_verification = false;

  Secret token;
  Secret certificate;
  Secret key;
  std::optional<ExecPlugin> exec;
  std::vector<std::pair<std::string, std::string>> impersonation;  // As request headers.

  std::string ns = "default";  // The context's namespace, or the pod's.
};

// The value of an environment variable, or "".
std::string environment_variable(const char* name);

std::expected<std::string, std::string> read_whole_file(const std::string& path);

}  // namespace slicepack
