#pragma once

#include <functional>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <unordered_map>

#include "bench/stage.h"
#include "bench/trace.h"

namespace slicepack::bench {

// Plays a trace's outages and maintenance to the engine, and says which pods its flaky hosts fail.
class Hardware {
 public:
  using At = std::function<void(Duration, std::function<void()>)>;
  using Stop = std::function<void(const std::string& node)>;

  Hardware(const Trace& trace, Stage& stage) : trace_(trace), stage_(stage), start_(stage.now()) {}

  // `stop` ends the pod on a node that has gone down.
  void play(const At& at, Stop stop);
  // For a pod that starts on the node now.
  std::optional<Duration> time_to_failure(const std::string& node);
  [[nodiscard]] bool is_in_maintenance(const std::string& node) const {
    return hosts_.at(node).in_maintenance;
  }
  [[nodiscard]] const std::set<std::string>& down() const { return down_; }

 private:
  struct Host {
    Node node;
    bool has_failed = false;
    bool in_maintenance = false;
    std::optional<Duration> date;
  };

  void show(Host& host);

  const Trace& trace_;
  Stage& stage_;
  Time start_;
  Stop stop_;
  std::unordered_map<std::string, Host> hosts_;
  std::set<std::string> down_;
  std::mt19937_64 dice_{trace_.jobs.size()};
  uint64_t machines_ = 0;
};

}  // namespace slicepack::bench
