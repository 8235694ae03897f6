#pragma once

#include <expected>
#include <optional>
#include <span>

#include "engine/cache/pod_record.h"
#include "engine/schedule/hazards.h"
#include "placement/reason.h"
#include "placement/rules/check.h"
#include "placement/view.h"

namespace slicepack::engine {

// The fleet as one pending pod without a gang sees it. It changes nothing, and must not outlive a
// change to the fleet.
class SingleFit {
 public:
  // The loads of the owners in `ignored` do not count. `need` may be narrower than the pod's own.
  SingleFit(const Fleet& fleet, const PodRecord& record, const Need& need, Owners ignored,
            const Hazards* hazards = nullptr);
  SingleFit(const SingleFit&) = delete;
  SingleFit& operator=(const SingleFit&) = delete;

  [[nodiscard]] size_t options() const { return need_.options.size(); }

  // Why the host does not take the pod; nothing if it does. `host` may be null.
  [[nodiscard]] std::optional<why::Unfit> unfit(const Host* host, size_t option) const;
  // As above, under the fallback option that comes closest to fitting.
  [[nodiscard]] std::optional<why::Unfit> unfit(const Host* host) const;
  // What lies behind Unfit::kRule.
  [[nodiscard]] std::optional<Objection> objection(const Host& host) const;

  // How well a host with these scarce resources suits the pod, from 0 to 1.
  [[nodiscard]] double merit(uint32_t scarce) const;
  // A host with room whose merit is above `floor`, and the highest there is. Of equal hosts it is
  // the next one `after` that id, so that a caller can go round robin.
  [[nodiscard]] const Host* better_than(double floor, size_t option, HostId after) const;
  // Up to `count` hosts with room, of the highest merit, under the first option that has any.
  [[nodiscard]] std::vector<const Host*> sample(size_t count, HostId after) const;
  // slicepack's score, then how empty the host would be. Higher is better.
  [[nodiscard]] std::pair<int, double> rank(const Host& host) const;
  // The best-scoring host. Of many that have the same scarce resources, it looks at a sample.
  [[nodiscard]] std::expected<const Host*, Reason> best_host() const;

  // Like best_host, but returns null and saves the cost of a reason.
  [[nodiscard]] const Host* find_best_host() const;
  [[nodiscard]] bool has_any_host() const;
  // Whether some host takes the pod under its first fallback option.
  [[nodiscard]] bool has_first_choice() const;
  // Why no host takes the pod.
  [[nodiscard]] Reason diagnosis() const;

 private:
  [[nodiscard]] bool lacks_room(const Host& host) const;
  [[nodiscard]] const Host* best_under(size_t option) const;
  [[nodiscard]] bool takes_pod(const Host& host, uint32_t scarce, size_t option) const;
  // Hosts of one group of Fleet::by_scarce, from the sorted `ids`, that take the pod.
  [[nodiscard]] std::vector<const Host*> sample_of(std::span<const HostId> ids, uint32_t scarce,
                                                   size_t option) const;
  [[nodiscard]] std::vector<const Host*> best_in_rotation(double floor, size_t option, HostId after,
                                                          size_t count) const;

  const Fleet& fleet_;
  const PodRecord& record_;
  const Need& need_;
  const Hazards* hazards_;
  const Owners ignored_;
  const View view_;
  const uint32_t scarce_;
  mutable std::optional<rules::Check> check_;  // Absent if no rule can see the pod.
};

// A pod with chips would rather not have a host that is suspect or due to go down. Among such hosts
// the scores still count.
int score_with_hazards(int score, const Hazards& hazards, const PodRecord& record,
                       const Host& host);

// Whether some host, were it empty, would take a single pod with this need and no rules.
bool could_ever_fit(const Fleet& fleet, const Need& need);

}  // namespace slicepack::engine
