#include <fmt/format.h>

#include "model/text.h"
#include "workload/membership.h"

namespace slicepack::workload {

std::expected<std::optional<SetMembership>, Mistake> set_of(const Evidence& evidence,
                                                            const Membership& gang) {
  const auto& [pod, said, workload, shape] = evidence;
  if (workload && workload->unit) {
    SetMembership unit = *workload->unit;
    unit.min = said.set_min.value_or(0);
    if (said.set_min) unit.index = workload->siblings->index;
    return unit;
  }
  // A gang name that the user gives may gather the pods of all the siblings into one gang.
  const bool has_siblings = said.gang.empty() && workload && workload->siblings;
  Siblings siblings =
      has_siblings ? *workload->siblings
                   : Siblings{workload_id_of("Parts", gang.workload_id), gang.name, gang.part};
  int implied = siblings.set_size;
  if (!said.set_size && said.gang.empty() && workload && workload->multislice.slices > 1) {
    implied = workload->multislice.slices;
    siblings = workload->multislice.peers.value_or(siblings);
  }
  const bool alone = said.gang_size == 1 && said.set.empty();
  const int size = said.set_size.value_or(alone ? 1 : implied);

  if (!said.set.empty() && !said.set_size && size <= 1) {
    return mistake_in(kSetKey, fmt::format("add {}, the number of gangs in the set", kSetSizeKey));
  }
  if (said.set_min > size) {
    return mistake_in(kSetMinKey, fmt::format("{} is more than the set's {}; lower it, or set {}",
                                              *said.set_min, count_of(size, "gang"), kSetSizeKey));
  }
  if (size <= 1) return std::nullopt;
  const int min = said.set_min == size ? 0 : said.set_min.value_or(0);
  if (size > kMaxGangSetSize || int64_t{size} * gang.size > kMaxSetMembers) {
    return mistake(fmt::format(
        "a set of {} gangs of {} is over the limit of {} gangs and {} pods; set {} lower", size,
        gang.size, kMaxGangSetSize, kMaxSetMembers, kSetSizeKey));
  }
  if (!said.set.empty()) return SetMembership{said.set, said.set, size, min};
  if (!workload && said.gang.empty()) {
    return mistake_in(kSetSizeKey, fmt::format("add {}, the set's name", kSetKey));
  }

  SetMembership set{siblings.key, siblings.name, size, min};
  if (min > 0 && siblings.index) set.index = *siblings.index % size;
  if (size == siblings.set_size) return set;
  if (siblings.set_size > 1 && siblings.set_size % size != 0) {
    return mistake_in(kSetSizeKey,
                      fmt::format("the workload's {} gangs do not divide into sets of {}; to join "
                                  "other workloads' gangs, add {}",
                                  siblings.set_size, size, kSetKey));
  }
  // Gangs beyond the set's size form further sets.
  if (const int further = siblings.index.value_or(0) / size; further > 0) {
    set.key += fmt::format("/{}", further);
    set.name += fmt::format("-set-{}", further);
  }
  return set;
}

}  // namespace slicepack::workload
