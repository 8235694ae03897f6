#pragma once

#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <algorithm>
#include "model/workload_object.h"
#include "workload/annotations.h"
#include "workload/intent.h"
#include "workload/kinds/kind.h"

namespace slicepack::workload {

// A replicated job of a JobSet that runs together with others. Each of its Jobs is a gang.
struct Role {
  std::string name;
  int gangs = 1;
  int pods = 1;          // In each Job.
  bool follows = false;  // Its Jobs are created only once others are ready.
  Pod pod;               // A pod built from its template.
  Intent intent;         // Of `pod`.

  [[nodiscard]] int gang_size() const { return intent.gang->size; }
  [[nodiscard]] bool is_elastic() const { return fewest_gangs() < gangs; }
  [[nodiscard]] int fewest_gangs() const {
    const int min = intent.gang->set->min;
    return min > 0 ? std::min(min, gangs) : gangs;
  }
  [[nodiscard]] bool fills_its_gangs() const { return pods == gang_size(); }
};

// The replicated jobs of a JobSet that get room together or not at all, as one gang set.
struct Unit {
  std::string name;
  std::vector<Role> roles;
};

// What an owner's spec says of how its pods form gangs, where no pod shows it: the size of a gang
// on GPUs, and which parts of a JobSet run together.
class Layout {
 public:
  using Classify = std::function<std::expected<Intent, Mistake>(const Pod&, const Layout*)>;

  Layout(WorkloadObject object, const Classify& classify);

  // The pod's owner, if its layout could change the pod's gang.
  static std::optional<WorkloadRef> owner_for(const Pod& pod);

  // Whether this version of the object would give the same layout.
  [[nodiscard]] bool holds_for(const WorkloadObject& object) const;
  // Adds what the owner's spec says to `workload`, which was read from the pod alone.
  void inform(const Pod& pod, const Annotations& said, Workload& workload) const;
  // Null for a replicated job that is in no unit.
  [[nodiscard]] const Unit* unit_of(std::string_view role) const;

 private:
  void find_units(const Classify& classify);
  void join_unit(const Pod& pod, Workload& workload) const;

  WorkloadObject object_;
  std::vector<Unit> units_;
};

}  // namespace slicepack::workload
