#pragma once

#include <string>

#include "engine/cache/cache.h"
#include "engine/gangs/gangs.h"
#include "engine/ledger/ledger.h"

namespace slicepack::engine {

// Writes bindings, and repeats each until the API server's answer is definite. A pod counts as
// bound from the first attempt on, until we know that it is not.
class Binder {
 public:
  Binder(Context& context, Cache& cache, Gangs& gangs, Ledger& ledger)
      : context_(context), cache_(cache), gangs_(gangs), ledger_(ledger) {}

  // For a single pod.
  void bind(const PodRecord& record, const Host& host, Path path);
  // Binds each member to the host of its slot.
  void on(const MembersAccepted& event);

  // The write in flight has ended. For kGone, the caller must remove the pod instead.
  void write_done(const PodRecord& record, WriteResult result, const std::string& error);
  // Repeats a write when its time comes.
  void review(const PodRecord& record);
  // The pod is no longer pending. `bound_to` is its node, if it has one. Returns whether that is
  // the node to which we were binding it.
  bool close(const PodRecord& record, const std::string& bound_to);

  [[nodiscard]] bool is_writing(PodId pod) const {
    return bindings_.contains(pod) && bindings_.get(pod).stage == Stage::kWriting;
  }
  // Whether a binding has begun, and has no final result.
  [[nodiscard]] bool in_doubt(PodId pod) const {
    return bindings_.contains(pod) && bindings_.get(pod).stage != Stage::kDone;
  }
  [[nodiscard]] size_t in_progress() const { return in_progress_; }

  void check_invariants() const;

 private:
  enum class Stage { kWriting, kRetrying, kDone };
  // Kept until the watch shows the pod bound.
  struct Binding {
    HostId host = 0;
    Path path = Path::kExtender;
    Stage stage = Stage::kWriting;
    int failures = 0;
    Time retry_at;
  };

  void write(const PodRecord& record);
  void end(const PodRecord& record);
  void undo(const PodRecord& record);
  void report_success(const PodRecord& record);

  Context& context_;
  Cache& cache_;
  Gangs& gangs_;
  Ledger& ledger_;
  Table<PodId, Binding> bindings_;
  size_t in_progress_ = 0;
};

}  // namespace slicepack::engine
