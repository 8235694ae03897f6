#include "engine/status/hardware_notices.h"

#include <fmt/format.h>

#include <string>

#include "model/time_text.h"
#include "workload/workload_owner.h"

namespace slicepack::engine {
namespace {

constexpr Duration kLastNotice = std::chrono::hours(1);

// The group's host that is due to go down first; null if no host has a date.
const Host* first_to_go(const Fleet& fleet, const GangGroup& group) {
  const Host* first = nullptr;
  for (const Gang* gang : group.summary.active) {
    for (const PodRecord* member : gang->summary.bound) {
      const Host* host = fleet.find(member->node());
      if (host->present && host->down_at && (first == nullptr || host->down_at < first->down_at))
        first = host;
    }
  }
  return first;
}

}  // namespace

void HardwareNotices::review(const GangGroup& group) {
  Context& context = modules_.context;
  const Host* host = context.active() ? first_to_go(modules_.fleet(), group) : nullptr;
  if (host == nullptr) return;
  const Time date = *host->down_at;
  if (date <= context.now() || group.declared_end().value_or(Time::max()) <= date ||
      !context.agenda.due(group.id, date - kSoon))
    return;
  const std::pair notice(date,
                         context.agenda.due(group.id, date - kLastNotice) ? kLastNotice : kSoon);
  if (std::exchange(told_[group.id], notice) == notice) return;

  const std::string reason = "MaintenanceScheduled";
  const std::string message = fmt::format(
      "Node {} {} at {}, which will stop this gang; save a checkpoint before then", host->name(),
      host->node.removed_at == date ? "will be taken away" : "is due for maintenance",
      format_timestamp(date));
  const Pod& first = group.summary.active.front()->summary.first->pod;
  context.emit(Announce{first.ref, /*warning=*/true, reason, message});
  if (auto owner = owner_of(first))
    context.emit(AnnounceWorkload{first.ref, std::move(owner), /*warning=*/true, reason, message});
}

void HardwareNotices::on(const HostHistoryChanged& /*event*/) {
  const HostHistory& history = modules_.schedule.workloads().hosts;
  const std::set<HostId> before = std::exchange(suspects_, {});
  for (const Host* host : modules_.schedule.hazards().suspects()) {
    suspects_.insert(host->id);
    if (!before.contains(host->id))
      modules_.context.emit(HostSuspected{host->name(), history.grounds_against(*host)});
  }
}

}  // namespace slicepack::engine
