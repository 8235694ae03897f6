#include "engine/commit/binder.h"

#include <fmt/format.h>

#include "engine/core/invariant.h"
#include "placement/scores.h"

namespace slicepack::engine {

using namespace std::chrono_literals;

void Binder::bind(const PodRecord& record, const Host& host, Path path) {
  std::string slice;
  std::string lenders;
  if (const Slot* slot = ledger_.reservations.slot_of(record)) {
    lenders = slot->reservation->lenders;
    slice = ledger_.reservations.planned_slice(record);
    ledger_.reservations.use_slot(record);
  }
  cache_.assume(record, host.name(), std::move(slice), path, std::move(lenders));
  gangs_.touch(record);
  ledger_.loads.end_steer(record);
  ledger_.charge(record);
  bindings_[record.id] = {.host = host.id, .path = path};
  ++in_progress_;
  write(record);
  context_.publish(BindingBegan{&record});
}

void Binder::on(const MembersAccepted& event) {
  for (const PodRecord* record : event.pods) {
    bind(*record, *cache_.fleet().find(ledger_.reservations.slot_of(*record)->host), event.path);
  }
}

void Binder::write(const PodRecord& record) {
  bindings_[record.id].stage = Stage::kWriting;
  const Gang* gang = gangs_.gang_of(record);
  // With one deletion cost for each gang, a ReplicaSet that scales down deletes whole gangs, the
  // last gang first.
  const auto& controller = record.pod.controller;
  const bool has_cost = gang != nullptr && gang->summary.spec.size > 1 && controller &&
                        controller->kind == "ReplicaSet";
  context_.emit(Bind{.pod = record.pod.ref,
                     .node = record.node(),
                     .gang = gang != nullptr ? gang->key : "",
                     .slice = record.slice,
                     .path = bindings_.get(record.id).path,
                     .unmodelled = record.unmodelled,
                     .lenders = record.lenders,
                     .deletion_cost = has_cost ? std::optional(-gang->part) : std::nullopt});
}

void Binder::write_done(const PodRecord& record, WriteResult result, const std::string& error) {
  Binding& binding = bindings_[record.id];
  if (result == WriteResult::kDone) {
    end(record);
    report_success(record);
    context_.publish(BindingWritten{&record});
  } else if (result == WriteResult::kRefused) {
    undo(record);
    context_.publish(BindingRefused{&record, error});
  } else {
    binding.stage = Stage::kRetrying;
    binding.retry_at = context_.now() + doubled(100ms, binding.failures++, 5s);
    context_.agenda.review(record.id);
  }
}

void Binder::review(const PodRecord& record) {
  const Binding& binding = bindings_.get(record.id);
  if (binding.stage != Stage::kRetrying) return;
  if (context_.mode() == Mode::kStandby) {
    undo(record);
    context_.publish(BindingAbandoned{&record});
  } else if (context_.agenda.due(record.id, binding.retry_at)) {
    write(record);
  }
}

bool Binder::close(const PodRecord& record, const std::string& bound_to) {
  const Binding* binding = bindings_.find(record.id);
  if (binding == nullptr) return false;
  const bool ours = bound_to == cache_.fleet().find(binding->host)->name();
  if (ours && in_doubt(record.id)) report_success(record);
  end(record);
  bindings_.erase(record.id);
  return ours;
}

void Binder::end(const PodRecord& record) {
  Binding& binding = bindings_[record.id];
  if (std::exchange(binding.stage, Stage::kDone) == Stage::kDone) return;
  --in_progress_;
  context_.publish(BindingEnded{&record, binding.host});
}

void Binder::undo(const PodRecord& record) {
  end(record);
  bindings_.erase(record.id);
  cache_.end_assumption(record);
  gangs_.touch(record);
  ledger_.charge(record);
  ledger_.note_stray(record);
  context_.agenda.review(record.id);
}

void Binder::report_success(const PodRecord& record) {
  const Binding& binding = bindings_.get(record.id);
  const Host& host = *cache_.fleet().find(binding.host);
  context_.emit(PodBound{binding.path});
  if (binding.path == Path::kDirect && context_.mode() != Mode::kStandby) {
    // In the words of the event that kube-scheduler writes after a bind call.
    const PodRef& pod = record.pod.ref;
    context_.emit(Announce{.pod = pod,
                           .reason = std::string(kScheduledReason),
                           .message = fmt::format("Successfully assigned {}/{} to {}", pod.ns,
                                                  pod.name, host.name())});
  }
  const Scoring& scoring = context_.config.scoring;
  const uint32_t unused = host.scarce & ~scarce_in(scoring, record.pod.requests);
  for (size_t i = 0; i < scoring.scarce.size(); ++i) {
    if ((unused >> i & 1U) != 0) context_.emit(ScarcePlacement{scoring.scarce[i].name});
  }
}

void Binder::check_invariants() const {
  size_t open = 0;
  for (const auto& [id, record] : cache_.tracked()) {
    invariant(bindings_.contains(id) == (record->pending && record->bound()),
              "commit: a pod is assumed to be bound exactly while it has a binding");
    open += in_doubt(id) ? 1 : 0;
  }
  invariant(open == in_progress_, "commit: the count of open bindings is exact");
}

}  // namespace slicepack::engine
