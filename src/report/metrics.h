#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "engine/status.h"
#include "extender/observer.h"
#include "kube/access/exchange.h"
#include "kube/state/health.h"
#include "model/config.h"

namespace slicepack {

// The Prometheus metrics; docs/operating.md lists them. A label may hold a team's name, and
// never that of a pod, gang, slice or node. Thread-safe.
class Metrics final : public Observer {
 public:
  // What the gauges show. Read at each scrape, so the gauges cannot drift from the engine.
  struct Snapshot {
    Totals totals;
    Time now;
    bool synced = false;
    bool leader = false;
  };

  static constexpr std::string_view kContentType = "text/plain; version=0.0.4; charset=utf-8";

  Metrics(const Config& config, std::string_view version);
  ~Metrics() override;

  void decided(std::string_view verb, std::string_view outcome, std::string_view reason,
               std::chrono::duration<double> took) override;
  void observe(const GangStarted& started) override;
  void observe(const ScarcePlacement& placement) override;
  void observe(const PodBound& bound) override;
  void observe(const NotModelled& pod) override;
  void observe(const Evicted& evicted) override;
  void observe(const ExpensivePlanning& expensive) override;
  void observe(const SliceFailed& failed) override;
  // A status of 0 is no reply.
  void api_request(ApiVerb verb, int status);
  // The API server's minor version less kube-scheduler's. The series is absent until this is set.
  void set_version_skew(int minor_versions);
  // The configuration file has changed. `config` is now in force, except for the keys in
  // `awaiting_restart`.
  void config_reloaded(const Config& config, std::span<const std::string_view> awaiting_restart);
  void config_rejected();
  void set_state_health(const state::Health& health);

  [[nodiscard]] std::string render(const Snapshot& snapshot) const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace slicepack
