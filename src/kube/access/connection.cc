#include "kube/access/connection.h"

#include <fmt/format.h>
#include <httplib.h>

#include <array>
#include <csignal>
#include <locale>
#include <mutex>

#include "kube/access/descriptor.h"
#include "kube/access/tls.h"
#include "model/text.h"

namespace slicepack {
namespace {

constexpr auto kConnectTimeout = std::chrono::seconds(5);
constexpr size_t kMaxReplyBytes = size_t{1} << 30;
constexpr int64_t kMaxRetryAfterSeconds = 60;

const char* method_of(ApiVerb verb) {
  constexpr std::array kMethods{"GET", "GET", "GET", "POST", "PATCH", "DELETE"};
  return kMethods.at(std::to_underlying(verb));
}

void prepare_process() {
  // OpenSSL writes to sockets without MSG_NOSIGNAL.
  std::signal(SIGPIPE, SIG_IGN);
  // httplib compiles a regular expression on each thread, and libstdc++ then fills a shared table
  // without a lock. Once the table is full, the threads only read it.
  const auto& table = std::use_facet<std::ctype<char>>(std::locale::classic());
  for (int c = 1; c < 128; ++c) table.narrow(static_cast<char>(c), '\0');
}

class HttpConnection final : public Connection {
 public:
  explicit HttpConnection(const Access& access) : access_(access) {}

  std::expected<void, std::string> prepare(const Identity& identity) {
    const Address& address = access_.server.address;
    if (access_.server.tls) {
      auto secure = std::make_unique<httplib::SSLClient>(address.host, address.port);
      auto done = configure_tls(static_cast<SSL_CTX*>(secure->tls_context()), access_, identity);
      if (!done) return done;
      // configure_tls has OpenSSL check the chain and the name; this only reads its verdict.
      secure->enable_server_certificate_verification(false);
      secure->set_session_verifier([this](httplib::tls::session_t session) {
        tls_fault_ = access_.skip_verification ? "" : peer_fault(static_cast<SSL*>(session));
        return tls_fault_.empty() ? httplib::SSLVerifierResponse::CertificateAccepted
                                  : httplib::SSLVerifierResponse::CertificateRejected;
      });
      client_ = std::move(secure);
    } else {
      client_ = std::make_unique<httplib::ClientImpl>(address.host, address.port);
    }
    if (access_.proxy) client_->set_proxy(access_.proxy->address.host, access_.proxy->address.port);
    client_->set_keep_alive(true);
    client_->set_tcp_nodelay(true);
    client_->set_path_encode(false);
    client_->set_connection_timeout(kConnectTimeout);
    client_->set_socket_options([this](socket_t socket) { remember(socket); });
    return {};
  }

  ApiReply send(const ApiRequest& request, const std::string& token) override {
    ApiReply reply;
    httplib::Request out = compose(request, token);
    bool declined = false;
    out.response_handler = [&reply](const httplib::Response& head) {
      reply.status = head.status;
      if (const auto seconds = parse_integer(head.get_header_value("Retry-After"))) {
        reply.retry_after =
            std::chrono::seconds(std::clamp<int64_t>(*seconds, 0, kMaxRetryAfterSeconds));
      }
      return true;
    };
    out.content_receiver = [&](const char* data, size_t size, size_t, size_t) {
      if (request.on_data && reply.ok()) {
        declined = !request.on_data({data, size});
        return !declined;
      }
      reply.body.append(data, size);
      return reply.body.size() <= kMaxReplyBytes;
    };
    set_patience(request.patience);

    httplib::Response in;
    auto error = httplib::Error::Success;
    if (client_->send(out, in, error)) {
      reply.status = in.status;
    } else if (!declined) {
      reply = {.failure = fmt::format("{}: {}", access_.server.text(), explain(error))};
    }
    return reply;
  }

  void interrupt() override {
    const std::lock_guard lock(mutex_);
    interrupted_ = true;
    if (socket_.get() >= 0) shutdown(socket_.get(), SHUT_RDWR);
  }

 private:
  // httplib's own stop() waits for a connection attempt to end, and misses a request that is about
  // to start. A duplicate of the socket can be shut down at any time.
  void remember(socket_t socket) {
    const std::lock_guard lock(mutex_);
    socket_.reset(fcntl(socket, F_DUPFD_CLOEXEC, 0));
    if (interrupted_) shutdown(socket, SHUT_RDWR);
  }

  void set_patience(Duration patience) {
    client_->set_read_timeout(patience);
    client_->set_write_timeout(patience);
    // httplib sets timeouts only on new sockets. SO_RCVTIMEO is what limits a wait within a TLS
    // record.
    const timeval limit{.tv_sec = std::chrono::ceil<std::chrono::seconds>(patience).count()};
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  }

  [[nodiscard]] httplib::Request compose(const ApiRequest& request,
                                         const std::string& token) const {
    httplib::Request out;
    out.method = method_of(request.verb);
    out.path = access_.server.prefix + request.path;
    out.body = request.body;
    out.headers.insert(access_.impersonation.begin(), access_.impersonation.end());
    out.set_header("User-Agent", "slicepack");
    out.set_header("Accept", std::string(request.accept));
    if (!request.body.empty()) out.set_header("Content-Type", std::string(request.content_type));
    // A token never crosses a network in the clear.
    const bool is_private =
        access_.server.tls || (is_loopback(access_.server.address.host) && !access_.proxy);
    if (!token.empty() && is_private) out.set_header("Authorization", "Bearer " + token);
    return out;
  }

  [[nodiscard]] std::string explain(httplib::Error error) const {
    switch (error) {
      case httplib::Error::SSLServerVerification:
        return "the server's certificate is not trusted: " + tls_fault_;
      case httplib::Error::Connection:
        return "cannot connect";
      case httplib::Error::Read:
        return "the connection broke or went silent";
      default:
        return httplib::to_string(error);
    }
  }

  const Access& access_;
  std::string tls_fault_;
  std::mutex mutex_;
  Descriptor socket_;
  bool interrupted_ = false;
  std::unique_ptr<httplib::ClientImpl> client_;
};

}  // namespace

std::expected<std::unique_ptr<Connection>, std::string> Connection::make(const Access& access,
                                                                         const Identity& identity) {
  static std::once_flag once;
  std::call_once(once, prepare_process);
  auto connection = std::make_unique<HttpConnection>(access);
  if (auto ready = connection->prepare(identity); !ready) return std::unexpected(ready.error());
  return connection;
}

}  // namespace slicepack
