#include "engine/cache/workload_objects.h"

#include <ranges>

#include "model/digest.h"
#include "workload/workload_owner.h"

namespace slicepack::engine {
namespace {

WorkloadRef without_uid(const WorkloadRef& ref) { return {ref.kind, ref.ns, ref.name}; }

state::Key digest_of_uid(const std::string& uid) {
  return uid.empty() ? 0 : Digest().add(uid).value();
}

}  // namespace

void WorkloadObjects::put(WorkloadObject object) {
  const WorkloadRef name = without_uid(object.ref);
  auto& entry = *entries_.try_emplace(name).first;
  if (entry.second.object && *entry.second.object == object) return;
  drop_object(entry);
  if (object.controller) entries_[without_uid(*object.controller)].controlled.insert(name);
  if (object.mark == context_.config.signature()) marked_.insert(name);
  entry.second.object = std::make_unique<WorkloadObject>(std::move(object));
  context_.publish(WorkloadChanged{name});
}

void WorkloadObjects::remove(const WorkloadRef& ref) {
  const WorkloadRef name = without_uid(ref);
  const auto entry = entries_.find(name);
  if (entry == entries_.end() || !entry->second.object) return;
  drop_object(*entry);
  erase_if_unused(name);
  context_.publish(WorkloadChanged{name});
}

void WorkloadObjects::drop_object(Entries::value_type& entry) {
  const std::unique_ptr<WorkloadObject> old = std::move(entry.second.object);
  marked_.erase(entry.first);
  if (!old || !old->controller) return;
  const WorkloadRef above = without_uid(*old->controller);
  entries_.at(above).controlled.erase(entry.first);
  if (above != entry.first) erase_if_unused(above);
}

void WorkloadObjects::erase_if_unused(const WorkloadRef& name) {
  const auto found = entries_.find(name);
  const Entry& entry = found->second;
  if (!entry.object && entry.pods.empty() && entry.controlled.empty()) entries_.erase(found);
}

void WorkloadObjects::retain(WorkloadKind kind, const std::unordered_set<std::string>& keys) {
  std::vector<WorkloadRef> gone;
  for (const WorkloadRef& name : entries_ | std::views::keys) {
    if (name.kind == kind && !keys.contains(name.ns + "/" + name.name)) gone.push_back(name);
  }
  for (const WorkloadRef& name : gone) remove(name);
}

void WorkloadObjects::set_watched(WorkloadKind kind, bool watched) {
  if (is_watched(kind) == watched) return;
  watched_[std::to_underlying(kind)] = watched;
  for (const WorkloadRef& name : entries_ | std::views::keys) {
    if (name.kind == kind) context_.publish(WorkloadChanged{name});
  }
}

WorkloadObjects::Link WorkloadObjects::link_to(const std::optional<WorkloadOwner>& owner) {
  const auto ref = owner.and_then(&WorkloadOwner::ref);
  if (!ref) return {};
  return {&*entries_.try_emplace(without_uid(*ref)).first, digest_of_uid(ref->uid)};
}

void WorkloadObjects::file(const PodRecord& record) {
  const Links links{link_to(slicepack::owner_of(record.pod)),
                    link_to(slicepack::controller_of(record.pod))};
  for (const Link link : {links.owner, links.controller}) {
    if (link.entry != nullptr) link.entry->second.pods[record.id] = &record;
  }
  unlink(record.id, std::exchange(pods_[record.id], links), links);
}

void WorkloadObjects::forget(const PodRecord& record) {
  unlink(record.id, pods_.get(record.id), {});
  pods_.erase(record.id);
}

void WorkloadObjects::unlink(PodId pod, const Links& old, const Links& kept) {
  for (auto* entry : std::set{old.owner.entry, old.controller.entry}) {
    if (entry == nullptr || entry == kept.owner.entry || entry == kept.controller.entry) continue;
    entry->second.pods.erase(pod);
    erase_if_unused(entry->first);
  }
}

const WorkloadObject* WorkloadObjects::follow(Link link) const {
  const WorkloadObject* object = link.entry != nullptr ? link.entry->second.object.get() : nullptr;
  const bool is_it = object != nullptr && is_watched(object->ref.kind) &&
                     (link.uid == 0 || link.uid == digest_of_uid(object->ref.uid));
  return is_it ? object : nullptr;
}

const WorkloadObject* WorkloadObjects::find(const WorkloadRef& ref) const {
  return is_watched(ref.kind) ? last_seen(ref) : nullptr;
}

const WorkloadObject* WorkloadObjects::last_seen(const WorkloadRef& ref) const {
  const auto entry = entries_.find(without_uid(ref));
  const WorkloadObject* object = entry != entries_.end() ? entry->second.object.get() : nullptr;
  return object != nullptr && (ref.uid.empty() || ref.uid == object->ref.uid) ? object : nullptr;
}

const WorkloadObject* WorkloadObjects::owner_of(const PodRecord& record) const {
  return follow(pods_.get(record.id).owner);
}

const WorkloadObject* WorkloadObjects::controller_of(const PodRecord& record) const {
  return follow(pods_.get(record.id).controller);
}

Pods WorkloadObjects::pods_naming(const WorkloadRef& ref) const {
  const auto entry = entries_.find(without_uid(ref));
  return entry == entries_.end() ? Pods()
                                 : Pods(std::from_range, entry->second.pods | std::views::values);
}

Pods WorkloadObjects::pods_of(const WorkloadObject& object) const {
  Pods pods = pods_naming(object.ref);
  std::erase_if(pods, [&](const PodRecord* record) {
    return owner_of(*record) != &object && controller_of(*record) != &object;
  });
  return pods;
}

std::vector<const WorkloadObject*> WorkloadObjects::controlled_by(const WorkloadRef& ref) const {
  std::vector<const WorkloadObject*> objects;
  const auto entry = entries_.find(without_uid(ref));
  if (entry == entries_.end()) return objects;
  for (const WorkloadRef& name : entry->second.controlled) {
    const WorkloadObject* object = find(name);
    if (object != nullptr && (ref.uid.empty() || object->controller->uid == ref.uid))
      objects.push_back(object);
  }
  return objects;
}

}  // namespace slicepack::engine
