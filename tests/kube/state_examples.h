#pragma once

#include <fmt/format.h>

#include <limits>
#include <random>

#include "engine/state.h"

namespace slicepack::state::test {

inline Time at(int seconds) { return Time(Duration(1'767'225'600'123 + (1000LL * seconds))); }

// Members of format 1, each at a value other than its default. data/state-1.json.zst holds it, so
// it never changes.
inline State all_of_format_1() {
  const Seniority seniority{
      .place = {.since = at(1), .arrival = std::numeric_limits<uint64_t>::max()},
      .admitted_at = at(2),
      .started_at = Time(),
      .loan = Loan{.lenders = {0, 0x8000000000000001},
                   .interruptible = true,
                   .max_runtime = Duration(2'700'000)}};
  const Room room{.spots = {{.amount = {{kTpu, 4}, {kCpu, 500}, {"example.com/nic", 2}},
                             .nodes = {"a-0", "a-0", "a-1"}},
                            {}},
                  .exclusive = {"a-0", "a-1"}};
  const WorkloadOwner owner{.api_version = "ray.io/v1",
                            .kind = "RayCluster",
                            .ns = "ml",
                            .name = "train",
                            .uid = "uid-1",
                            .worker_group = "tpu",
                            .index = 0,
                            .hides_suspension = true};
  const History history{.seniority = seniority,
                        .swapped_with = 0,
                        .backoff = {.count = 3,
                                    .failed_at = at(3),
                                    .until = at(4),
                                    .trusted_at = at(5),
                                    .evicted_in_vain = true,
                                    .cause = Failure{.kind = Failure::Kind::kBindingRefused,
                                                     .pod = "train-0",
                                                     .node = "a-0",
                                                     .message = "\"no\"\n\\ \u00e9",
                                                     .arrived = 3,
                                                     .expected = 4}},
                        .timed_out = true,
                        .patience = {.fewest_blockers = 0,
                                     .gained_at = at(6),
                                     .rests_until = at(7),
                                     .rests = 2,
                                     .outlasted = {7}},
                        .has_evicted = true,
                        .awaits_victims = true,
                        .failed_evictions = 2,
                        .stragglers = {"uid-2"},
                        .incomplete_since = at(8),
                        .broken_since = {{9, at(9)}}};
  const Run run{.name = "ml/train-0",
                .workload = "ml/train",
                .has_peers = true,
                .priority = std::numeric_limits<int32_t>::min(),
                .owner = owner,
                .room = room,
                .has_failed = true};
  const Hold hold{.kind = HoldKind::kMove, .room = room, .slices = {"a"}, .since = at(10)};
  State state{
      .saved_at = at(11),
      .groups = {{.key = 0xfedcba9876543210, .history = history, .run = run, .hold = hold},
                 {.history = {.backoff = {.cause = Failure{.kind = Failure::Kind::kTimedOut}}},
                  .hold = Hold{.kind = HoldKind::kCleared}},
                 {.history = {.backoff = {.cause = Failure()}}, .run = Run(), .hold = Hold()}},
      .restarts = {{.group = 12,
                    .name = "ml/serve-0",
                    .workload = "ml/serve",
                    .priority = 2'000'001'000,
                    .owner = owner,
                    .seniority = seniority,
                    .pods = {"uid-3", "uid-4"},
                    .drained_at = at(13),
                    .grace = Duration(60'000),
                    .hold = Hold{.kind = HoldKind::kRestart, .room = room}}},
      .moved_at = {{14, at(14)}},
      .timed_out_at = {{15, at(15)}, {16, Time()}}};
  for (const auto cause :
       {EvictionCause::kPreemption, EvictionCause::kRelocation, EvictionCause::kReclaim,
        EvictionCause::kBackfill, EvictionCause::kMove, EvictionCause::kIncomplete}) {
    state.evictions.push_back(
        {.uid = "uid-5", .cause = cause, .message = "evicted", .decided_at = at(17)});
  }
  return state;
}

// Jobs with generated names, oldest first. Those that run have `hosts` nodes each, named as on GKE.
inline State busy_fleet(int running, int hosts, int waiting) {
  std::mt19937_64 random(1);
  const auto hex = [&random](int digits) {
    return fmt::format("{:016x}", random()).substr(0, digits);
  };
  State state{.saved_at = at(0)};
  for (int i = 0; i < running + waiting; ++i) {
    Group& group = state.groups.emplace_back(Group{.key = random()});
    Seniority& seniority = group.history.seniority;
    seniority.place = {.since = at(7 * i), .arrival = random()};
    if (i >= running) continue;
    seniority.admitted_at = seniority.place.since + Duration(random() % 3'600'000);
    seniority.started_at = *seniority.admitted_at + Duration(random() % 100);
    const WorkloadOwner owner{
        .api_version = "batch/v1",
        .kind = "Job",
        .ns = fmt::format("team-{}", random() % 50),
        .name = "pretrain-sweep-" + hex(6),
        .uid = fmt::format("{}-{}-{}-{}-{}", hex(8), hex(4), hex(4), hex(4), hex(12))};
    std::vector<std::string> nodes(hosts, "gke-tpu-" + hex(8) + "-");
    for (std::string& node : nodes) node += hex(4);
    const std::string name = owner.ns + "/" + owner.name;
    const Resources amount{{kTpu, 4}, {kCpu, 100'000}, {kMemory, int64_t{1} << 38}, {kPods, 1}};
    group.run = {.name = name,
                 .workload = name,
                 .owner = owner,
                 .room = {.spots = {{.amount = amount, .nodes = nodes}}, .exclusive = nodes}};
  }
  return state;
}

}  // namespace slicepack::state::test
