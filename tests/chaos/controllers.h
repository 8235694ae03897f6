#pragma once

#include <set>
#include <vector>

#include "chaos/world.h"

namespace slicepack::chaos {

// The workloads' controllers and the kubelets: they create pods, replace them, and end them.
class Controllers {
 public:
  explicit Controllers(World& world);

  // Whether no controller is waiting to create pods.
  [[nodiscard]] bool is_idle() const;
  // How long the workload's controller would wait before making new pods, if a pod failed now.
  [[nodiscard]] Duration delay_after_failure(const Workload& workload) const;
  // Submits a workload that has not arrived yet. Returns false if there is none.
  bool admit_latecomer();
  // Whatever was wrong with the workload's last pod is put right.
  void mend(Workload& workload);
  // Deletes the workload's pods, for good.
  void remove(const Workload& workload);

 private:
  struct Progress {
    std::vector<int> pods;          // By slot; kNone until created.
    std::vector<int> incarnations;  // By gang of a JobSet.
    // The gangs whose Job has begun to make pods. A Job that has begun replaces its pods, whatever
    // becomes of the other Jobs.
    std::set<int> begun;
    int attempt = 0;
    int failures = 0;
    Time resumes;
    bool arrived = false;
    bool has_object = false;
    bool removed = false;
    bool scheduled = false;
    bool ending = false;
  };

  void schedule(const Workload& workload);
  void reconcile(const Workload& workload);
  void replace_deleted_jobs(const Workload& workload);
  void give_up_pods(const Workload& workload, int first, int count);
  void write_objects(const Workload& workload);
  // These two return false if all the Job's pods have succeeded.
  bool write_child_job(const Workload& workload, int gang);
  bool write_job(const Workload& workload, WorkloadObject job, int first);
  void create(const Workload& workload, int slot);
  void finish(const Workload& workload);

  World& world_;
  std::vector<Progress> progress_;
};

}  // namespace slicepack::chaos
