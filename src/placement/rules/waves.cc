#include "placement/rules/waves.h"

#include <utility>

namespace slicepack::rules {
namespace {

std::vector<int> those_with(std::span<const Host* const> hosts) {
  std::vector<int> members;
  for (size_t m = 0; m < hosts.size(); ++m) {
    if (hosts[m] != nullptr) members.push_back(static_cast<int>(m));
  }
  return members;
}

}  // namespace

std::optional<Breach> find_breach(Peers& peers, std::span<const Host* const> hosts) {
  const std::vector<int> members = those_with(hosts);
  for (const int m : members) {
    if (auto objection = peers.regardless(m, *hosts[m])) return Breach{m, std::move(*objection)};
  }
  for (const int m : members) peers.place(m, *hosts[m]);
  std::optional<Breach> breach;
  for (auto m = members.begin(); m != members.end() && !breach; ++m) {
    const Host& host = *hosts[*m];
    peers.unplace(*m, host);
    auto objection = peers.conflict(*m, host);
    if (!objection) objection = peers.out_of_wave(*m, host);
    if (objection) breach = Breach{*m, std::move(*objection)};
    peers.place(*m, host);
  }
  for (const int m : members) peers.unplace(m, *hosts[m]);
  return breach;
}

std::optional<Breach> find_conflict(Peers& peers, std::span<const Host* const> hosts) {
  std::optional<Breach> breach;
  std::vector<int> placed;
  for (const int m : those_with(hosts)) {
    if (auto objection = peers.any_conflict(m, *hosts[m])) {
      breach = Breach{m, std::move(*objection)};
      break;
    }
    peers.place(m, *hosts[m]);
    placed.push_back(m);
  }
  for (const int m : placed) peers.unplace(m, *hosts[m]);
  return breach;
}

Waves assign_waves(Peers& peers, std::span<const Host* const> hosts) {
  Waves waves{.of_member = std::vector<int>(hosts.size())};
  if (!peers.ordered()) return waves;
  std::vector<int> waiting = those_with(hosts);
  std::vector<int> placed;
  while (!waiting.empty() && waves.complete) {
    std::vector<int> now;
    std::vector<int> later;
    for (const int m : waiting) {
      const bool may_come = !peers.out_of_wave(m, *hosts[m]);
      if (may_come) peers.count_rival(m, *hosts[m], +1);
      (may_come ? now : later).push_back(m);
    }
    for (const int m : now) {
      peers.count_rival(m, *hosts[m], -1);
      peers.place(m, *hosts[m]);
      placed.push_back(m);
    }
    waves.complete = !now.empty();
    for (const int m : later) waves.of_member[m] += waves.complete ? 1 : 0;
    waiting = std::move(later);
  }
  for (const int m : placed) peers.unplace(m, *hosts[m]);
  return waves;
}

}  // namespace slicepack::rules
