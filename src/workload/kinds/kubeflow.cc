#include "workload/kinds/kind.h"
#include "workload/kinds/labels.h"

namespace slicepack::workload {

// The training operator's jobs (JAXJob, PyTorchJob, TFJob and the like), and the MPI operator's.
std::optional<Workload> kubeflow(const Pod& pod) {
  const std::string_view name = pod.labels.get(keys::kubeflow::kName);
  if (name.empty()) return std::nullopt;
  // Each replica type counts from 0, and a worker cannot tell whether there is also a master. Only
  // a JAXJob never has a master.
  const bool one_type = !pod.labels.contains(keys::kubeflow::kType) ||
                        pod.labels.get(keys::kubeflow::kOperator) == "jaxjob-controller" ||
                        (pod.controller && pod.controller->kind == "JAXJob");
  // With runLauncherAsWorker the launcher takes a host of the slice, and WaitForWorkersReady holds
  // it back until the workers run. A worker shows neither setting.
  const bool mpi_worker =
      pod.labels.get(keys::kubeflow::kOperator) == keys::kubeflow::kMpiOperator &&
      pod.labels.get(keys::kubeflow::kRole) != "launcher";
  return Workload{.workload_id = workload_id_of("Kubeflow", name),
                  .name = std::string(name),
                  .index = natural(pod.labels.get(keys::kubeflow::kIndex)),
                  .division = one_type ? Division::kByIndex : Division::kInOrder,
                  .precedes_launcher = mpi_worker,
                  .has_roles = true,
                  .advice = "make the replicas that request TPUs add up to a multiple of {}"};
}

}  // namespace slicepack::workload
