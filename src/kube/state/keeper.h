#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/effects.h"
#include "kube/state/config_map.h"
#include "kube/state/health.h"
#include "kube/state/packing.h"
#include "kube/waiting.h"

namespace slicepack::state {

using StatePtr = std::shared_ptr<const State>;

// Keeps the ConfigMap equal to the latest State, for one term. Its calls block. Not thread-safe.
class Keeper {
 public:
  // Gives nothing once the term is over.
  using Send = std::function<std::optional<ApiReply>(const ApiRequest&)>;

  struct Options {
    Location location;
    // The longest pause after a failure. With nothing to write, the ConfigMap is read three times
    // as often.
    Duration longest_pause{};
    std::string writer;    // Unique to the term.
    bool existed = false;  // State is known to have been stored, so its absence is a loss.
  };

  Keeper(Options options, Send send, Health& health, Clock::time_point now);

  // The term's first read. Null if there is no usable state; nothing if the read is worth another
  // try.
  std::optional<StatePtr> load(Clock::time_point now);
  WriteResult save(StatePtr state, Clock::time_point now);
  // Repeats a write that has failed, or finds out whether the ConfigMap is still as it was written.
  void check(Clock::time_point now);

  [[nodiscard]] Clock::time_point next_check() const { return next_check_; }
  // Null unless the ConfigMap is known to hold the latest State.
  [[nodiscard]] StatePtr stored() const { return stored_ && !in_doubt_ ? latest_ : nullptr; }
  [[nodiscard]] bool existed() const { return options_.existed; }
  [[nodiscard]] bool was_refused_load() const { return was_refused_load_; }

 private:
  WriteResult sync();
  // Brings revision_ up to date, and gives the State if it has changed and is usable. Fails if the
  // ConfigMap must not be written now.
  std::expected<StatePtr, WriteResult> read();
  StatePtr open(const Found& found);
  // Leaves in_doubt_ set if the ConfigMap has changed since revision_.
  std::expected<void, WriteResult> write();
  std::unexpected<WriteResult> not_sent();
  std::unexpected<WriteResult> fail(const ApiReply& reply);
  std::unexpected<WriteResult> pause(Problem problem, std::string_view detail, Duration length,
                                     WriteResult result);
  [[nodiscard]] Duration check_period() const { return options_.longest_pause / 3; }

  Options options_;
  const Send send_;
  Health& health_;
  Clock::time_point now_;
  Clock::time_point next_check_;

  StatePtr latest_ = std::make_shared<State>();
  std::optional<Packed> packed_;  // Of latest_, once it was needed.
  bool stored_ = false;           // The ConfigMap at revision_ holds latest_.

  std::optional<Revision> revision_;  // Nothing before the first read.
  bool in_doubt_ = true;              // A read must come before the next write.
  std::string predecessor_;           // The writer that the first read showed.
  bool was_refused_load_ = false;     // Until a read succeeds.

  std::optional<WriteResult> paused_with_;  // The answer to each save until next_check_.
  Duration last_pause_{};
};

}  // namespace slicepack::state
