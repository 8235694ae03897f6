#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/reading.h"
#include "engine/status/reasons.h"

namespace slicepack::engine {

// Builds the views that Engine offers, and whose contracts engine.h states.
class Survey {
 public:
  Survey(const StatusModules& modules, const Reasons& reasons)
      : modules_(modules), reasons_(reasons) {}

  [[nodiscard]] std::optional<std::string> best_node(const PodRecord& record) const;
  [[nodiscard]] PodStatus pod(const PodRecord& record) const;
  [[nodiscard]] Reading pending_singles(std::vector<PodStatus>& pods) const;
  [[nodiscard]] Reading gangs(std::vector<GangStatus>& result) const;
  [[nodiscard]] std::vector<SliceStatus> slices() const;
  [[nodiscard]] Reading totals(Totals& totals) const;
  [[nodiscard]] Reading usage(std::vector<ChipUsage>& rows) const;
  [[nodiscard]] std::vector<BookingStatus> bookings() const;
  [[nodiscard]] std::vector<KeptRoom> kept_room() const;

  // Visits the gangs in the order of gangs(), each in its own piece of the Reading. The GangStatus
  // has no members.
  [[nodiscard]] Reading each_gang(std::function<void(const Gang&, GangStatus)> visit) const;
  // Adds the member's slice to the gang's slices.
  static void add_slice(GangStatus& gang, const PodStatus& member);

 private:
  [[nodiscard]] bool is_free_single(const PodRecord& record) const;
  [[nodiscard]] GangStatus gang(const Gang& gang) const;

  const StatusModules& modules_;
  const Reasons& reasons_;
};

}  // namespace slicepack::engine
