#include "bench/entitlement.h"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "model/keys.h"

namespace slicepack::bench {

bool is_entitled(const Trace& trace, const Job& job, std::vector<Tenure> tenures,
                 const std::set<std::string>& down) {
  const auto hosts_guaranteed = [&trace](const Job& of) {
    return find_team(trace.teams, of.workload.team)->guaranteed.begin()->second / kChipsPerHost;
  };
  std::ranges::sort(tenures, {}, [](const Tenure& tenure) {
    return std::pair(-tenure.job->workload.priority, tenure.since);
  });
  int64_t own = job.hosts();
  std::map<std::string_view, int64_t> counted;
  std::unordered_set<std::string_view> closed(down.begin(), down.end());
  for (const Tenure& tenure : tenures) {
    const Job& other = *tenure.job;
    const bool teammate = other.workload.team == job.workload.team;
    if (teammate) own += other.hosts();
    int64_t& hosts = counted[other.workload.team];
    if (!teammate && hosts + other.hosts() > hosts_guaranteed(other)) continue;
    hosts += other.hosts();
    closed.insert(tenure.nodes.begin(), tenure.nodes.end());
  }
  if (own > hosts_guaranteed(job)) return false;

  // The hosts of a slice or sub-slice are next to each other.
  const size_t size = hosts_in(job.workload.topology);
  int open = 0;
  size_t seen = 0;
  bool whole = true;
  for (const Node& node : trace.nodes) {
    if (node.labels.get(keys::kTpuTopology) != job.workload.pool_topology) continue;
    whole &= !closed.contains(node.name);
    if (++seen % size == 0) open += std::exchange(whole, true) ? 1 : 0;
  }
  return open >= job.workload.gangs;
}

}  // namespace slicepack::bench
