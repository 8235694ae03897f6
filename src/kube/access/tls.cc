#include "kube/access/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <memory>
#include <vector>

namespace slicepack {
namespace {

template <typename T, auto Free>
using Owned = std::unique_ptr<T, decltype([](T* object) { Free(object); })>;
using Certificate = Owned<X509, X509_free>;

auto reader_of(const std::string& pem) {
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

// Keeps OpenSSL from asking the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::vector<Certificate> certificates_in(const std::string& pem) {
  std::vector<Certificate> certificates;
  const auto reader = reader_of(pem);
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, no_password, nullptr)) {
    certificates.emplace_back(next);
  }
  ERR_clear_error();
  return certificates;
}

std::expected<void, std::string> set_trust(SSL_CTX* context, const Access& access) {
  if (access.ca_pem.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    const auto authorities = certificates_in(access.ca_pem);
    if (authorities.empty()) return std::unexpected("the certificate authority is not PEM");
    for (const auto& each : authorities) {
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context), each.get());
    }
  }
  X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(context);
  // As in Go: any listed certificate is a trust anchor, and the common name is no host name.
  X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
  X509_VERIFY_PARAM_set_hostflags(
      checks, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const std::string& name =
      access.server_name.empty() ? access.server.address.host : access.server_name;
  const int set = is_ip_address(name)
                      ? X509_VERIFY_PARAM_set1_ip_asc(checks, name.c_str())
                      : X509_VERIFY_PARAM_set1_host(checks, name.data(), name.size());
  if (set != 1) return std::unexpected("the server's name cannot be verified");
  return {};
}

std::expected<void, std::string> set_identity(SSL_CTX* context, const Identity& identity) {
  if (identity.certificate_pem.empty() && identity.key_pem.empty()) return {};
  const auto chain = certificates_in(identity.certificate_pem);
  if (chain.empty() || SSL_CTX_use_certificate(context, chain[0].get()) != 1) {
    return std::unexpected("the client certificate is missing, not PEM, or too weak");
  }
  for (size_t i = 1; i < chain.size(); ++i) SSL_CTX_add1_chain_cert(context, chain[i].get());
  const Owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(reader_of(identity.key_pem).get(), nullptr, no_password, nullptr));
  if (!key) return std::unexpected("the client key is missing, encrypted, or not PEM");
  if (SSL_CTX_use_PrivateKey(context, key.get()) != 1 || SSL_CTX_check_private_key(context) != 1) {
    return std::unexpected("the client key does not belong to the client certificate");
  }
  return {};
}

}  // namespace

std::expected<void, std::string> configure_tls(SSL_CTX* context, const Access& access,
                                               const Identity& identity) {
  if (context == nullptr) return std::unexpected("OpenSSL cannot be set up");
  // Otherwise, closing a connection to a server that has gone silent would wait for its
  // close_notify.
  SSL_CTX_set_quiet_shutdown(context, 1);
  auto done = set_trust(context, access).and_then([&] { return set_identity(context, identity); });
  ERR_clear_error();
  return done;
}

std::string peer_fault(SSL* session) {
  if (SSL_get0_peer_certificate(session) == nullptr) return "it sent none";
  const auto verdict = SSL_get_verify_result(session);
  return verdict == X509_V_OK ? "" : X509_verify_cert_error_string(verdict);
}

}  // namespace slicepack
