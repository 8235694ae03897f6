#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <unordered_set>
#include <vector>

#include "kube/access/client.h"
#include "kube/waiting.h"

namespace slicepack {

// Where a Reflector copies a collection to. It is called on the reflector's thread.
class Mirror {
 public:
  using Keys = std::unordered_set<std::string>;

  virtual ~Mirror() = default;

  // Returns the object's key, or nothing if it was not kept.
  virtual std::optional<std::string> put(Json object, const std::stop_token& stop) = 0;
  virtual void remove(Json object) = 0;
  // A list has ended: whatever it did not hold is gone.
  virtual void retain(Keys keys) = 0;
};

// Keeps a mirror in step with one collection, on a thread of its own. Thread-safe.
//
//   list ──▶ watch ──(ended, broken or silent)──▶ watch again from the last version
//    ▲         │ 410
//    └─────────┘
//
// The server is asked to end each watch after a third of `stale_after`. So even on a quiet cluster
// a healthy watch gives regular signs of life, and one that has gone silent is soon noticed.
class Reflector {
 public:
  struct Options {
    std::string name;                      // For logs: "pods".
    std::string path;                      // Without a query, unless `small`.
    std::vector<std::string> other_paths;  // Tried in order if `path` is not served.
    std::string_view accept = kAcceptJson;
    std::chrono::seconds stale_after{30};
    // If the collection is forbidden or not served, it is taken as empty.
    bool optional = false;
    std::string_view without;   // For the warning: the effect of going without the collection.
    bool often_absent = false;  // If set, going without is logged as info, not as a warning.
    bool small = false;         // If set, a list is the quickest way to catch up.
  };

  struct State {
    bool tried = false;        // A first list has ended, well or not.
    bool listed = false;       // A list has succeeded.
    bool relisting = false;    // The watch has a gap, which only a list can fill.
    bool unavailable = false;  // The collection is optional, and forbidden or not served.
    // The last sign that the mirror keeps up.
    Clock::time_point heard;
    // The mirror has been given every change made before this.
    Clock::time_point complete_until;
  };

  // `changed` is called when the state has changed in more than `heard`.
  Reflector(Client& client, Options options, Mirror& mirror, std::function<void()> changed);

  [[nodiscard]] State state() const;
  // Brings State::complete_until up to `moment`, once that time has come.
  void catch_up(Clock::time_point moment);
  // Retries early, for when something suggests that the server has the kind by now.
  void try_again_if_not_served();

 private:
  // A version that the server had reached at some moment.
  struct Target {
    int64_t version = 0;
    Clock::time_point moment;
  };
  using Step = std::expected<void, ApiReply>;

  void run(const std::stop_token& stop);
  Step step(const std::stop_token& stop);
  Step list(const std::stop_token& stop);
  Step verify(const std::stop_token& stop);
  // The version of the list that `query` gives; nothing if it is no number.
  std::expected<std::optional<int64_t>, ApiReply> version_of(const char* query,
                                                             const std::stop_token& stop);
  Step watch(std::chrono::seconds period, const std::stop_token& stop);
  // Returns the failure that an ERROR event carries.
  Step apply(std::string_view frame, bool is_protobuf, const std::stop_token& stop);
  void note_progress();
  void expire(std::string_view why);
  void rest(Duration pause, bool is_not_served, const std::stop_token& stop);
  Duration note_failure(const ApiReply& failure);

  Client& client_;
  const Options options_;
  Mirror& mirror_;
  const std::function<void()> changed_;

  // For the reflector's thread alone.
  JsonParser parser_;
  Backoff backoff_;
  Backoff expiry_backoff_;
  std::string path_ = options_.path;
  std::string version_;  // Empty when a list is due.
  std::optional<Target> target_;
  std::string failure_;  // Empty unless the last step failed.
  Clock::time_point failure_logged_;

  mutable std::mutex mutex_;
  State state_;
  Clock::time_point wanted_until_;
  bool may_be_served_ = false;
  std::condition_variable_any hinted_;
  std::stop_source interrupt_;  // Ends the watch that is open.

  std::jthread thread_;
};

}  // namespace slicepack
