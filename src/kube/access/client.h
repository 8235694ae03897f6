#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "kube/access/access.h"
#include "kube/access/connection.h"
#include "kube/access/credentials.h"
#include "kube/access/exchange.h"
#include "kube/decoding/json.h"

namespace slicepack {

// A client of the Kubernetes API, over a pool of connections. Thread-safe. A stop request ends a
// call at once.
//
//   Client client(*find_access({}));
//   client.list("/api/v1/nodes", kAcceptProtobuf, [](Json item) { use(decode_node(item)); });
class Client {
 public:
  // Told of every request that was not stopped. The status is 0 if no whole reply came.
  using Counter = std::function<void(ApiVerb verb, int status)>;

  explicit Client(Access access, Counter count = {});

  [[nodiscard]] const Access& access() const { return access_; }

  // Finds the faults that need no network: a missing token file, a bad key, a failing plugin.
  std::expected<void, std::string> check();

  // One attempt, and a second if a 401 brings new credentials.
  ApiReply send(const ApiRequest& request, const std::stop_token& stop = {});

  // For reads: up to four attempts, while the failure is transient. Honours Retry-After.
  ApiReply read(const ApiRequest& request, const std::stop_token& stop = {});

  // Reads a collection page by page, and returns its resource version. `path` may have a query.
  // An item that is not valid JSON is logged and left out.
  std::expected<std::string, ApiReply> list(const std::string& path, std::string_view accept,
                                            const std::function<void(Json)>& each,
                                            const std::stop_token& stop = {});

 private:
  struct Pooled {
    std::unique_ptr<Connection> connection;
    std::string certificate_pem;
  };

  std::expected<Pooled, std::string> borrow(const Identity& identity);
  ApiReply attempt(const ApiRequest& request, const Identity& identity,
                   const std::stop_token& stop);

  const Access access_;
  const Counter count_;
  Credentials credentials_;
  std::mutex mutex_;
  std::vector<Pooled> idle_;
};

// `path` with one more query parameter, whose value is escaped.
std::string with_query(std::string_view path, std::string_view name, std::string_view value);

}  // namespace slicepack
