#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "engine/capacity/modules.h"

namespace slicepack::engine {

// Tells an autoscaler what it cannot see. An autoscaler counts the idle hosts of a broken slice as
// room, so they are tainted while a gang of that shape waits. It also sees a slice that is held for
// a set as unneeded, so one host of that slice is annotated against scale-down.
class NodeMarks {
 public:
  explicit NodeMarks(const CapacityModules& modules) : modules_(modules) {}

  // Strips our marks from a node that has come from the watch, so that they disturb no plan.
  void read(Node& node);
  void forget(const std::string& node);

  // Marks are removed even if the option is off.
  [[nodiscard]] bool has_work() const {
    return modules_.context.config.taint_stranded || !shown_.empty();
  }
  // `groups` are the groups that have reservations.
  void review(std::span<const GangGroup* const> groups);

 private:
  struct Marks {
    bool stranded = false;
    bool kept = false;

    bool operator==(const Marks&) const = default;
  };
  using ByNode = std::map<std::string, Marks>;
  struct Write {
    Marks wanted;
    int count = 0;
    Time next;
  };

  [[nodiscard]] Marks shown_on(const std::string& node) const;
  void find_broken_slices();
  [[nodiscard]] bool is_awaited(const Slice& slice) const;
  void want_taints(ByNode& wanted) const;
  void want_kept(std::span<const GangGroup* const> groups, ByNode& wanted) const;
  void keep(const Slice& slice, ByNode& wanted) const;

  const CapacityModules& modules_;
  const std::string signature_ = modules_.context.config.signature();
  ByNode shown_;
  std::map<std::string, std::string> others_annotations_;  // keys::kScaleDownDisabled, by node.
  std::map<std::string, std::pair<const Slice*, Time>> broken_;  // By key, and since when.
  uint64_t edition_ = 0;                                         // The fleet's, as of `broken_`.
  std::map<std::string, Write> writes_;
};

}  // namespace slicepack::engine
