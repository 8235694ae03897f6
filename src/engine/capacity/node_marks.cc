#include "engine/capacity/node_marks.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "model/keys.h"
#include "model/set_if_new.h"
#include "placement/slice_choice.h"

namespace slicepack::engine {
namespace {

// Whether no gang could use the host, even in a sub-slice, and yet an autoscaler counts it as room.
bool hides_demand(const Host& host) {
  return !host.taken && host.fault.empty() &&
         !std::ranges::contains(host.loads, LoadKind::kReserved, &Load::kind) &&
         std::ranges::none_of(host.links, [](Host::Link link) { return link.slice->whole(); }) &&
         !std::ranges::contains(host.node.taints, keys::kStrandedTaint, &Taint::key);
}

bool wants_slice(const Request& request, const Slice& slice) {
  const Shape shape = Shape::of(slice);
  const size_t options = request.options();
  return std::ranges::any_of(request.gangs, [&](const GangRequest& gang) {
    for (size_t option = 0; gang.slice && gang.slice->accepts(shape) && option < options;
         ++option) {
      if (selects(gang, option, slice)) return true;
    }
    return false;
  });
}

}  // namespace

void NodeMarks::read(Node& node) {
  const auto is_ours = [this](const Taint& taint) {
    return taint.key == keys::kStrandedTaint && taint.value == signature_;
  };
  const Marks marks{std::ranges::any_of(node.taints, is_ours),
                    std::exchange(node.kept_by, "") == signature_};
  // With the option off we may lack permission to remove the taint, so it counts like any other.
  node.stranded = modules_.context.config.taint_stranded && std::erase_if(node.taints, is_ours) > 0;
  forget(node.name);
  if (marks != Marks()) shown_[node.name] = marks;
  const auto annotation = std::exchange(node.scale_down_disabled, std::nullopt);
  if (annotation && (!marks.kept || annotation != "true"))
    others_annotations_[node.name] = *annotation;
}

void NodeMarks::forget(const std::string& node) {
  shown_.erase(node);
  others_annotations_.erase(node);
}

NodeMarks::Marks NodeMarks::shown_on(const std::string& node) const {
  const auto found = shown_.find(node);
  return found == shown_.end() ? Marks() : found->second;
}

void NodeMarks::find_broken_slices() {
  if (!set_if_new(edition_, modules_.fleet().edition())) return;
  const auto before = std::exchange(broken_, {});
  for (const auto& [shape, stock] : modules_.fleet().shapes()) {
    for (const Slice* slice : stock.all) {
      if (slice->whole() || slice->kind == SliceKind::kDynamic) continue;
      const auto known = before.find(slice->key);
      Time since = known != before.end() ? known->second.second : modules_.now();
      // The taint shows that an earlier leader has seen the slice broken for long enough.
      if (std::ranges::any_of(slice->hosts, [](const Host* host) { return host->node.stranded; })) {
        since = std::min(since, modules_.now() - modules_.context.config.stranded_after);
      }
      broken_[slice->key] = {slice, since};
    }
  }
}

bool NodeMarks::is_awaited(const Slice& slice) const {
  std::set<const Request*> seen;
  return std::ranges::any_of(modules_.schedule.queue().line(), [&](const Waiter* waiter) {
    const Request& request = *waiter->ask.request;
    return !waiter->group().summary.started && waiter->reason &&
           std::holds_alternative<why::SliceShortage>(waiter->reason->reason) &&
           has_its_pods(waiter->group()) && seen.insert(&request).second &&
           wants_slice(request, slice);
  });
}

void NodeMarks::want_taints(ByNode& wanted) const {
  for (const auto& [key, broken] : broken_) {
    const auto& [slice, since] = broken;
    if (std::ranges::none_of(slice->hosts, [](const Host* host) { return hides_demand(*host); }) ||
        !is_awaited(*slice) || !modules_.due(since + modules_.context.config.stranded_after))
      continue;
    for (const Host* host : slice->hosts) {
      if (hides_demand(*host)) wanted[host->name()].stranded = true;
    }
  }
}

// A pool is scaled down whole or not at all, so one host will do.
void NodeMarks::keep(const Slice& slice, ByNode& wanted) const {
  const Host* chosen = nullptr;
  for (const Host* host : slice.hosts) {
    const auto others = others_annotations_.find(host->name());
    if (modules_.is_in_use(*host) ||
        (others != others_annotations_.end() && others->second == "true"))
      return;
    if (others == others_annotations_.end() && (chosen == nullptr || shown_on(host->name()).kept))
      chosen = host;
  }
  if (chosen != nullptr) wanted[chosen->name()].kept = true;
}

void NodeMarks::want_kept(std::span<const GangGroup* const> groups, ByNode& wanted) const {
  std::set<const Slice*> slices;
  const auto add = [&](HostId id) {
    const Slice* slice = modules_.fleet().find(id)->slice();
    if (slice != nullptr && slice->kind != SliceKind::kDynamic) slices.insert(slice);
  };
  for (const auto& [id, hold] : modules_.ledger.holds.all()) {
    const GangGroup* holder = modules_.gangs.find(hold.group);
    if (holder != nullptr && holder->is_set && !hold.slices.empty())
      std::ranges::for_each(hold.hosts, add);
  }
  // A started set keeps slices for its gangs that are yet to come.
  for (const GangGroup* group : groups) {
    if (!group->is_set || !group->summary.started) continue;
    for (const Reservation& reservation : modules_.ledger.reservations.of(group->id)) {
      if (reservation.vacant() && !reservation.exclusives.empty())
        add(reservation.exclusives.front().host);
    }
  }
  for (const Slice* slice : slices) keep(*slice, wanted);
}

void NodeMarks::review(std::span<const GangGroup* const> groups) {
  const bool is_on = modules_.context.config.taint_stranded;
  if (is_on) find_broken_slices();
  if (!modules_.context.active() || modules_.context.has_events()) return;
  ByNode wanted;
  if (is_on) {
    want_taints(wanted);
    want_kept(groups, wanted);
  }
  for (const auto& [node, marks] : shown_) wanted.try_emplace(node);

  const std::map<std::string, Write> before = std::exchange(writes_, {});
  for (const auto& [node, marks] : wanted) {
    if (marks == shown_on(node)) continue;
    const auto known = before.find(node);
    Write& write = writes_[node] =
        known != before.end() && known->second.wanted == marks ? known->second : Write{marks};
    if (!modules_.due(write.next)) continue;
    write.next =
        modules_.now() + doubled(std::chrono::seconds(2), write.count++, std::chrono::minutes(10));
    modules_.context.agenda.set(SettleDue::kCapacity, write.next);
    modules_.context.emit(MarkNode{node, signature_, marks.stranded, marks.kept});
  }
}

}  // namespace slicepack::engine
