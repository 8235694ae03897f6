#include "kube/access/credentials.h"

#include "kube/decoding/timestamp.h"
#include "model/text.h"

namespace slicepack {
namespace {

constexpr Duration kRereadAfter = std::chrono::minutes(1);

std::expected<std::string, std::string> reveal(const Secret& secret) {
  return secret.file.empty() ? secret.data : read_whole_file(secret.file);
}

std::expected<Identity, std::string> load(const Access& access) {
  const auto token = reveal(access.token);
  const auto certificate = reveal(access.certificate);
  const auto key = reveal(access.key);
  for (const auto* part : {&token, &certificate, &key}) {
    if (!*part) return std::unexpected(part->error());
  }
  if (access.exec && token->empty() && certificate->empty()) return run_exec_plugin(*access.exec);
  if (!access.token.file.empty() && trim(*token).empty()) {
    return std::unexpected(access.token.file + " holds no token");
  }
  return Identity{.token = std::string(trim(*token)),
                  .certificate_pem = *certificate,
                  .key_pem = *key,
                  .expires = wall_clock() + kRereadAfter};
}

}  // namespace

std::expected<std::shared_ptr<const Identity>, std::string> Credentials::current() {
  const std::lock_guard lock(mutex_);
  if (identity_ && (!identity_->expires || wall_clock() < *identity_->expires)) return identity_;
  auto fresh = load(access_);
  // A file can be missing for a moment while it is replaced: the old identity may still work.
  if (!fresh && !identity_) return std::unexpected(fresh.error());
  if (fresh) identity_ = std::make_shared<const Identity>(*std::move(fresh));
  return identity_;
}

void Credentials::refused(const Identity& identity) {
  const std::lock_guard lock(mutex_);
  if (identity_.get() == &identity) identity_.reset();
}

}  // namespace slicepack
