#include "placement/reason.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <array>
#include <utility>

#include "model/text.h"

namespace slicepack {
namespace {

using why::kExamples;
constexpr size_t kLongestQuote = 400;

struct Words {
  std::string_view code;
  std::string text;
};

// "a, b and c"
std::string listed(const why::Names& parts) {
  if (parts.size() <= 1) return parts.empty() ? "" : parts[0];
  return fmt::format("{} and {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

std::string examples(why::Names names, size_t total) {
  names.resize(std::min(names.size(), kExamples));
  return fmt::format("({}{})", fmt::join(names, ", "), total > names.size() ? ", ..." : "");
}

std::string counted(int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string text_of(const why::Damage& d) {
  return fmt::format("{} has {} of {}{}{}", d.slice, d.usable, d.expected,
                     d.fault.empty() ? "" : ": ", d.fault);
}

std::string with_advice(const std::string& text, const std::string& advice) {
  return advice.empty() ? text : fmt::format("{}; {}", text, advice);
}

std::string saying(const std::string& message) {
  return message.empty() ? "" : fmt::format(" (it says: {})", shorten(message, kLongestQuote));
}

Words words_of(const Objection& r) {
  using enum Objection::Rule;
  const std::string subject = shorten(r.subject, kLongestQuote);
  const std::string pod = r.pod.empty() ? "a pod that is planned" : "pod " + r.pod;
  const auto claim = [&](std::string_view what) {
    return Words{"volume", fmt::format("persistentvolumeclaim {} {}", subject, what)};
  };
  switch (r.rule) {
    case kClaimMissing:
      return claim("does not exist");
    case kClaimUnbound:
      return claim("is not bound to a volume yet");
    case kClaimLost:
      return claim("has lost its volume");
    case kClaimTerminating:
      return claim("is being deleted");
    case kClaimOfAnother:
      return claim("was not created for this pod's ephemeral volume");
    case kClaimInUse:
      return claim(fmt::format("is ReadWriteOncePod, and {} has it", pod));
    case kVolumeMissing:
      return {"volume", fmt::format("persistentvolume {} does not exist", subject)};
    case kVolumeAffinity:
      return {"volume", fmt::format("outside the node affinity of persistentvolume {}", subject)};
    case kVolumeZone:
      return {"volume", fmt::format("outside the zone of persistentvolume {}", subject)};
    case kNodeFeature:
      return {"node_features", fmt::format("its kubelet does not declare the feature {}", subject)};
    case kDriverMissing:
      return {"volume", fmt::format("the CSI driver {} is not installed there", subject)};
    case kAttachLimit:
      return {"volume", fmt::format("at its limit of attached volumes of {}", subject)};
    case kHostPort:
      return {"host_port", fmt::format("host port {} is taken by {}", subject, pod)};
    case kNoTopologyKey:
      return {"topology_key",
              fmt::format("no label {}, which the pod's affinity or spread needs", subject)};
    case kAffinity:
      return {"pod_affinity",
              fmt::format("no pod in the same {} meets the pod's affinity", subject)};
    case kAntiAffinity:
      return {"pod_affinity",
              fmt::format("the pod's anti-affinity bars it from the {} of {}", subject, pod)};
    case kOthersAntiAffinity:
      return {"pod_affinity", fmt::format("the anti-affinity of {} bars its {}", pod, subject)};
    case kSpread:
      return {"topology_spread",
              fmt::format("topology spread on {} would exceed maxSkew", subject)};
  }
  return {};
}

// `parts` are the counts that this text shares with a shortage of slices that exist.
std::string text_of_forming(const why::SliceShortage& r, why::Names parts) {
  const why::SliceShortage::Forming& forming = *r.forming;
  if (forming.resting > 0) {
    parts.push_back(fmt::format("{} tried again shortly ({})",
                                counted(forming.resting, "is", "are"),
                                shorten(forming.failure, kLongestQuote)));
  }
  const bool many = forming.each > 1;
  std::string text = fmt::format(
      "needs {} {} slice{}, {}formed of {} {} partition{}; of {}, {}",
      r.wanted == 1 ? "one" : std::to_string(r.wanted), r.shape, r.wanted == 1 ? "" : "s",
      r.wanted == 1 ? "" : "each ", many ? std::to_string(forming.each) : "one", forming.shape,
      many ? "s in one block" : "",
      r.free + r.in_use + std::ssize(r.broken) + r.unfit + forming.resting, listed(parts));
  if (many && r.free > forming.roomiest)
    text += fmt::format("; the roomiest block has {}", forming.roomiest);
  return text;
}

struct Writer {
  Detail detail;

  Words operator()(const Mistake& r) const {
    if (r.annotation.empty()) return {"invalid", r.fault};
    return {"invalid", fmt::format("invalid annotation {}: {}", r.annotation, r.fault)};
  }
  Words operator()(const Objection& r) const { return words_of(r); }
  Words operator()(const why::NoSuchShape& r) const {
    const std::string others =
        r.nearest.empty() ? "" : fmt::format("; the nearest: {}", fmt::join(r.nearest, ", "));
    return {
        "no_such_shape",
        fmt::format("no node is in a {} slice at present{}; choose a topology that exists, or add "
                    "a node pool (an autoscaler may yet do so)",
                    r.shape, others)};
  }
  Words operator()(const why::WrongChips& r) const {
    return {"wrong_chips",
            fmt::format(
                "the pod requests {}, but the hosts that it selects have {} and a pod must take "
                "them all; request google.com/tpu: {}, or add a pool of {}-chip hosts",
                count_of(r.pod_chips, "chip"), r.host_chips, r.host_chips, r.pod_chips)};
  }
  Words operator()(const why::WrongHostCount& r) const {
    return {
        "wrong_size",
        fmt::format("{} TPU pods need a host each in one slice, but the largest slice that they "
                    "select has {}; change the gang's size or its selector",
                    r.members, count_of(r.hosts, "host"))};
  }
  Words operator()(const why::NoMatchingNode& r) const {
    if (r.selector.empty()) return {"no_matching_node", "the cluster has no node"};
    return {"no_matching_node",
            fmt::format("no node matches {}", shorten(r.selector, kLongestQuote))};
  }
  Words operator()(const why::SliceShortage& r) const {
    why::Names parts;
    if (r.free > 0) {
      parts.push_back(counted(r.free, "is", "are") + (r.feasible ? " free" : " whole"));
    }
    if (r.in_use > 0) {
      parts.push_back(counted(r.in_use, "is in use", "are in use"));
      if (detail == Detail::kFull) parts.back() += " " + examples(r.some_in_use, r.in_use);
    }
    if (!r.broken.empty()) {
      why::Names damage;
      for (size_t i = 0; i < r.broken.size() && i < kExamples; ++i) {
        damage.push_back(text_of(r.broken[i]));
      }
      const bool crowded = r.forming || r.broken[0].usable > r.broken[0].expected;
      parts.push_back(
          fmt::format("{} {}",
                      crowded ? counted(std::ssize(r.broken), "is not whole", "are not whole")
                              : counted(std::ssize(r.broken), "lacks a host", "lack a host"),
                      examples(damage, r.broken.size())));
    }
    if (r.unfit > 0)
      parts.push_back(fmt::format("{} cannot take it ({})", r.unfit, r.unfit_because));
    if (r.forming)
      return {r.feasible ? "slices_busy" : "too_few_slices", text_of_forming(r, std::move(parts))};
    const size_t total = r.free + r.in_use + r.broken.size() + r.unfit;
    std::string text = fmt::format("needs {} whole {} slice{}; of {}, {}",
                                   r.wanted == 1 ? "one" : std::to_string(r.wanted), r.shape,
                                   r.wanted == 1 ? "" : "s", total, listed(parts));
    if (std::cmp_less(total, r.wanted)) {
      text = fmt::format("needs {} whole {} slices, and only {}", r.wanted, r.shape,
                         total == 1 ? "one exists" : fmt::format("{} exist", total));
      if (!r.broken.empty() || r.unfit > 0) text += ": " + listed(parts);
    }
    if (!r.rules.empty()) text += ", but not together under " + r.rules;
    if (detail == Detail::kFull && !r.broken.empty()) {
      text += "; idle hosts in a broken slice can hide this demand from an autoscaler";
    }
    return {r.feasible ? "slices_busy" : "too_few_slices", text};
  }
  Words operator()(const why::NotFormed& r) const {
    constexpr std::array<std::string_view, 4> kWaysOut{
        "a slice controller or an administrator must create its Slice object, or set "
        "capacity.formSlices to have slicepack do so",
        "slicepack cannot list and watch slices.accelerator.gke.io, so check that the cluster has "
        "that kind, and slicepack the right",
        "GKE forms only 2x2x1, 2x2x2, 2x2x4, 2x4x4, and shapes of up to 9216 chips whose sides are "
        "multiples of 4 in rising order",
        "a one-host slice is formed only for a pod that has the annotation "
        "cloud.google.com/gke-tpu-slice-topology, and is in no gang with others"};
    return {"slice_not_formed",
            fmt::format("the nodes are sliced dynamically, and {} {} {} formed; {}",
                        r.formed == 0 ? "no" : "too few", r.shape,
                        r.formed == 0 ? "slice is" : "slices are", kWaysOut[r.cause])};
  }

  Words operator()(const why::Forming& r) const {
    return {"forming", fmt::format("has room, and waits for GKE to form {} {}",
                                   r.slices.size() == 1 ? "its slice" : "its slices",
                                   examples(r.slices, r.slices.size()))};
  }

  Words operator()(const why::AwaitsClaim& r) const {
    return {"gated", fmt::format("waits for {} to exist", r.claim)};
  }

  Words operator()(const why::AwaitsOwner& /*reason*/) const {
    return {"gated",
            "waits a moment for slicepack to read its workload, which says who is in its gang"};
  }

  Words operator()(const why::SpareWorker& /*reason*/) const {
    return {"gated", "is beyond its elastic job's minimum, and waits for that many to start"};
  }

  Words operator()(const why::NodeShortage& r) const {
    why::Names parts;
    if (r.barred > 0)
      parts.push_back(fmt::format("{} cannot take it ({})", r.barred, r.barred_because));
    if (r.in_slices > 0) {
      parts.push_back(counted(r.in_slices, "is", "are") +
                      " in multi-host slices, which only a whole gang may enter (select "
                      "cloud.google.com/gke-tpu-topology, or set slicepack.io/gang-size)");
    }
    if (r.full > 0)
      parts.push_back(r.feasible ? counted(r.full, "lacks room", "lack room")
                                 : counted(r.full, "is too small", "are too small"));
    if (r.kept > 0) {
      parts.push_back(counted(r.kept, "keeps its", "keep their") +
                      " room for idle accelerators (reservePerUnit)");
    }
    if (const int rest = r.matching - r.barred - r.in_slices - r.full - r.kept; rest > 0) {
      parts.push_back(fmt::format("{} room for {} in all", counted(rest, "has", "have"), r.room));
    }
    return {r.feasible ? "nodes_busy" : "too_few_nodes",
            fmt::format("needs room for {} ({}){}{}; of {}, {}", count_of(r.members, "pod"),
                        r.request, r.strategies.empty() ? "" : " under ", r.strategies,
                        count_of(r.matching, "matching node"), listed(parts))};
  }
  Words operator()(why::Unfit r) const {
    switch (r) {
      case why::Unfit::kUnknown:
        return {"unknown_node", "the node is not in slicepack's cache yet"};
      case why::Unfit::kSelector:
        return {"selector", "the node does not match the pod's selector"};
      case why::Unfit::kBarred:
        return {"barred", "the node is cordoned, or has a taint that the pod does not tolerate"};
      case why::Unfit::kTpuSource:
        return {"tpu_source",
                "the node gives out its TPUs in another way: by resource claim, or by limit"};
      case why::Unfit::kChips:
        return {"wrong_chips", "a TPU pod must take all its host's chips"};
      case why::Unfit::kInSlice:
        return {"in_slice", "the node is in a multi-host slice"};
      case why::Unfit::kReserved:
        return {"reserved", "the node's room is reserved for other pods"};
      case why::Unfit::kFull:
        return {"full", "the node lacks room"};
      case why::Unfit::kRule:
        return {"rule", "a rule on volumes, ports, affinity or spread keeps the pod off the node"};
      case why::Unfit::kKept:
        return {"reserve_per_unit",
                "the node keeps its room for idle accelerators (reservePerUnit)"};
    }
    return {};
  }
  Words operator()(const why::SearchLimit&) const {
    return {"search_limit",
            "the search for a placement reached its limit, so one may still exist; fewer kinds of "
            "member, or fewer strict strategies, make it easier"};
  }
  Words operator()(const why::TooLarge& r) const {
    if (r.room < r.to_come) {
      return {"too_few_nodes",
              fmt::format("asks for {} that do not exist yet, and all the nodes together have room "
                          "for {}; lower slicepack.io/gang-size or gang-set-size",
                          count_of(r.to_come, "pod"), r.room)};
    }
    return {"too_large",
            fmt::format(
                "asks for {} that do not exist yet, and {} may ask for {}; create more of them, or "
                "lower slicepack.io/gang-size or gang-set-size",
                count_of(r.to_come, "pod"),
                r.to_come > r.limit ? "one workload" : "the workloads of one namespace together",
                r.limit)};
  }
  Words operator()(const why::TeamLimit& r) const {
    const std::string wants = fmt::format("needs {} of {}, and team {}", count_of(r.wanted, "chip"),
                                          r.accelerator, r.team);
    if (r.wanted > r.limit) {
      return {"team_limit",
              fmt::format("{} has a limit of {}; ask for fewer, or have the limit raised", wants,
                          r.limit)};
    }
    return {"team_limit",
            fmt::format("{} has {} in use of its limit of {}", wants, r.used, r.limit)};
  }

  Words operator()(const why::AwaitsQuantum&) const {
    return {"planning", "waits its turn to be planned, as planning for its namespace is expensive"};
  }
  Words operator()(const why::HomeDamaged& r) const {
    if (r.damage.usable == r.damage.expected) {
      return {"slice_damaged", fmt::format("keeps slice {}, and waits for room there for {}{}",
                                           r.damage.slice, count_of(r.unplaced, "pod"),
                                           r.because.empty() ? "" : " (" + r.because + ")")};
    }
    return {"slice_damaged",
            fmt::format("keeps its slice, and waits for a lost host to return ({}); {}",
                        text_of(r.damage), way_out(r.relocates))};
  }
  Words operator()(const why::HostLost& r) const {
    return {"host_lost",
            fmt::format("has stopped, as pod {} is on {}, which is not ready or gone; {}", r.pod,
                        r.node, way_out(r.relocates))};
  }
  static std::string_view way_out(bool relocates) {
    return relocates ? "after relocateAfter it moves as soon as it can have healthy room"
                     : "repair or uncordon the host, or recreate the workload; it is not moved, as "
                       "slicepack.io/relocate-after is off for it, or its pods are pinned or have "
                       "no controller";
  }
  Words operator()(const why::SpareGang& r) const {
    return {"spare_gang",
            fmt::format("is a spare gang of {}, and waits for that set to start with {}",
                        quote(r.set), count_of(r.min, "gang"))};
  }
  Words operator()(const why::MembersMissing& r) const {
    if (r.size == 0) {
      return {"incomplete",
              "no member requests TPUs or gives the size; set slicepack.io/gang-size"};
    }
    return {
        "incomplete",
        with_advice(fmt::format("the gang has {} of its {} pods", r.present, r.size), r.advice)};
  }
  Words operator()(const why::GangsMissing& r) const {
    if (!r.role.empty() && r.will_not_come) {
      return {"incomplete",
              fmt::format("replicated job {0} needs gangs of {1}; set its parallelism and "
                          "completions to {1}",
                          quote(r.role), r.role_size)};
    }
    if (!r.role.empty()) {
      return {
          "incomplete",
          fmt::format("the JobSet has pods for {} of the {} Jobs that run together; waiting for "
                      "those of replicated job {}",
                      r.present, r.size, quote(r.role))};
    }
    if (r.will_not_come) {
      return {
          "incomplete",
          fmt::format("the gang set has {} of its {} gangs, and its workload asks for too few "
                      "pods to fill them; raise its replicas, or lower slicepack.io/gang-set-size",
                      r.present, r.size)};
    }
    return {"incomplete", fmt::format("the gang set has {} of its {} gangs; waiting for the others "
                                      "(slicepack.io/gang-set-size sets their number)",
                                      r.present, r.size)};
  }
  Words operator()(const why::Disagreement& r) const {
    return {"disagreement",
            fmt::format("members disagree on {}: {}, but {}; give them all the same", r.what,
                        r.first, r.second)};
  }
  Words operator()(const why::Surplus& r) const {
    return {"surplus", with_advice(fmt::format("the gang has its {} without this one",
                                               count_of(r.size, "pod")),
                                   r.advice)};
  }
  Words operator()(const why::SurplusGang& r) const {
    return {"surplus", fmt::format("the gang set has its {} without this one; change "
                                   "slicepack.io/gang-set-size",
                                   count_of(r.size, "gang"))};
  }
  Words operator()(const why::Gated&) const { return {"gated", "the pod has scheduling gates"}; }
  Words operator()(const why::Predecessors&) const {
    return {"predecessors",
            "its required pod affinity ties it to earlier pods that are still terminating"};
  }
  Words operator()(const why::Refused& r) const {
    return {"refused", fmt::format("kube-scheduler refuses pod {}{}{}{}", r.pod,
                                   r.node.empty() ? "" : " on ", r.node, saying(r.message))};
  }
  Words operator()(const why::BindingRefused& r) const {
    return {"refused",
            fmt::format("the API server refuses to bind pod {}{}", r.pod, saying(r.message))};
  }
  Words operator()(const why::TimedOut& r) const {
    return {"timed_out",
            fmt::format("kube-scheduler accepted {} of the {} pods within assembleTimeout, "
                        "and not {}{}; the gang will try again",
                        r.arrived, r.expected, r.pod, saying(r.message))};
  }
  Words operator()(const why::BarrierFull& r) const {
    return {"barrier_full",
            fmt::format("its {} pods must wait together to be bound, and {} can do so at once{}",
                        r.members, r.capacity,
                        r.members > r.capacity
                            ? "; raise the open-file limit, or set slicepack.io/start: as-created"
                            : ", some of which are other gangs'")};
  }
  Words operator()(const why::Inactive& r) const {
    return {"inactive", fmt::format("admits nothing while {}", r.cause)};
  }
  Words operator()(const why::Draining& r) const {
    return {"draining", fmt::format("waits for pods to terminate on the {} held for it",
                                    count_of(r.hosts, "host"))};
  }
  Words operator()(const why::BeingEvicted&) const {
    return {"being_evicted", "the gang's running pods are being evicted"};
  }
  Words operator()(const why::Planned& r) const {
    if (r.node.empty()) return {"planned", "has room, and waits for kube-scheduler to accept it"};
    return {"planned", fmt::format("the pod is planned for node {}", r.node)};
  }
};

}  // namespace

std::string describe(const Reason& reason, Detail detail) {
  return (is_infeasible(reason) ? "infeasible: " : "") + std::visit(Writer{detail}, reason).text;
}

std::string describe(const why::PodInTheWay& blocker) {
  const std::string pod =
      fmt::format("pod {}{}{}", blocker.pod, blocker.node.empty() ? "" : " on ", blocker.node);
  switch (blocker.kind) {
    case why::PodInTheWay::kStuck:
      return pod + " is still terminating, long past its grace period";
    case why::PodInTheWay::kOnLostNode:
      return pod +
             " cannot finish terminating, as its node is not ready; once the machine is "
             "known to be off, delete the pod with --force, or taint the node "
             "node.kubernetes.io/out-of-service";
    case why::PodInTheWay::kUndeletable:
      return fmt::format("the API server refuses to evict {}{}", pod, saying(blocker.message));
    case why::PodInTheWay::kOthersOfLowerPriority:
      return fmt::format(
          "another scheduler's {} is in the way; gangs.preemptOthers would let it "
          "be evicted",
          pod);
    case why::PodInTheWay::kIncomplete:
      return fmt::format("{} keeps empty room for pods that do not exist ({})", blocker.pod,
                         blocker.message);
    case why::PodInTheWay::kUnbindable:
      return fmt::format("{} keeps empty room for pods whose bindings are refused", blocker.pod);
    case why::PodInTheWay::kGuaranteedTeammate:
      return fmt::format(
          "its teammate {} has a lower priority, but is guaranteed, so a gang that would borrow "
          "cannot evict it",
          blocker.pod);
    case why::PodInTheWay::kYoungBorrowers:
      return "some borrowers there cannot be evicted until they have run for gangs.minRunTime";
    case why::PodInTheWay::kNeverPreempts:
      return "it takes nothing back from borrowers, as its preemptionPolicy is Never";
    case why::PodInTheWay::kCannotReclaim:
      return "it cannot take its team's guarantee back from borrowers, as slicepack cannot tell "
             "which nodes would suit it: " +
             blocker.message;
    case why::PodInTheWay::kCannotPreempt:
      return "it cannot preempt, as slicepack cannot tell which nodes would suit it: " +
             blocker.message;
    case why::PodInTheWay::kUnbackedPods:
      return "it evicts nobody until all its pods exist, as no workload that slicepack can read "
             "asks for the rest";
    case why::PodInTheWay::kOthers:
      break;
  }
  return fmt::format("another scheduler's {} is in the way", pod);
}

std::string describe(const why::TeamShare& share, Detail detail) {
  std::string text = fmt::format("team {} is guaranteed {} of {}", share.team,
                                 count_of(share.guaranteed, "chip"), share.accelerator);
  if (detail == Detail::kFull) text += fmt::format(" and uses {}", share.used);
  if (!share.fits) return text + fmt::format("; these {} would be borrowed", share.wanted);
  // The waiter is counted before its team's borrowed gangs, and those of a lower priority.
  if (detail == Detail::kFull && share.used + share.wanted > share.guaranteed)
    text += ", of which some count after this gang";
  return text + fmt::format("; these {} are within the guarantee{}", share.wanted,
                            share.is_explained ? "" : ", but chips do not guarantee a shape");
}

std::string describe(why::Unbacked /*unbacked*/) {
  return "until more of its pods exist, it evicts nobody and holds no room";
}

std::string_view code_of(const Reason& reason) {
  return std::visit(Writer{Detail::kStable}, reason).code;
}

bool is_infeasible(const Reason& reason) {
  if (const auto* large = std::get_if<why::TooLarge>(&reason)) return large->room < large->to_come;
  if (const auto* slices = std::get_if<why::SliceShortage>(&reason)) return !slices->feasible;
  if (const auto* nodes = std::get_if<why::NodeShortage>(&reason)) return !nodes->feasible;
  return std::holds_alternative<why::NoSuchShape>(reason) ||
         std::holds_alternative<why::NotFormed>(reason) ||
         std::holds_alternative<why::WrongChips>(reason) ||
         std::holds_alternative<why::WrongHostCount>(reason) ||
         std::holds_alternative<why::NoMatchingNode>(reason);
}

}  // namespace slicepack
