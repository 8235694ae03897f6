#include "workload/membership.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/keys.h"
#include "model/text.h"
#include "model/topology.h"
#include "workload/pin.h"

namespace slicepack::workload {
namespace {

struct Size {
  int members = 0;
  bool stated = false;
  bool companion = false;
};
using SizeResult = std::expected<std::optional<Size>, Mistake>;

std::string advice_for(const Evidence& evidence, int size) {
  if (evidence.workload && evidence.said.gang.empty()) {
    return fmt::format(fmt::runtime(evidence.workload->advice), size);
  }
  if (size == 0) return fmt::format("set {} on every member", kGangSizeKey);
  return fmt::format("give {} pods this {}, or correct {}", size, kGangKey, kGangSizeKey);
}

std::optional<Mistake> check_claims(const Evidence& evidence) {
  const auto& [pod, said, workload, shape] = evidence;
  if (pod.resource_claims.empty() || pod.claims_are_read || shape.chips > 0 || said.gang_size == 1)
    return std::nullopt;
  for (const std::string& topology : shape.topologies) {
    const HostCount hosts = host_count(topology);
    if (hosts == HostCount::kSeveral ||
        (hosts == HostCount::kOneOrTwo && workload && workload->index)) {
      return Mistake{.fault = fmt::format(
                         "the pod's resource claims cannot be read, so its gang on multi-host "
                         "topology {} is unknown; let them be listed, request {} in the "
                         "containers' limits, or set {}: \"1\" to place this pod alone",
                         topology, kTpu, kGangSizeKey)};
    }
  }
  return std::nullopt;
}

// A leader that needs no TPU but selects TPU nodes picks the slice before any worker exists.
SizeResult size_behind_leader(const Evidence& evidence) {
  const auto& [pod, said, workload, shape] = evidence;
  const int workers = *workload->count - 1;
  const auto is_single_host = [workers](const std::string& topology) {
    const HostCount hosts = host_count(topology);
    return hosts == HostCount::kOne || (hosts == HostCount::kOneOrTwo && workers != 2);
  };
  const auto divides = [workers](const std::string& topology) {
    return topology_chips(topology).value() % workers == 0;
  };
  if (workers < 1 || (workers == 1 && shape.topologies.empty())) return std::nullopt;
  if (!shape.topologies.empty()) {
    if (std::ranges::all_of(shape.topologies, is_single_host)) return std::nullopt;
    if (workers == 1 || std::ranges::none_of(shape.topologies, divides)) {
      return mistake(fmt::format(
          "this leader requests no TPU, and its {} cannot fill topology {}; make the group's size "
          "the slice's host count plus 1, or request TPUs in the leader",
          count_of(workers, "worker"), shape.topologies.front()));
    }
  }
  return Size{.members = workers, .companion = true};
}

// Nothing if the pod is in no gang.
SizeResult size_of(const Evidence& evidence) {
  const auto& [pod, said, workload, shape] = evidence;
  if (said.gang_size) return Size{.members = *said.gang_size, .stated = true};
  const auto hosts = shape.hosts();
  if (!hosts) return std::unexpected(hosts.error());
  if (*hosts > 1) return Size{.members = **hosts};
  if (shape.chips == 0 && shape.on_tpu && said.gang.empty() && workload && workload->has_leader &&
      workload->index == 0 && workload->count) {
    return size_behind_leader(evidence);
  }
  if (said.bundles && (workload || !said.gang.empty())) {
    return Size{.members = static_cast<int>(said.bundles->size()), .stated = true};
  }
  if (workload && workload->size && (!*hosts || *workload->size > 1))
    return Size{.members = *workload->size, .stated = true};
  if (*hosts) return Size{.members = 1};

  if (shape.chips == 0 && !said.gang.empty()) return Size{.companion = true};
  if (shape.chips > 0 && (!said.gang.empty() || (workload && workload->multi_host))) {
    return mistake(fmt::format(
        "the gang's size is unknown, as the pod selects no TPU topology; select one with {}, or "
        "set {}",
        keys::kTpuTopology, kGangSizeKey));
  }
  for (const std::string_view key : {kStrategyKey, kSetKey}) {
    if (!pod.annotations.contains(key)) continue;
    return mistake_in(key, fmt::format("it applies to gangs, and nothing gives this pod's gang a "
                                       "size; add {}",
                                       kGangSizeKey));
  }
  return std::nullopt;
}

std::unexpected<Mistake> wrong_count(const Evidence& evidence, const Membership& gang,
                                     std::string_view seen) {
  const std::string source =
      gang.size_stated ? "the gang's stated size is" : evidence.shape.text() + " needs a gang of";
  std::string fault = fmt::format("{} {}, but {}; {}", source, gang.size, seen, gang.size_advice);
  if (gang.size == 1) fault += fmt::format(", or set {}: \"1\" to place pods singly", kSetSizeKey);
  return mistake(std::move(fault));
}

// Fills in the part and rank.
std::expected<void, Mistake> seat(const Evidence& evidence, Membership& gang) {
  const auto& [pod, said, workload, shape] = evidence;
  const bool named = !said.gang.empty();
  Division division = workload ? workload->division : Division::kByIndex;
  if (said.rank && (named || division != Division::kNever)) division = Division::kByIndex;
  if (gang.companion) {
    // Without a size, an index says nothing about the part.
    if (division == Division::kNever) gang.part = 0;
    return {};
  }

  const std::optional<int> index = index_of(said, workload, gang.size);
  const std::optional<int> count = workload && !named ? workload->count : std::nullopt;
  const bool leader_aside = count && workload->has_leader && *count == gang.size + 1;
  if (count && (*count < gang.size ||
                (division == Division::kNever && *count != gang.size && !leader_aside))) {
    return wrong_count(evidence, gang, "its group has " + count_of(*count, "pod"));
  }
  if (division == Division::kNever) {
    if (index && *index < 0 && !named) {
      return wrong_count(evidence, gang, fmt::format("with this leader it has {}", *count));
    }
    if (index >= gang.size && !named) {
      return wrong_count(evidence, gang, fmt::format("this pod has index {}", *index));
    }
    gang.part = 0;
    if (index >= 0 && index < gang.size) gang.rank = index;
    return {};
  }
  // Pods without TPUs take up indexes too, so the TPU pods' indexes do not fall into whole gangs.
  if (count && *count % gang.size != 0 && !said.rank) division = Division::kInOrder;
  if (index && division == Division::kByIndex) gang.part = *index / gang.size;
  if (index && (division == Division::kByIndex || said.bundles)) gang.rank = *index % gang.size;
  return {};
}

// Fills in the workload ID, name and workload key, and then the part and rank.
std::expected<void, Mistake> identify(const Evidence& evidence, Membership& gang) {
  const auto& [pod, said, workload, shape] = evidence;
  if (!said.gang.empty()) {
    gang.workload_id = gang.name = said.gang;
  } else if (workload) {
    gang.workload_id = workload->workload_id;
    gang.name = workload->name;
    gang.workload_key = workload->workload_key;
  } else if (gang.size_stated) {
    return mistake_in(kGangSizeKey,
                      fmt::format("the pod has no controller, so name its gang with {}", kGangKey));
  } else {
    return mistake(fmt::format(
        "{} needs a gang of {}, but this pod has no controller and no group; run it as a Job, name "
        "its gang with {}, request all the chips of a single-host slice, or set {}: \"1\"",
        shape.text(), gang.size, kGangKey, kGangSizeKey));
  }
  return seat(evidence, gang);
}

// Whether a pod of size 1 is a gang by itself, whatever its workload.
bool stands_alone(const Evidence& evidence) {
  const auto& [pod, said, workload, shape] = evidence;
  if (!workload) return said.gang.empty();
  if (workload->division != Division::kNever || workload->unit) return false;
  const int set_size =
      std::max(workload->siblings ? workload->siblings->set_size : 1, workload->multislice.slices);
  return said.gang_size == 1 || (said.set.empty() && said.set_size.value_or(set_size) <= 1);
}

}  // namespace

std::optional<int> index_of(const Annotations& said, const std::optional<Workload>& workload,
                            int size) {
  if (said.rank || !workload || !workload->index) return said.rank;
  return *workload->index - (workload->has_leader && workload->count == size + 1 ? 1 : 0);
}

Membership gang_of_one(const Pod& pod) {
  const auto workload = workload_of(pod);
  // A single pod must not pass for the replacement of its workload's gang.
  const std::string workload_key =
      workload ? workload->name + (workload->has_roles ? "/pods" : "") : "";
  return {.workload_id = workload_id_of("Pod", pod.ref.uid),
          .name = pod.ref.name,
          .workload_key = workload_key,
          .part = 0,
          .size = 1,
          .rank = 0,
          .on_tpu = pod.requests.tpus() > 0};
}

std::expected<std::optional<Membership>, Mistake> membership_of(const Evidence& evidence) {
  const auto& [pod, said, workload, shape] = evidence;
  if (auto fault = check_claims(evidence)) return std::unexpected(std::move(*fault));
  if (workload && workload->is_spare) {
    Membership spare = gang_of_one(pod);
    spare.adds_to = workload->workload_id;
    return spare;
  }
  const SizeResult found = size_of(evidence);
  if (!found) return std::unexpected(found.error());
  if (!*found) return std::nullopt;
  const Size size = **found;
  if (size.members > kMaxGangSize) {
    return mistake(fmt::format("a gang of {} is over the limit of {}; select a smaller topology",
                               size.members, kMaxGangSize));
  }

  Membership gang{.size = size.members,
                  .companion = size.companion,
                  .start = said.start.value_or(workload ? workload->start : Start::kTogether),
                  .precedes_launcher = !said.start && workload && workload->precedes_launcher,
                  .pods_in_sequence = workload && workload->start == Start::kAsCreated,
                  .gangs_in_sequence = workload && workload->gangs_in_sequence,
                  .pin = pin_of(pod, /*owns_hosts=*/shape.on_tpu),
                  .tie = workload && workload->index > 0 ? tie_of(pod) : Selector::Term(),
                  .on_tpu = shape.on_tpu,
                  .topologies = shape.topologies,
                  .sub_slice = shape.sub_slice,
                  .size_stated = size.stated,
                  .strategies = said.strategies ? *said.strategies : Strategies{},
                  .size_advice = advice_for(evidence, size.members)};
  if (workload && workload->unit) {
    gang.role = workload->role;
    // A head (a role without chips) takes no slice, whatever nodes it selects.
    gang.on_tpu &= shape.chips > 0;
    if (!gang.on_tpu) gang.topologies.clear();
  }
  if (gang.size == 1 && stands_alone(evidence)) {
    gang.workload_id = workload_id_of("Pod", pod.ref.uid);
    gang.name = pod.ref.name;
    gang.part = gang.rank = 0;
  } else if (auto done = identify(evidence, gang); !done) {
    return std::unexpected(std::move(done.error()));
  }
  if (!gang.part && !gang.pin.empty() && shape.chips > 0 && shape.spans_hosts()) {
    gang.size_advice += fmt::format(", and pin {} to each slice, one to a host", gang.size);
  }
  auto set = set_of(evidence, gang);
  if (!set) return std::unexpected(std::move(set.error()));
  gang.set = std::move(*set);

  const bool owns_slice = shape.chips > 0 && (shape.sub_slice || shape.spans_hosts());
  if (gang.size == 1 && !gang.set && !owns_slice) return std::nullopt;
  return gang;
}

}  // namespace slicepack::workload
