#include "engine/handoff/sleepers.h"

#include <algorithm>
#include <utility>

namespace slicepack::engine {

std::string Sleepers::kind_of(const PodRecord& record) {
  if (!record.need) return "";
  if (record.footprint->inert()) return record.need->key;
  return record.need->key + std::to_string(record.footprint->hash());
}

std::set<PodId> Sleepers::of_kind(const std::string& kind) const {
  const auto found = by_need_.find(kind);
  return found == by_need_.end() ? std::set<PodId>() : found->second;
}

void Sleepers::add(const PodRecord& record) {
  remove(record.id);
  by_need_[keys_[record.id] = kind_of(record)].insert(record.id);
}

void Sleepers::remove(PodId pod) {
  if (!contains(pod)) return;
  const auto alike = by_need_.find(keys_.get(pod));
  alike->second.erase(pod);
  if (alike->second.empty()) by_need_.erase(alike);
  keys_.erase(pod);
}

void Sleepers::on(const LikenessChanged& /*event*/) {
  for (const auto& [key, ids] : std::exchange(by_need_, {})) {
    for (const PodId id : ids) {
      keys_.erase(id);
      add(*rooms_.cache.find(id));
    }
  }
}

void Sleepers::wake() {
  const ChangedHosts freed = std::exchange(freed_, {});
  const ChangedPods neighbours = std::exchange(neighbours_, {});
  std::vector<PodId> woken;
  for (const auto& [key, ids] : by_need_) {
    if (key.empty()) continue;
    // Waking one is enough: its binding makes kube-scheduler retry all that we have rejected.
    const PodRecord& record = *rooms_.cache.find(*std::ranges::max_element(
        ids, {}, [this](PodId id) { return rooms_.cache.find(id)->pod.priority; }));
    const bool anywhere =
        freed.all || neighbours.bear_on(rooms_.fleet().catalog(), record.footprint.get());
    if (!anywhere && freed.empty()) continue;
    const SingleFit fit = rooms_.policy.fit_of(record);
    bool fits = std::ranges::any_of(freed.hosts, [&](HostId id) {
      return !std::ranges::binary_search(record.vetting().refused_hosts, id) &&
             !fit.unfit(rooms_.fleet().find(id));
    });
    for (size_t option = 0; anywhere && !fits && option < fit.options(); ++option) {
      fits = fit.better_than(-1, option, /*after=*/0) != nullptr;
    }
    if (fits) woken.push_back(record.id);
  }
  for (const PodId pod : woken) {
    remove(pod);
    nominator_.wake(pod);
  }
}

}  // namespace slicepack::engine
