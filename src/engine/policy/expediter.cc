#include "engine/policy/expediter.h"

#include <algorithm>
#include <vector>

namespace slicepack::engine {

bool Expediter::waits(GroupId group) const {
  const auto& key = queue_.of(group).key;
  return key && !key->started;
}

void Expediter::review(const GangGroup& group) {
  if (group.summary.terms.expedite) {
    if (waits(group.id) && !partners_.contains(group.id) && asking_.insert(group.id).second)
      queue_.ask_for_round();
    return;
  }
  asking_.erase(group.id);
  const auto partner = partners_.extract(group.id);
  if (partner && waits(group.id) && waits(partner.mapped()))
    swap(group, *queue_.of(partner.mapped()).group);
}

void Expediter::forget(GroupId group) {
  asking_.erase(group);
  partners_.erase(group);
}

void Expediter::swap_places() {
  if (asking_.empty()) return;
  std::map<std::pair<std::string_view, int32_t>, std::vector<QueueKey>> lines;
  for (const auto& [key, waiter] : queue_.line()) {
    if (!key.started) lines[{waiter->group->ns, key.contender.priority}].push_back(key);
  }
  const std::set<GroupId> asking = std::exchange(asking_, {});
  for (auto& [name, line] : lines) {
    std::ranges::sort(line, {},
                      [](const QueueKey& key) { return std::pair(key.created, key.arrival); });
    size_t first = 0;
    for (size_t at = 0; at < line.size(); ++at) {
      if (!asking.contains(line[at].group)) continue;
      while (first < at && partners_.contains(line[first].group)) ++first;
      partners_[line[at].group] = line[first].group;
      if (first == at) continue;
      swap(*queue_.of(line[at].group).group, *queue_.of(line[first].group).group);
      std::swap(line[at].group, line[first].group);
    }
  }
}

void Expediter::swap(const GangGroup& one, const GangGroup& other) {
  const QueueKey first = queue_.key_of(one);
  const QueueKey second = queue_.key_of(other);
  queue_.trade(one.id, Waiter::Place{second.created, second.arrival});
  queue_.trade(other.id, Waiter::Place{first.created, first.arrival});
  for (const GangGroup* group : {&one, &other}) {
    queue_.enqueue(*group);
    holds_.follow(*group);
  }
}

}  // namespace slicepack::engine
