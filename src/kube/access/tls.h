#pragma once

#include <openssl/types.h>

#include <expected>
#include <string>

#include "kube/access/access.h"
#include "kube/access/credentials.h"

namespace slicepack {

// Sets the authorities to trust, the name to expect, and the client's certificate chain.
std::expected<void, std::string> configure_tls(SSL_CTX* context, const Access& access,
                                               const Identity& identity);

// After a handshake: why the server is not to be trusted, or "" if it is.
std::string peer_fault(SSL* session);

}  // namespace slicepack
