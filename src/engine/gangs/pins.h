#pragma once

#include <map>

#include "engine/gangs/gang.h"
#include "placement/fleet.h"

namespace slicepack::engine {

// Tracks pods without ranks whose selectors allow only one slice. Such a pod cannot share a gang
// with pods that are pinned to another slice, so Dealer asks here before it deals a pod.
class Pins {
 public:
  explicit Pins(const Fleet& fleet) : fleet_(fleet) {}

  // For a pod that is about to be dealt.
  void add(const PodRecord& record);
  void erase(const PodRecord& record) { pods_.erase(record.id); }

  // A pod may be seen before its node, and a node may change slices.
  [[nodiscard]] bool stale() const { return !pods_.empty() && edition_ != fleet_.edition(); }
  // Returns the pods whose slice has changed since they were dealt.
  Pods refresh();

  [[nodiscard]] bool is_pinned(const PodRecord& record) const {
    return !place_of(record).slice.empty();
  }
  enum class Match { kSameSlice, kUnpinned, kConflict };
  [[nodiscard]] Match match(const PodRecord& record, const Gang& gang) const;

  void check_invariants() const;

 private:
  struct Place {
    std::string slice;  // Identifies the slice; empty if the pod is not pinned to one.
    std::optional<HostId> host;

    bool operator==(const Place&) const = default;
  };
  struct Entry {
    const PodRecord* record = nullptr;
    Place place;
  };

  [[nodiscard]] Place locate(const PodRecord& record) const;
  [[nodiscard]] const Place& place_of(const PodRecord& record) const;

  const Fleet& fleet_;
  std::map<PodId, Entry> pods_;
  uint64_t edition_ = 0;
};

}  // namespace slicepack::engine
