#include "kube/state/store.h"

#include <fmt/format.h>

#include <random>
#include <utility>

#include <algorithm>
#include "kube/log.h"
#include "kube/state/archive.h"

namespace slicepack::state {
namespace {

// By then a process that leads from its start has usually asked for the state itself.
constexpr Duration kFirstLook = std::chrono::seconds(1);

std::string new_writer_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

std::span<const UsageDay> days_that_are_over(const Usage& usage) {
  const auto is_open = [&usage](const UsageDay& day) { return day.end() > usage.counted_to; };
  return {usage.days.begin(), std::ranges::find_if(usage.days, is_open)};
}

}  // namespace

Store::Store(Client& client, Inbox& inbox, Options options)
    : client_(client),
      inbox_(inbox),
      options_(std::move(options)),
      health_(options_.location.text()),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::optional<StatePtr> Store::recall(const TermPtr& term) {
  const std::lock_guard lock(mutex_);
  if (term != term_) {
    term_ = term;
    load_deadline_ = Clock::now() + kLoadPatience;
    loaded_.reset();
    recalled_ = false;
    changed_.notify_all();
  }
  if (!loaded_ && Clock::now() < load_deadline_) return std::nullopt;
  recalled_ = true;
  return std::exchange(loaded_, StatePtr()).value_or(nullptr);
}

void Store::save(SaveState save, TermPtr term) {
  const std::lock_guard lock(mutex_);
  saves_.push_back({.state = std::move(save.state), .term = std::move(term)});
  changed_.notify_all();
}

void Store::run(const std::stop_token& stop) {
  TermPtr term;
  const auto too_late = [](const Save& /*save*/) { return WriteResult::kUnknown; };
  auto next_look = Clock::now() + kFirstLook;
  while (!stop.stop_requested()) {
    health_.stand_by();
    options_.report(health_);
    if (serve_saves(term, [next_look] { return next_look; }, too_late, stop)) {
      if (!existed_) look_for_state(stop);
      next_look = Clock::now() + options_.longest_pause;
    } else if (!stop.stop_requested()) {
      std::unique_lock lock(mutex_);
      term = term_;
      lock.unlock();
      lead(term, stop);
    }
  }
}

void Store::lead(const TermPtr& term, const std::stop_token& stop) {
  std::stop_source either;
  const auto end = [&either] { either.request_stop(); };
  const std::stop_callback on_stop(stop, end);
  const std::stop_callback on_end(term->ended(), end);
  const std::stop_token over = either.get_token();
  const auto lasts = [&] { return term->lasts() && !over.stop_requested(); };
  const auto send = [&](const ApiRequest& request) -> std::optional<ApiReply> {
    if (!lasts()) return std::nullopt;
    ApiReply reply = client_.send(request, over);
    return reply.ok() || lasts() ? std::optional(std::move(reply)) : std::nullopt;
  };
  Keeper keeper({.location = options_.location,
                 .longest_pause = options_.longest_pause,
                 .writer = new_writer_name(),
                 .existed = existed_},
                send, health_, Clock::now());
  const auto carry_out = [&](const Save& save) {
    return save.term == term ? keeper.save(save.state, Clock::now()) : WriteResult::kUnknown;
  };

  const auto has_days_to_archive = [&keeper] {
    const StatePtr stored = keeper.stored();
    return stored && !days_that_are_over(stored->usage).empty();
  };
  const auto next_chore = [&] {
    return has_days_to_archive() ? std::min(keeper.next_check(), next_archiving_)
                                 : keeper.next_check();
  };

  load(keeper, term, over);
  while (true) {
    options_.report(health_);
    if (!serve_saves(term, next_chore, carry_out, over)) break;
    if (Clock::now() >= keeper.next_check()) keeper.check(Clock::now());
    if (has_days_to_archive() && Clock::now() >= next_archiving_)
      archive_days(*keeper.stored(), send);
  }
  existed_ = keeper.existed();
}

void Store::load(Keeper& keeper, const TermPtr& term, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto deadline = load_deadline_;
  lock.unlock();
  auto state = keeper.load(Clock::now());
  while (!state && sleep_for(std::min(keeper.next_check(), deadline) - Clock::now(), stop) &&
         Clock::now() < deadline) {
    state = keeper.load(Clock::now());
  }
  if (stop.stop_requested()) return;

  lock.lock();
  if (term != term_) return;
  const bool in_time = state && !recalled_;
  loaded_ = in_time ? *state : nullptr;
  lock.unlock();
  inbox_.poke();
  if (!in_time) {
    const auto detail = fmt::format("no answer within {} s", kLoadPatience.count());
    health_.raise(Problem::kUnread, detail, Clock::now());
    return;
  }
  if (keeper.was_refused_load()) return;
  log::info(*state ? "read the stored state" : "there is no stored state to start from",
            {{"configmap", options_.location.text()}});
}

void Store::archive_days(const State& stored, const Keeper::Send& send) {
  const std::span<const UsageDay> days = days_that_are_over(stored.usage);
  const auto call = [&send](const ApiRequest& request) {
    return send(request).value_or(ApiReply{.failure = "this replica no longer leads"});
  };
  const auto done = archive(call, options_.location, days);
  next_archiving_ = Clock::now() + options_.longest_pause;
  if (!done) return health_.raise(Problem::kNotArchived, done.error(), Clock::now());
  health_.clear(Problem::kNotArchived);
  inbox_.post(
      [end = days.back().end()](Engine& engine, Time now) { engine.usage_archived(end, now); });
}

void Store::look_for_state(const std::stop_token& stop) {
  const ApiReply reply = client_.send(read_request(options_.location), stop);
  existed_ = found_in(reply, options_.location).value_or(Found()).kind == Found::Kind::kPacked;
  if (existed_) log::info("a leader has stored state", {{"configmap", options_.location.text()}});
}

bool Store::serve_saves(const TermPtr& term, const std::function<Clock::time_point()>& deadline,
                        const std::function<WriteResult(const Save&)>& carry_out,
                        const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested() && changed_.wait_until(lock, stop, deadline(), [&] {
    return !saves_.empty() || term_ != term;
  })) {
    // A save of the next term waits until that term's state has been read.
    if (term_ != term && (saves_.empty() || saves_.front().term == term_)) return false;
    const Save save = std::move(saves_.front());
    saves_.pop_front();
    lock.unlock();
    const WriteResult result = carry_out(save);
    options_.report(health_);
    inbox_.post([result](Engine& engine, Time now) { engine.state_saved(result, now); });
    lock.lock();
  }
  return !stop.stop_requested();
}

}  // namespace slicepack::state
