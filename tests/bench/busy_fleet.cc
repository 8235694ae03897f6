#include "bench/busy_fleet.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace slicepack::bench {
namespace {

constexpr std::string_view kTopology = "8x8";
constexpr size_t kGangSize = 16;

}  // namespace

BusyFleet::BusyFleet(int nodes, Variant variant)
    : pool_topology_(variant == Variant::kSubSlices ? "16x16" : kTopology), variant_(variant) {
  stage.engine().load_catalog(shared_storage());
  const auto add = [this](Node node) {
    nodes_.push_back(node.name);
    stage.engine().put_node(std::move(node));
    stage.create(daemon_pod("fluentbit", nodes_.back()));
  };
  const auto shapes =
      variant == Variant::kSubSlices ? std::vector{kTopology} : std::vector<std::string_view>();
  for (int pool = 0; pool < nodes * 12 / 13 / hosts_in(pool_topology_); ++pool) {
    std::ranges::for_each(tpu_pool(pool, pool_topology_, shapes), add);
  }
  slices_ = nodes_.size() / kGangSize;
  while (std::ssize(nodes_) < nodes) {
    add(cpu_node(static_cast<int>(cpu_nodes_.size())));
    cpu_nodes_.push_back(nodes_.back());
  }
  stage.engine().set_mode(Mode::kActive, stage.now());
  // Filling it and then ending some gangs scatters the free slices, as use does.
  start_gangs(slices_);
  while (running.size() > slices_ * 95 / 100) finish_one();
  wait(std::chrono::hours(1));
}

BusyFleet::Uids BusyFleet::submit(int32_t priority) {
  Uids uids;
  for (Pod& pod : pods_of({.name = fmt::format("job-{}", ++jobs_),
                           .topology = kTopology,
                           .pool_topology = pool_topology_,
                           .priority = priority,
                           .with_rules = variant_ == Variant::kRules})) {
    if (variant_ == Variant::kUnlike) pod.requests.set("memory", jobs_);
    uids.push_back(stage.create(std::move(pod)));
  }
  return uids;
}

void BusyFleet::expect_bound(size_t pods) {
  if (const size_t bound = stage.settle().bound.size(); bound != pods) {
    throw std::runtime_error(fmt::format("{} pods were bound, not {}", bound, pods));
  }
}

void BusyFleet::remove(const Uids& uids) {
  for (const std::string& uid : uids) stage.remove(uid);
}

void BusyFleet::start_gangs(size_t total) {
  while (running.size() < total) {
    running.push_back(submit());
    expect_bound(kGangSize);
  }
}

void BusyFleet::fill(int gangs) {
  start_gangs(slices_);
  while (std::ssize(waiting) < gangs) waiting.push_back(submit());
  expect_bound(0);
}

void BusyFleet::finish_one() {
  std::swap(running[dice_() % running.size()], running.back());
  // The watch brings the deletions one by one.
  const Uids uids = std::move(running.back());
  running.pop_back();
  for (const std::string& uid : uids) {
    stage.remove(uid);
    expect_bound(uid == uids.back() && !waiting.empty() ? kGangSize : 0);
  }
  if (waiting.empty()) return;
  running.push_back(std::move(waiting.front()));
  waiting.pop_front();
}

void BusyFleet::wait(Duration duration) {
  stage.advance_to(stage.now() + duration);
  expect_bound(0);
}

const std::string& BusyFleet::any_running_pod() {
  return running[dice_() % running.size()][dice_() % kGangSize];
}

}  // namespace slicepack::bench
