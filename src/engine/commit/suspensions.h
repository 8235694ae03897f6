#pragma once

#include <map>

#include "engine/cache/cache.h"

namespace slicepack::engine {

// Resumes the workloads that an eviction has suspended, so that their new pods wait in our queue.
// Only the mark on the object is needed, so any leader can do this, with or without stored state.
class Suspensions {
 public:
  Suspensions(Context& context, const Cache& cache) : context_(context), cache_(cache) {}

  // At the end of each settle.
  void review();
  void write_done(const WorkloadRef& workload);
  [[nodiscard]] bool is_writing() const;

 private:
  struct Suspension {
    int64_t generation = 0;
    Time seen_at;
    bool is_writing = false;
    int writes = 0;
    Time next_write;
  };

  [[nodiscard]] bool has_pods_to_wait_for(const WorkloadObject& object, Time seen_at) const;

  Context& context_;
  const Cache& cache_;
  std::map<WorkloadRef, Suspension> suspensions_;
};

}  // namespace slicepack::engine
