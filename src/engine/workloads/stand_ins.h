#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "engine/core/table.h"
#include "engine/workloads/facts.h"

// A few words in an annotation can ask for thousands of pods. These are the limits on what is done
// for pods that do not exist.
namespace slicepack::engine {

// Keeps stand-ins out of plans where they would be too many. It only counts, and plans nothing.
class StandIns {
 public:
  explicit StandIns(const Facts& facts) : facts_(facts) {}

  // Why no request may be made for the group. When the objection ends, the group is reviewed.
  std::optional<Reason> objection(const GangGroup& group);
  void forget(GroupId group);
  void note_fleet_change();

 private:
  struct Account {
    int64_t planned = 0;
    std::map<GroupId, int64_t> waiting;
  };
  struct Entry {
    std::string ns;
    int64_t planned = 0;
  };

  [[nodiscard]] int64_t limit() const;

  const Facts& facts_;
  std::map<std::string, Account> namespaces_;
  Table<GroupId, Entry> groups_;
  std::set<GroupId> too_large_;
  Resources allocatable_;  // The fleet's, when the groups in too_large_ were last reviewed.
};

// Whether enough of the group exists for it to evict, or to hold room.
bool is_backed(const GangGroup& group, const Request& request);

}  // namespace slicepack::engine
