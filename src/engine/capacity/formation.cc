#include "engine/capacity/formation.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>
#include "model/keys.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

// How long a Slice may take to become ready and label its nodes, or an overlapping Slice to be
// deleted. The time doubles with each failure, in case GKE is only slow.
constexpr Duration kFormingTime = 3min;
constexpr Duration kLongestFormingTime = 12min;
constexpr Duration kFirstRest = 10s;
constexpr Duration kLongestPause = 10min;
// Short, as the partitions stand reserved and idle during the pause.
constexpr Duration kLongestCreationPause = 10s;
// How long the watch may take to show a Slice, after a request that may have worked.
constexpr Duration kWatchTime = 10s;

}  // namespace

std::set<std::string> Formation::slices_over(const DynamicSlice& slice) const {
  std::set<std::string> names;
  for (const Partition* partition : partitions().of(slice)) {
    for (const std::string_view name : partitions().slices_over(*partition)) {
      if (partitions().find_slice(std::string(name)) != nullptr) names.emplace(name);
    }
  }
  return names;
}

Formation::Needs Formation::find_needs(std::span<const GangGroup* const> groups) const {
  Needs needs;
  for (const GangGroup* group : groups) {
    for (const Reservation& reservation : modules_.ledger.reservations.of(group->id)) {
      if (!reservation.formation) {
        needs.to_keep.insert_range(reservation.slices);
      } else if (has_its_pods(*group)) {
        const DynamicSlice& wanted = *reservation.formation;
        needs.to_form[wanted.key] = &wanted;
        std::set<std::string> others = slices_over(wanted);
        others.erase(wanted.key);
        needs.in_the_way.merge(others);
      }
    }
  }
  return needs;
}

bool Formation::is_in_use(const DynamicSlice& slice) const {
  const auto any_in_use = [this](const std::vector<const Host*>& hosts) {
    return std::ranges::any_of(hosts,
                               [this](const Host* host) { return modules_.is_in_use(*host); });
  };
  if (std::ranges::any_of(modules_.fleet().slices_named(slice.key), any_in_use, &Slice::hosts))
    return true;
  // Node labels lag, so check the partitions too. But a Slice that is not ready, or has failed,
  // serves only the pods that we bound to it.
  const auto was_bound_to_it = [&slice](const PodRecord* record) {
    return record->slice == slice.key && record->pod.phase == PodPhase::kActive;
  };
  return std::ranges::any_of(partitions().of(slice), any_in_use, &Partition::hosts) &&
         ((slice.ready && slice.failure.empty()) ||
          std::ranges::any_of(modules_.cache.tracked() | std::views::values, was_bound_to_it));
}

// The gang of such pods keeps the slice, in case the hosts return. This scans all our pods.
bool Formation::has_pods_on_lost_hosts(const DynamicSlice& slice) const {
  return !partitions().is_deleting(slice) &&
         std::ranges::any_of(
             modules_.cache.tracked() | std::views::values, [&](const PodRecord* record) {
               return record->slice == slice.key && record->pod.phase == PodPhase::kActive &&
                      record->bound() && !modules_.fleet().find(record->node())->present;
             });
}

// Whether the Slice is held for a restarting workload, or for a waiter that has chosen this very
// slice.
bool Formation::is_held(const DynamicSlice& slice) const {
  // The Slice may have been reserved, and half formed, when the last leader stopped.
  const auto is_cleared_for_it = [&slice](const Hold& hold) {
    return hold.kind == HoldKind::kCleared && std::ranges::contains(hold.slices, slice.key);
  };
  if (std::ranges::any_of(modules_.ledger.holds.all() | std::views::values, is_cleared_for_it))
    return true;
  const std::vector<const Slice*> formed = modules_.fleet().slices_named(slice.key);
  if (formed.empty() || !formed.front()->whole()) return false;
  return std::ranges::any_of(formed.front()->hosts.front()->loads, [&](const Load& load) {
    const auto id = load.owner.as<HoldId>();
    const Hold* hold = id && load.takes_host() ? modules_.ledger.holds.find(*id) : nullptr;
    return hold != nullptr &&
           (hold->kind == HoldKind::kRestart || std::ranges::contains(hold->slices, slice.key));
  });
}

// Whether a change to a node has ended a reservation on the Slice, and the group has yet to get its
// turn.
bool Formation::is_vacated(const DynamicSlice& slice) const {
  return std::ranges::any_of(modules_.cache.slices.hosts_of(slice), [this](HostId host) {
    return std::ranges::any_of(modules_.fleet().find(host)->loads, [&](const Load& load) {
      const auto group = load.owner.as<GroupId>();
      return group && modules_.ledger.holds.vacated_by(*group).hosts.contains(host);
    });
  });
}

// GKE admits a Slice that overlaps another, and fails it later.
bool Formation::may_collide(const DynamicSlice& wanted) const {
  if (!slices_over(wanted).empty()) return true;
  const std::vector<HostId> hosts = modules_.cache.slices.hosts_of(wanted);
  // The labels of an earlier Slice of this name would be mistaken for the new Slice's.
  const auto has_its_label = [&](HostId host) {
    return modules_.fleet().find(host)->node.labels.get(keys::kDynamicSlice) == wanted.key;
  };
  if (std::ranges::any_of(hosts, has_its_label)) return true;
  return std::ranges::any_of(creations_, [&](const auto& entry) {
    const Creation& other = entry.second;
    if (entry.first == wanted.key || (!other.writing && !other.unseen)) return false;
    const auto is_shared = [&](HostId host) { return std::ranges::binary_search(hosts, host); };
    return std::ranges::any_of(modules_.cache.slices.hosts_of(other.slice), is_shared) &&
           (other.writing || !modules_.due(other.sent + kWatchTime));
  });
}

int Formation::failures_of(const DynamicSlice& slice) const {
  int most = 0;
  for (const Partition* partition : partitions().of(slice))
    most = std::max(most, partition->history.failures);
  return most;
}

void Formation::review(std::span<const GangGroup* const> groups) {
  while (!rests_.empty() && modules_.due(*rests_.begin())) {
    rests_.erase(rests_.begin());
    modules_.cache.slices.end_rests();
  }
  if (!modules_.context.active() || !partitions().can_form()) return awaited_since_.clear();
  // Plans are about to change, and with them what is needed.
  if (modules_.context.has_events()) return;

  const Needs needs = find_needs(groups);
  std::erase_if(awaited_since_,
                [&](const auto& entry) { return !needs.to_form.contains(entry.first); });
  std::erase_if(creations_, [this](const auto& entry) {
    return !entry.second.writing && entry.second.sent + (2 * kLongestFormingTime) < modules_.now();
  });
  std::map<std::string, Deletion> going;
  for (const auto& [name, slice] : modules_.fleet().catalog().slices()) {
    if (partitions().is_ours(name)) review_existing(slice, needs);
    if (auto deletion = deletions_.extract(slice.uid)) going.insert(std::move(deletion));
  }
  deletions_ = std::move(going);
  for (const auto& [name, wanted] : needs.to_form) {
    if (!modules_.context.has_events()) review_wanted(*wanted);
  }
}

void Formation::review_existing(const DynamicSlice& slice, const Needs& needs) {
  const auto creation = creations_.find(slice.key);
  if (creation != creations_.end()) creation->second.unseen = false;
  if (is_in_use(slice)) {
    if (creation == creations_.end() || creation->second.writing) return;
    modules_.cache.slices.note_success(slice);
    creations_.erase(creation);
    return;
  }
  if (slice.terminating) return;
  const bool is_needed = needs.to_form.contains(slice.key) || needs.to_keep.contains(slice.key) ||
                         is_vacated(slice) ||
                         (!needs.in_the_way.contains(slice.key) && is_held(slice));
  if ((is_needed && partitions().is_viable(slice)) || has_pods_on_lost_hosts(slice)) return;
  if (!slice.failure.empty() && !partitions().is_deleting(slice)) fail(slice, {slice.failure});
  remove(slice);
}

// Once we are deleting a Slice, it is given to nobody: a request that seems to have failed may yet
// take effect.
void Formation::remove(const DynamicSlice& slice) {
  if (!partitions().is_deleting(slice)) modules_.cache.slices.set_deleting(slice, true);
  Deletion& deletion = deletions_[slice.uid];
  if (!modules_.due(deletion.next)) return;
  deletion.next = modules_.now() + doubled(1s, deletion.count++, kLongestPause);
  modules_.context.agenda.set(SettleDue::kCapacity, deletion.next);
  modules_.context.emit(DeleteSlice{slice.key, slice.uid});
}

void Formation::review_wanted(const DynamicSlice& wanted) {
  Time& since = awaited_since_.try_emplace(wanted.key, modules_.now()).first->second;
  const DynamicSlice* existing = partitions().find_slice(wanted.key);
  if (existing == nullptr) {
    Creation& creation = creations_.try_emplace(wanted.key, wanted).first->second;
    // The pause also paces a slice that is formed again and again, and then does not suit its gang.
    const Time next = creation.sent + doubled(500ms, creation.count, kLongestCreationPause);
    if (!creation.unseen && !creation.writing && !modules_.due(next)) return;
    const bool is_repeat = creation.unseen && !creation.writing && modules_.due(next);
    if ((is_repeat || !creation.unseen) && !creation.writing && !may_collide(wanted)) {
      if (!is_repeat) since = modules_.now();
      creation = {wanted, creation.count + 1, modules_.now(), /*writing=*/true, /*unseen=*/true};
      modules_.context.emit(CreateSlice{wanted});
    }
  }
  const Duration patience = doubled(kFormingTime, failures_of(wanted), kLongestFormingTime);
  if (!modules_.due(since + patience)) return;
  const bool was_created = existing != nullptr && partitions().is_viable(*existing);
  fail(wanted, {fmt::format("{} within {} minutes",
                            was_created ? "not ready and labelled"
                                        : "not created, or an earlier Slice not deleted,",
                            patience / 1min)});
  if (was_created) remove(*existing);
}

void Formation::fail(const DynamicSlice& slice, const FormingFailure& failure) {
  const Time end = modules_.now() + doubled(kFirstRest, failures_of(slice), kLongestPause);
  rests_.insert(end);
  modules_.context.agenda.set(SettleDue::kCapacity, end);
  modules_.cache.slices.note_failure(slice, failure, end);
  awaited_since_.erase(slice.key);
  modules_.context.emit(SliceFailed{slice.key, failure.cause});
}

void Formation::write_done(const std::string& name, WriteResult result, const std::string& error) {
  const auto found = creations_.find(name);
  if (found == creations_.end()) return;
  Creation& creation = found->second;
  creation.writing = false;
  if (result != WriteResult::kRefused) return;
  creation.unseen = false;
  fail(creation.slice, {"the API server refuses the Slice: " + error, /*is_refusal=*/true});
}

void Formation::resume_rests() {
  for (const Partition* partition : partitions().failed()) {
    if (partition->history.rests_until) rests_.insert(*partition->history.rests_until);
  }
}

void Formation::hand_over() {
  for (const auto& [name, slice] : modules_.fleet().catalog().slices()) {
    if (partitions().is_deleting(slice)) modules_.cache.slices.set_deleting(slice, false);
  }
}

}  // namespace slicepack::engine
