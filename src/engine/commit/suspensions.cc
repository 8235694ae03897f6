#include "engine/commit/suspensions.h"

#include <algorithm>
#include <ranges>

namespace slicepack::engine {

// A JobSet that is resumed while its old pods exist ties new followers to the old slices.
bool Suspensions::has_pods_to_wait_for(const WorkloadObject& object, Time seen_at) const {
  return std::ranges::any_of(cache_.workloads.pods_of(object), [&](const PodRecord* record) {
    if (record->stuck) return false;
    if (!record->live()) return is_leaving(record->pod);
    return record->evicting ||
           !context_.agenda.due(SettleDue::kResume, seen_at + kControllerPatience);
  });
}

void Suspensions::review() {
  const WorkloadObjects& objects = cache_.workloads;
  if (objects.marked().empty() && suspensions_.empty()) return;
  // A process that stops may have no successor, as when slicepack is removed.
  const bool is_last_chance = context_.mode() == Mode::kStopping;
  std::map<WorkloadRef, Suspension> before = std::exchange(suspensions_, {});
  for (const WorkloadRef& name : objects.marked()) {
    const WorkloadObject* object = objects.find(name);
    if (object == nullptr) continue;
    Suspension& suspension = suspensions_[object->ref] = before[object->ref];
    if (suspension.generation != object->generation || suspension.seen_at == Time())
      suspension = {.generation = object->generation, .seen_at = context_.now()};
    const std::string signature = context_.config.signature();
    const bool is_due = is_last_chance ||
                        (context_.active() && (!object->is_suspended_by(signature) ||
                                               !has_pods_to_wait_for(*object, suspension.seen_at)));
    if (!is_due || suspension.is_writing ||
        !context_.agenda.due(SettleDue::kResume, suspension.next_write))
      continue;
    suspension.is_writing = true;
    context_.emit(Resume{object->ref, object->generation, signature});
  }
}

void Suspensions::write_done(const WorkloadRef& workload) {
  using namespace std::chrono_literals;
  const auto found = suspensions_.find(workload);
  if (found == suspensions_.end()) return;
  Suspension& suspension = found->second;
  suspension.is_writing = false;
  suspension.next_write = context_.now() + doubled(500ms, suspension.writes++, 30s);
}

bool Suspensions::is_writing() const {
  return std::ranges::any_of(suspensions_ | std::views::values, &Suspension::is_writing);
}

}  // namespace slicepack::engine
