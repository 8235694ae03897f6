#include "kube/state/keeper.h"

#include <algorithm>

#include "kube/log.h"
#include "model/text.h"

namespace slicepack::state {
namespace {

constexpr Duration kShortestPause = std::chrono::milliseconds(250);
// Evictions wait for a write that may yet succeed, so such a write is repeated sooner than a
// refused one.
constexpr Duration kLongestTransientPause = std::chrono::seconds(4);
constexpr int kWriteAttempts = 3;

}  // namespace

Keeper::Keeper(Options options, Send send, Health& health, Clock::time_point now)
    : options_(std::move(options)),
      send_(std::move(send)),
      health_(health),
      now_(now),
      next_check_(now) {}

std::optional<StatePtr> Keeper::load(Clock::time_point now) {
  now_ = now;
  const auto found = read();
  if (!found) {
    was_refused_load_ = found.error() != WriteResult::kUnknown;
    return found.error() == WriteResult::kUnknown ? std::nullopt : std::optional(StatePtr());
  }
  if (*found) latest_ = *found;
  // Writing at once makes the predecessor's writes fail, and shows whether RBAC lets us write.
  paused_with_.reset();
  next_check_ = now;
  return *found;
}

WriteResult Keeper::save(StatePtr state, Clock::time_point now) {
  now_ = now;
  latest_ = std::move(state);
  packed_.reset();
  stored_ = false;
  return paused_with_ && now < next_check_ ? *paused_with_ : sync();
}

void Keeper::check(Clock::time_point now) {
  now_ = now;
  in_doubt_ |= stored_;
  sync();
}

WriteResult Keeper::sync() {
  for (int attempts = 0; in_doubt_ || !stored_; ++attempts) {
    if (attempts == kWriteAttempts) return fail({.failure = "it keeps changing"}).error();
    if (in_doubt_) {
      if (const auto found = read(); !found) return found.error();
    }
    if (stored_) break;
    if (const auto written = write(); !written) return written.error();
  }
  health_.clear(Problem::kForbidden);
  health_.clear(Problem::kFailing);
  paused_with_.reset();
  last_pause_ = {};
  next_check_ = now_ + check_period();
  return WriteResult::kDone;
}

std::expected<StatePtr, WriteResult> Keeper::read() {
  const auto reply = send_(read_request(options_.location));
  if (!reply) return not_sent();
  const auto found = found_in(*reply, options_.location);
  if (!found) return fail(*reply);
  if (found->kind == Found::Kind::kNewer) {
    options_.existed = false;  // Deleting the ConfigMap is the remedy, and no further loss.
    return pause(Problem::kNewer, found->fault, check_period(), WriteResult::kRefused);
  }
  health_.clear(Problem::kNewer);
  in_doubt_ = false;
  if (revision_ == found->revision) return nullptr;

  if (!revision_) predecessor_ = found->writer;
  revision_ = found->revision;
  StatePtr state = open(*found);
  if (std::exchange(was_refused_load_, false) && state)
    health_.raise(Problem::kUnread, "reading it was refused", now_);
  // The Lease's watch may lag, so this can be the first sign of a new leader. That leader's state
  // stays until the leader has been quiet for longer than a term can last unrenewed, and the engine
  // has saved again.
  stored_ = state && found->writer != options_.writer && found->writer != predecessor_;
  if (stored_) {
    return pause(Problem::kFailing, "another process has written it", options_.longest_pause,
                 WriteResult::kUnknown);
  }
  return state;
}

StatePtr Keeper::open(const Found& found) {
  const bool present = found.kind != Found::Kind::kNothing;
  const bool existed = std::exchange(options_.existed, present);
  if (!present) {
    if (existed) health_.raise(Problem::kMissing, "it was deleted or emptied", now_);
    return nullptr;
  }
  auto state =
      found.kind == Found::Kind::kPacked ? unpack(found.packed) : std::unexpected(found.fault);
  if (state) return std::make_shared<State>(*std::move(state));
  health_.raise(Problem::kDamaged, state.error(), now_);
  return nullptr;
}

std::expected<void, WriteResult> Keeper::write() {
  if (!packed_) packed_ = pack(*latest_);
  const auto reply =
      send_(write_request(options_.location, *revision_, options_.writer, packed_->bytes));
  in_doubt_ = true;
  if (!reply) return not_sent();
  if (reply->status == 409) return {};
  Revision written = revision_in(*reply);
  if (!reply->ok() || written.uid.empty()) return fail(*reply);

  revision_ = std::move(written);
  in_doubt_ = false;
  stored_ = options_.existed = true;
  health_.set_stored_bytes(packed_->bytes.size());
  if (const auto dropped = static_cast<int64_t>(packed_->dropped); dropped > 0) {
    health_.raise(Problem::kTooLarge, count_of(dropped, "part") + " did not fit", now_);
  } else {
    health_.clear(Problem::kTooLarge);
  }
  log::debug("stored the state", {{"bytes", packed_->bytes.size()}});
  return {};
}

std::unexpected<WriteResult> Keeper::not_sent() {
  next_check_ = now_ + kShortestPause;
  return std::unexpected(WriteResult::kUnknown);
}

std::unexpected<WriteResult> Keeper::fail(const ApiReply& reply) {
  const bool may_pass = reply.transient() || reply.ok() || reply.status == 401;
  last_pause_ = std::min(std::max(2 * last_pause_, kShortestPause),
                         may_pass ? kLongestTransientPause : options_.longest_pause);
  return pause(reply.status == 403 ? Problem::kForbidden : Problem::kFailing,
               reply.ok() ? "the reply is not a ConfigMap" : reply.describe(),
               std::max(last_pause_, reply.retry_after.value_or(Duration())),
               may_pass ? WriteResult::kUnknown : WriteResult::kRefused);
}

std::unexpected<WriteResult> Keeper::pause(Problem problem, std::string_view detail,
                                           Duration length, WriteResult result) {
  // The API server has answered, so an outage is over.
  if (result == WriteResult::kRefused && problem != Problem::kFailing) {
    health_.clear(Problem::kFailing);
  }
  health_.raise(problem, detail, now_);
  in_doubt_ = true;
  paused_with_ = result;
  next_check_ = now_ + length;
  return std::unexpected(result);
}

}  // namespace slicepack::state
