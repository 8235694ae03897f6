#include "kube/reading/reflector.h"

#include "kube/decoding/protobuf.h"
#include "kube/log.h"
#include "kube/reading/watch_frames.h"
#include "model/text.h"

namespace slicepack {
namespace {

using std::chrono::seconds;

constexpr int kExpired = 410;
// The API server sends a bookmark two seconds before it ends a watch.
constexpr seconds kBookmarkPeriod{4};
constexpr seconds kRetryUnavailable{60};
// A cluster without the kind answers 403, which must not look like an outage in the metrics.
constexpr seconds kRetryAbsent{600};
constexpr Duration kRetryHinted = seconds(1);
constexpr seconds kRepeatWarning{30};

// The server no longer has our version, or, restored from a backup, has not reached it.
bool needs_list(const ApiReply& failure) {
  return failure.status == kExpired || failure.body.contains("ResourceVersionTooLarge");
}

}  // namespace

Reflector::Reflector(Client& client, Options options, Mirror& mirror, std::function<void()> changed)
    : client_(client),
      options_(std::move(options)),
      mirror_(mirror),
      changed_(std::move(changed)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

Reflector::State Reflector::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Reflector::catch_up(Clock::time_point moment) {
  const std::lock_guard lock(mutex_);
  if (moment <= std::max(wanted_until_, state_.complete_until)) return;
  wanted_until_ = moment;
  interrupt_.request_stop();
}

void Reflector::try_again_if_not_served() {
  const std::lock_guard lock(mutex_);
  may_be_served_ = !state_.listed || state_.unavailable;
  if (may_be_served_) hinted_.notify_one();
}

void Reflector::rest(Duration pause, bool is_not_served, const std::stop_token& stop) {
  if (!sleep_for(is_not_served ? kRetryHinted : pause, stop) || !is_not_served) return;
  std::unique_lock lock(mutex_);
  hinted_.wait_for(lock, stop, pause, [this] { return may_be_served_; });
  may_be_served_ = false;
}

void Reflector::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const Step result = step(stop);
    if (stop.stop_requested()) return;
    if (!result) {
      rest(note_failure(result.error()), options_.optional && result.error().status == 404, stop);
    } else if (!std::exchange(failure_, "").empty()) {
      log::info("reading again", {{"resource", options_.name}});
    }
  }
}

Reflector::Step Reflector::step(const std::stop_token& stop) {
  if (version_.empty()) return list(stop);

  std::unique_lock lock(mutex_);
  const auto wanted = wanted_until_;
  const bool behind =
      state_.complete_until < wanted || Clock::now() - state_.heard > options_.stale_after;
  std::stop_source interrupt = interrupt_ = std::stop_source();
  lock.unlock();

  if (behind) return sleep_for(wanted - Clock::now(), stop) ? verify(stop) : Step();
  const std::stop_callback on_stop(stop, [&interrupt] { interrupt.request_stop(); });
  // After a failure, a short watch shows sooner that all is well again.
  const seconds period = failure_.empty() ? options_.stale_after / 3 : seconds(0);
  return watch(std::max(period, seconds(1)), interrupt.get_token());
}

Reflector::Step Reflector::list(const std::stop_token& stop) {
  const auto began = Clock::now();
  Mirror::Keys keys;
  const auto keep = [&](Json object) {
    if (auto key = mirror_.put(object, stop)) keys.insert(*std::move(key));
  };
  auto version = client_.list(path_ = options_.path, options_.accept, keep, stop);
  for (const std::string& path : options_.other_paths) {
    if (!version && version.error().status == 404)
      version = client_.list(path_ = path, options_.accept, keep, stop);
  }
  if (!version) return std::unexpected(version.error());
  if (version->empty()) return std::unexpected(ApiReply{.failure = "the list has no version"});
  log::info("listed",
            {{"resource", options_.name},
             {"count", keys.size()},
             {"milliseconds", std::chrono::floor<Duration>(Clock::now() - began).count()}});
  mirror_.retain(std::move(keys));
  version_ = *version;
  {
    const std::lock_guard lock(mutex_);
    state_ = {.tried = true, .listed = true, .heard = Clock::now(), .complete_until = began};
  }
  changed_();
  return {};
}

// Asks the server for its resource version, and watches until the mirror has reached it. That is
// far cheaper than a list, which remains the fallback.
Reflector::Step Reflector::verify(const std::stop_token& stop) {
  if (options_.small) return list(stop);
  const auto moment = Clock::now();
  const auto latest = version_of("?limit=1", stop);
  if (!latest) return std::unexpected(latest.error());
  const auto ours = parse_integer(version_);
  if (!ours || *latest < ours) {
    expire("the server's version does not follow ours");
    return {};
  }
  if (*latest > ours) {
    // Watches are served from a cache. With an older etcd, that cache moves on only when one of its
    // own objects changes, so no bookmark would come.
    const auto cached = version_of("?resourceVersion=0&fieldSelector=metadata.name%3D-", stop);
    if (!cached) return std::unexpected(cached.error());
    if (*cached < *latest) {
      expire("the server's cache is behind its store");
      return {};
    }
  }
  target_ = {.version = **latest, .moment = moment};
  note_progress();
  Step result = target_ ? watch(kBookmarkPeriod, stop) : Step();
  if (std::exchange(target_, std::nullopt) && result) expire("the watch did not catch up");
  return result;
}

std::expected<std::optional<int64_t>, ApiReply> Reflector::version_of(const char* query,
                                                                      const std::stop_token& stop) {
  ApiReply reply = client_.send(
      {.verb = ApiVerb::kList, .path = path_ + query, .patience = options_.stale_after / 2}, stop);
  if (!reply.ok()) return std::unexpected(std::move(reply));
  const auto page = split_list(reply.body);
  return parse_integer(page ? page->resource_version : "");
}

Reflector::Step Reflector::watch(seconds period, const std::stop_token& stop) {
  std::string path = with_query(path_, "watch", "true");
  path = with_query(path, "allowWatchBookmarks", "true");
  path = with_query(path, "timeoutSeconds", std::to_string(period.count()));
  path = with_query(path, "resourceVersion", version_);

  const auto began = Clock::now();
  const std::string first_version = version_;
  WatchFrames frames;
  Step outcome;
  const WatchFrames::Each each = [&](std::string_view frame) {
    outcome = apply(frame, frames.is_protobuf(), stop);
    return outcome.has_value();
  };
  ApiReply reply =
      client_.send({.verb = ApiVerb::kWatch,
                    .path = path,
                    .accept = options_.accept,
                    .patience = period + std::max(options_.stale_after / 6, seconds(1)),
                    .on_data = [&](std::string_view bytes) { return frames.feed(bytes, each); }},
                   stop);
  if (frames.oversized() > 0) {
    log::warning("skipped oversized events",
                 {{"resource", options_.name}, {"count", frames.oversized()}});
  }
  if (!outcome || stop.stop_requested()) return outcome;
  if (!reply.ok()) return std::unexpected(std::move(reply));
  if (Clock::now() - began < Duration(period) / 2 && version_ == first_version) {
    return std::unexpected(ApiReply{.failure = "the watch ended early"});
  }
  backoff_.reset();
  expiry_backoff_.reset();
  note_progress();
  return {};
}

Reflector::Step Reflector::apply(std::string_view frame, bool is_protobuf,
                                 const std::stop_token& stop) {
  const auto json = is_protobuf ? protobuf::event_to_json(frame) : std::nullopt;
  const auto event = is_protobuf && !json ? std::unexpected("invalid protobuf")
                                          : parser_.parse(json ? *json : frame);
  if (!event) {
    log::warning("skipped an unreadable event",
                 {{"resource", options_.name}, {"error", event.error()}});
    return {};
  }
  const std::string_view type = (*event)["type"].text();
  const Json object = (*event)["object"];
  if (type == "ERROR") {
    return std::unexpected(ApiReply{
        .status = static_cast<int>(object["code"].integer().value_or(500)), .body = object.dump()});
  }
  if (type == "ADDED" || type == "MODIFIED") mirror_.put(object, stop);
  if (type == "DELETED") mirror_.remove(object);
  // A stop may have kept the object from the mirror, so the next watch must bring it again.
  const std::string_view version = object["metadata"]["resourceVersion"].text();
  if (version.empty() || stop.stop_requested()) return {};
  version_ = version;
  note_progress();
  return {};
}

void Reflector::note_progress() {
  if (target_ && parse_integer(version_) < target_->version) return;
  {
    const std::lock_guard lock(mutex_);
    // After a long silence, such as a frozen process, old events prove nothing.
    if (!target_ && Clock::now() - state_.heard > options_.stale_after) return;
    state_.heard = Clock::now();
    if (!target_) return;
    state_.complete_until = target_->moment;
  }
  target_.reset();
  changed_();
}

void Reflector::expire(std::string_view why) {
  log::info("listing again", {{"resource", options_.name}, {"why", why}});
  version_.clear();
  {
    const std::lock_guard lock(mutex_);
    state_.relisting = true;
  }
  changed_();
}

Duration Reflector::note_failure(const ApiReply& failure) {
  const bool unavailable = options_.optional && (failure.status == 403 || failure.status == 404);
  const std::string previous = std::exchange(failure_, failure.describe());
  if (needs_list(failure)) {
    expire(failure_);
  } else if (unavailable) {
    if (previous != failure_) {
      log::write(options_.often_absent ? log::Level::kInfo : log::Level::kWarning, "going without",
                 {{"resource", options_.name}, {"error", failure_}, {"effect", options_.without}});
    }
    version_.clear();
    mirror_.retain({});
  } else if (previous.empty() || Clock::now() - failure_logged_ > kRepeatWarning) {
    log::warning("cannot read", {{"resource", options_.name}, {"error", failure_}});
    failure_logged_ = Clock::now();
  }
  {
    const std::lock_guard lock(mutex_);
    state_.tried = true;
    state_.unavailable |= unavailable;
  }
  changed_();
  if (unavailable) return options_.often_absent ? kRetryAbsent : kRetryUnavailable;
  // An expiry after an outage should not inherit the outage's long pause.
  Backoff& backoff = needs_list(failure) ? expiry_backoff_ : backoff_;
  return std::max(backoff.next(), failure.retry_after.value_or(Duration()));
}

}  // namespace slicepack
