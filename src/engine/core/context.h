#pragma once

#include <algorithm>
#include <vector>

#include "engine/core/agenda.h"
#include "engine/core/events.h"
#include "engine/effects.h"
#include "engine/mode.h"
#include "model/config.h"
#include "placement/reason.h"

namespace slicepack::engine {

// What every module is given: the configuration, the mode, the agenda, and two outputs. Events go
// to later modules, and effects to the engine's driver.
class Context {
  Config config_;

 public:
  explicit Context(Config configuration) : config_(std::move(configuration)) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  const Config& config = config_;
  Agenda agenda;

  [[nodiscard]] Time now() const { return agenda.now(); }
  // How many times Router::catch_up has begun to work through the agenda.
  [[nodiscard]] uint64_t pass() const { return pass_; }
  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] bool active() const { return mode_ == Mode::kActive; }
  // The reason for every wait while the engine is not active.
  [[nodiscard]] why::Inactive why_inactive() const;

  // The quantum: how many steps of planning one namespace may take in a pass, if there is a limit.
  // It grows with the fleet, as it must be enough for a few looks at every node.
  [[nodiscard]] std::optional<int64_t> quantum_length(size_t nodes) const {
    constexpr int64_t kSmallFleet = 2'000;
    return config.steps_per_quantum.transform([&](int64_t steps) {
      return steps * std::max(kSmallFleet, static_cast<int64_t>(nodes)) / kSmallFleet;
    });
  }

  template <typename Id>
  Id new_id() {
    return Id{++last_id_};
  }

  void publish(Event event);
  [[nodiscard]] bool has_events() const { return !events_.empty(); }
  void emit(Effect effect);

 private:
  friend class Router;

  Mode mode_ = Mode::kSyncing;
  uint64_t pass_ = 0;
  uint64_t last_id_ = 0;
  std::vector<Event> events_;
  std::vector<Effect> effects_;
};

}  // namespace slicepack::engine
