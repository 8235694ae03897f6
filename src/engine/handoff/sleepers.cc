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
      add(*modules_.cache.find(id));
    }
  }
}

bool Sleepers::has_room(const PodRecord& record, const ChangedHosts& freed) const {
  const SingleFit fit = modules_.schedule.fit_of(record);
  bool fits = std::ranges::any_of(freed.hosts, [&](HostId id) {
    return !std::ranges::binary_search(record.vetting().refused_hosts, id) &&
           !fit.unfit(modules_.fleet().find(id));
  });
  for (size_t option = 0; freed.all && !fits && option < fit.options(); ++option) {
    fits = fit.better_than(-1, option, /*after=*/0) != nullptr;
  }
  return fits;
}

void Sleepers::wake() {
  constexpr Duration kPause = std::chrono::milliseconds(20);
  const ChangedHosts freed = std::exchange(freed_, {});
  const ChangedPods neighbours = std::exchange(neighbours_, {});
  const int64_t quantum =
      modules_.context.quantum_length(modules_.fleet().size()).value_or(INT64_MAX);
  std::map<std::string_view, int64_t> spent;
  std::set<PodId> woken;
  const auto look_at = [&](const std::string& kind, const std::set<PodId>& ids, bool anywhere) {
    // Waking one pod is enough: its binding makes kube-scheduler retry all that we have rejected.
    const PodRecord& record = *modules_.cache.find(*std::ranges::min_element(
        ids, {}, [this](PodId id) { return place_of(*modules_.cache.find(id)); }));
    anywhere |= neighbours.bear_on(modules_.fleet().catalog(), record.footprint.get());
    if (!anywhere && freed.empty()) return;
    int64_t& steps = spent[record.pod.ref.ns];
    if (steps >= quantum) {
      if (in_backlog_.insert(kind).second) backlog_.push_back(kind);
      return;
    }
    steps += static_cast<int64_t>((anywhere ? modules_.fleet().size() : freed.hosts.size()) *
                                  record.need->options.size());
    if (has_room(record, anywhere ? ChangedHosts{.all = true} : freed)) woken.insert(record.id);
  };
  if (is_backlog_due()) {
    in_backlog_.clear();
    for (const std::string& kind : std::exchange(backlog_, {})) {
      if (const auto found = by_need_.find(kind); found != by_need_.end())
        look_at(kind, found->second, true);
    }
  }
  for (const auto& [kind, ids] : by_need_) {
    if (!kind.empty() && !in_backlog_.contains(kind)) look_at(kind, ids, freed.all);
  }
  if (!backlog_.empty() && backlog_due_ <= modules_.now()) {
    backlog_due_ = modules_.now() + kPause;
    modules_.context.agenda.set(SettleDue::kSingles, backlog_due_);
  }
  for (const PodId pod : woken) {
    remove(pod);
    nominator_.wake(pod);
  }
}

}  // namespace slicepack::engine
