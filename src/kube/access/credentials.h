#pragma once

#include <expected>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "kube/access/access.h"
#include "model/time.h"

namespace slicepack {

// What we show the API server. Any part may be empty.
struct Identity {
  std::string token;
  std::string certificate_pem;
  std::string key_pem;
  std::optional<Time> expires;
};

// Runs the plugin and reads its ExecCredential.
std::expected<Identity, std::string> run_exec_plugin(const ExecPlugin& plugin);

// Keeps the identity up to date: files are read again every minute, and a plugin is run again when
// its credentials expire. Thread-safe.
class Credentials {
 public:
  // `access` must outlive this.
  explicit Credentials(const Access& access) : access_(access) {}

  std::expected<std::shared_ptr<const Identity>, std::string> current();
  // The server has refused `identity`, so current() will load the credentials afresh.
  void refused(const Identity& identity);

 private:
  const Access& access_;
  std::mutex mutex_;
  std::shared_ptr<const Identity> identity_;
};

}  // namespace slicepack
