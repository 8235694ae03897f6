#include "engine/cache/layouts.h"

#include <functional>

namespace slicepack::engine {
namespace {

constexpr Duration kWatchLag = std::chrono::seconds(5);
// A kind whose CRD has just been installed is listed within this time of its first pod.
constexpr Duration kFirstList = std::chrono::seconds(2);

}  // namespace

// How long the pod waits for its owner. A pod with TPUs shows its gang even without its owner.
Duration Layouts::patience_for(const Pod& pod, WorkloadKind kind) const {
  if (!context_.config.watches_owners || !pod.node.empty()) return {};
  if (objects_.is_watched(kind)) return kWatchLag;
  return pod.requests.get(kGpu) > 0 ? kFirstList : Duration();
}

std::shared_ptr<const workload::Layout> Layouts::read(const PodRecord& record, const Pod& pod,
                                                      Source source, Classifier& classifier) {
  const auto owner = workload::Layout::owner_for(pod);
  if (!owner) {
    forget(record.id);
    return nullptr;
  }
  // The pod keeps its last layout, as its gang outlasts an owner that has ended.
  std::shared_ptr<const workload::Layout> layout = record.layout;
  if (const WorkloadObject* object = objects_.last_seen(*owner)) {
    auto& known = layouts_[{owner->kind, owner->ns, owner->name}];
    if (!known) {
      known = std::make_shared<const workload::Layout>(
          *object, std::bind_front(&Classifier::classify, &classifier));
    }
    layout = known;
    collected_by_.erase(record.id);
  }
  const bool is_settled = layout && !pod.node.empty() && pod.requests.tpus() > 0;
  if (is_settled || pod.terminating || pod.phase != PodPhase::kActive) {
    forget(record.id);
    return layout;
  }

  const bool is_new = as_given_.insert_or_assign(record.id, std::pair(pod, source)).second;
  const Duration patience = layout ? Duration() : patience_for(pod, owner->kind);
  if (patience == Duration()) {
    waiting_.erase(record.id);
  } else if (is_new || awaits_owner(record.id)) {
    Time& until = waiting_.try_emplace(record.id, Time::max()).first->second;
    if (source == Source::kWatch) until = std::min(until, context_.now() + patience);
  }
  return layout;
}

void Layouts::forget(PodId pod) {
  as_given_.erase(pod);
  waiting_.erase(pod);
  collected_by_.erase(pod);
}

std::optional<Time> Layouts::collected_by(PodId pod) const {
  const auto found = collected_by_.find(pod);
  return found != collected_by_.end() ? std::optional(found->second) : std::nullopt;
}

void Layouts::on(const WorkloadChanged& event) {
  const WorkloadObject* object = objects_.last_seen(event.name);
  if (const auto known = layouts_.find(event.name); known != layouts_.end()) {
    if (object != nullptr && known->second->holds_for(*object)) return;
    layouts_.erase(known);
    for (const PodRecord* record : object == nullptr ? objects_.pods_naming(event.name) : Pods()) {
      if (as_given_.contains(record->id)) collected_by_[record->id] = context_.now() + kWatchLag;
    }
  }
  if (object == nullptr || as_given_.empty()) return;
  for (const PodRecord* record : objects_.pods_naming(event.name)) stale_.insert(record->id);
}

std::vector<std::pair<Pod, Source>> Layouts::take_stale_pods() {
  std::erase_if(waiting_, [this](const auto& entry) {
    const auto [pod, until] = entry;
    const bool is_over = until != Time::max() && context_.agenda.due(SettleDue::kOwners, until);
    if (is_over) stale_.insert(pod);
    return is_over;
  });
  std::vector<std::pair<Pod, Source>> pods;
  for (const PodId id : std::exchange(stale_, {})) {
    if (const auto found = as_given_.find(id); found != as_given_.end())
      pods.push_back(found->second);
  }
  return pods;
}

}  // namespace slicepack::engine
