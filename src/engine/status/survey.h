#pragma once

#include <expected>
#include <string>
#include <vector>

#include "engine/status/reasons.h"

namespace slicepack::engine {

// Builds the views that Engine offers, and whose contracts engine.h states.
class Survey {
 public:
  // Which of a gang's members to list.
  enum class Members { kAll, kFirst };

  Survey(const StatusRooms& rooms, const Reasons& reasons) : rooms_(rooms), reasons_(reasons) {}

  [[nodiscard]] std::expected<std::string, std::string> best_node(const PodRecord& record) const;
  [[nodiscard]] PodStatus pod(const PodRecord& record) const;
  [[nodiscard]] std::vector<PodStatus> pending_singles() const;
  [[nodiscard]] std::vector<GangStatus> gangs(Members members = Members::kAll) const;
  [[nodiscard]] std::vector<SliceStatus> slices() const;
  [[nodiscard]] Totals totals() const;
  [[nodiscard]] std::vector<ChipUsage> usage() const;
  [[nodiscard]] std::vector<KeptRoom> kept_room() const;

 private:
  [[nodiscard]] bool is_free_single(const PodRecord& record) const;
  [[nodiscard]] GangStatus gang(const Gang& gang, Members members) const;

  const StatusRooms& rooms_;
  const Reasons& reasons_;
};

}  // namespace slicepack::engine
