#pragma once

#include <expected>
#include <memory>
#include <string>

#include "kube/access/access.h"
#include "kube/access/credentials.h"
#include "kube/access/exchange.h"

namespace slicepack {

// One HTTP connection to the API server, which reconnects when it must. It carries one request at
// a time; only interrupt() may be called from another thread.
class Connection {
 public:
  // Fails on a certificate or key that cannot be read. `access` must outlive the connection.
  static std::expected<std::unique_ptr<Connection>, std::string> make(const Access& access,
                                                                      const Identity& identity);
  virtual ~Connection() = default;

  virtual ApiReply send(const ApiRequest& request, const std::string& token) = 0;
  // Fails the request in flight, and all later ones.
  virtual void interrupt() = 0;
};

}  // namespace slicepack
