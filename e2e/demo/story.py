"""The fleet, the workloads, and what became of them."""

from dataclasses import dataclass

from harness import fleet, workloads
from harness.api import Object
from harness.cluster import Cluster
from harness.pods import Pod
from harness.wait import until

HOSTS = 4  # In a v6e 4x4 slice, and so the pods in each job.
CHIPS = 4
SLICES = [f"slice-{number}" for number in range(1, 6)]
CPU_POOL = "cpu"
JOBS = {letter: f"job-{letter.lower()}" for letter in "ABCDE"}
WEB, WEB_PODS = "web", 6


def nodes() -> list[Object]:
    """The last slice has lost a host, as one in any large fleet has."""
    hosts = [host for name in SLICES for host in fleet.tpu_pool(name)]
    return hosts[:-1] + fleet.cpu_pool(CPU_POOL, 2)


@dataclass(frozen=True)
class Outcome:
    pods: list[Pod]
    pools: dict[str, str]  # By node.

    def on(self, node: str) -> list[Pod]:
        return [pod for pod in self.pods if pod.node == node]

    def pools_of(self, app: str) -> list[str]:
        """One entry for each of the workload's bound pods."""
        return [self.pools[pod.node] for pod in self.pods if pod.app == app and pod.node]

    def is_whole(self, job: str) -> bool:
        pools = self.pools_of(job)
        return len(pools) == HOSTS and len(set(pools)) == 1


def submit(cluster: Cluster) -> Outcome:
    """Submits the workloads, and waits until the scheduler has had its say on every pod."""
    # Like many agents and data loaders, the CPU pods tolerate every taint.
    web = workloads.cpu(2, tolerations=workloads.TOLERATE_ALL)
    cluster.add([workloads.job(name) for name in JOBS.values()])
    cluster.add(workloads.deployment(WEB, web, WEB_PODS))
    pools = {name: node["metadata"]["labels"][fleet.POOL] for name, node in cluster.nodes().items()}

    def decided() -> list[Pod]:
        pods = cluster.pods()
        assert len(pods) == len(JOBS) * HOSTS + WEB_PODS, f"only {len(pods)} pods exist"
        undecided = [p for p in pods if not p.node and (p.nominated or not p.unschedulable)]
        assert not undecided, undecided
        return pods

    # A gang's pods are Unschedulable for a moment on their way to their hosts, too.
    until(decided, "the scheduler")
    cluster.stir()
    return Outcome(until(decided, "the scheduler"), pools)
