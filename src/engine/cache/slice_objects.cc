#include "engine/cache/slice_objects.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "model/keys.h"
#include "model/sort_unique.h"
#include "model/text.h"

namespace slicepack::engine {

std::vector<HostId> SliceObjects::hosts_of(const DynamicSlice& slice) const {
  std::vector<HostId> hosts(std::from_range, fleet_.index().with(keys::kDynamicSlice, slice.key));
  for (const Partition* partition : fleet_.partitions().of(slice)) {
    for (const Host* host : partition->hosts) hosts.push_back(host->id);
  }
  sort_unique(hosts);
  return hosts;
}

void SliceObjects::refresh(std::vector<HostId> hosts) {
  for (const HostId host : hosts) fleet_.relink(host);
  context_.publish(SlicesChanged{std::move(hosts)});
}

void SliceObjects::put(const std::string& name, std::optional<DynamicSlice> slice) {
  Partitions& partitions = fleet_.partitions();
  // A Slice of ours stands in nobody's way, so until it is ready no plan depends on it.
  const auto state = [&] {
    return std::pair(partitions.find_slice(name) == nullptr || partitions.is_ours(name),
                     partitions.is_ready(name));
  };
  const auto before = state();
  std::vector<HostId> hosts;
  if (const DynamicSlice* known = partitions.find_slice(name)) {
    if (slice == *known) return;
    hosts = hosts_of(*known);
    partitions.unlist(*known);
    if (!slice) partitions.set_deleting(*known, false);
  }
  if (slice) {
    partitions.list(*slice);
    if (const std::vector<HostId> now = hosts_of(*slice); now != hosts) hosts.append_range(now);
    fleet_.catalog().put(std::move(*slice));
  } else {
    fleet_.catalog().remove(CatalogKind::kSlice, name);
  }
  const bool is_labelled = !fleet_.index().with(keys::kDynamicSlice, name).empty();
  const bool matters = state() != before || !before.first || is_labelled;
  refresh(matters ? std::move(hosts) : std::vector<HostId>());
}

void SliceObjects::note_watched() {
  std::vector<HostId> hosts;
  for (const Host* host : fleet_.select(Selector())) {
    if (is_sliced_dynamically(host->node)) hosts.push_back(host->id);
  }
  if (!hosts.empty()) refresh(std::move(hosts));
}

void SliceObjects::set_deleting(const DynamicSlice& slice, bool deleting) {
  fleet_.partitions().set_deleting(slice, deleting);
  refresh(hosts_of(slice));
}

void SliceObjects::note_failure(const DynamicSlice& slice, const FormingFailure& failure,
                                Time rests_until) {
  fleet_.partitions().note_failure(slice, failure, rests_until);
  context_.publish(FormingFailed{hosts_of(slice)});
  refresh(hosts_of(slice));
}

void SliceObjects::set_history(const Partition& partition, FormingHistory history) {
  std::vector<HostId> hosts(std::from_range, partition.hosts | std::views::transform(&Host::id));
  fleet_.partitions().set_history(partition, std::move(history));
  refresh(std::move(hosts));
}

void SliceObjects::end_rests() {
  for (const Partition* partition : fleet_.partitions().failed()) {
    const FormingHistory& history = partition->history;
    if (history.rests_until && *history.rests_until <= context_.now())
      set_history(*partition, {history.failures, history.last_failure});
  }
}

std::vector<state::FailedPartition> SliceObjects::stored() const {
  constexpr size_t kLongestCause = 512;
  std::vector<state::FailedPartition> records;
  for (const Partition* partition : fleet_.partitions().failed()) {
    const auto& [failures, last, rests_until] = partition->history;
    if (partition->hosts.empty()) continue;
    records.emplace_back(partition->shape, partition->id, failures,
                         shorten(last.cause, kLongestCause), last.is_refusal, rests_until);
  }
  return records;
}

void SliceObjects::restore(const std::vector<state::FailedPartition>& stored) {
  for (const Partition* partition : fleet_.partitions().failed()) set_history(*partition, {});
  for (const state::FailedPartition& record : stored) {
    if (const Partition* partition = fleet_.partitions().find(record.shape, record.id))
      set_history(*partition,
                  {record.failures, {record.cause, record.is_refusal}, record.rests_until});
  }
}

}  // namespace slicepack::engine
