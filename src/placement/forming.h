#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "placement/request.h"
#include "placement/view.h"

// Which dynamic slices could be formed for a gang, and which it should prefer.

namespace slicepack {

// The need and the gang as they must be judged on hosts that will get their slice's labels later.
const NeedPtr& before_forming(const NeedPtr& need, const std::string& topology);
GangRequest before_forming(const Fleet& fleet, GangRequest gang, const std::string& topology);

// Whether a slice that is formed with this host could suit the gang.
bool could_form_with(const GangRequest& gang, size_t option, const Host& host);

// The owners of TPU pods in any existing slice that overlaps the partition. A slice of ours must be
// deleted before its partitions are used again, so those pods must have gone.
std::vector<OwnerId> lodgers_of(const View& view, const Partition& partition);

// Each partition that the gang selects for one topology, by what keeps it from being used.
struct PartitionCensus {
  using List = std::vector<const Partition*>;

  std::vector<List> free;  // By block.
  List in_use;
  List broken;
  List resting;
  List unfit;
};

PartitionCensus count_partitions(const View& view, const GangRequest& gang, size_t option,
                                 const std::string& topology);

// Orders the partitions of a block, most preferred first, and may leave some out.
using PartitionChoice = std::function<void(std::vector<const Partition*>&)>;

// Up to `limit` planned slices that are open in the view, best first. Slices of one topology do not
// overlap. First come those that are being formed already, then those that fragment the fleet
// least.
std::vector<const Slice*> formable_slices(const View& view, const GangRequest& gang, size_t option,
                                          size_t limit = SIZE_MAX,
                                          const PartitionChoice& choose = {});

}  // namespace slicepack
