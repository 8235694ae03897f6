"""How long a freed slice stands idle in a full fleet, with and without a long queue."""

import itertools
import time

from bench.rates import gangs_of_16
from bench.report import Row, Samples
from bench.rig import OURS, PATIENCE, PODS, Rig
from harness import fleet, operators, workloads
from harness.pods import APP, Pod
from harness.wait import until

QUIET, QUEUED = "no queue", "long queue"
GANG, SINGLE = "gang ms", "CPU pod ms"


def _wait_refused(rig: Rig, app: str) -> None:
    """kube-scheduler takes pods in order, so it has then tried all earlier ones too."""

    def refused() -> bool:
        time.sleep(1)
        pods = rig.plane.api.list(
            "Pod", "default", labelSelector=f"{APP}={app}", resourceVersion="0"
        )
        return len(pods) == 16 and all(Pod(pod).unschedulable for pod in pods)

    until(refused, f"kube-scheduler to try {app}", PATIENCE)


def handover(rig: Rig) -> list[Row]:
    """From a freed slice to the next gang bound, and a new CPU pod, with 500 gangs waiting."""
    rig.reset()
    cpu_nodes = fleet.cpu_pool("few", 16)
    rig.set_fleet(cpu_nodes)
    hosts = list(rig.nodes)[: -len(cpu_nodes)]
    slices, waiters = len(hosts) // 16, rig.scaled(500)
    running = gangs_of_16("running", slices)
    rig.create(
        workloads.merged(pod, {"spec": {"nodeName": node}})
        for pod, node in zip(running, hosts, strict=True)
    )
    rig.start(OURS)
    taken = Samples()
    numbers = itertools.count()

    def measure(arm: str) -> None:
        number = next(numbers)
        if arm == QUIET:
            rig.create(operators.job_pods(f"next-{number}", workloads.tpu("8x8")))
            _wait_refused(rig, f"next-{number}")
        # Past kube-scheduler's back-off for a first failure, as any real waiter is.
        time.sleep(1.5)
        with rig.bindings() as bindings:
            began = time.monotonic()
            rig.plane.etcd.delete_prefix(f"{PODS}running-{number}-")
            handed_over = bindings.wait(16)
            rig.create([workloads.pod(f"web-{number}")])
            placed = bindings.wait(1)
        taken.add(arm, {GANG: 1000 * (handed_over - began), SINGLE: 1000 * (placed - handed_over)})

    # A queue takes minutes to build, so the arms do not alternate: its rounds come together.
    rounds = min(rig.rounds, slices // 2)
    for _ in range(rounds):
        measure(QUIET)
    rig.create(gangs_of_16("waiting", waiters + rounds))
    # A direct binding does not depend on a pod's place in kube-scheduler's queue, so it is enough
    # that kube-scheduler is working through them all.
    _wait_refused(rig, f"waiting-{rounds if rig.direct else waiters + rounds - 1}")
    for _ in range(rounds):
        measure(QUEUED)
    rig.split_gangs(OURS)

    def row(title: str, figure: str) -> Row:
        times = taken.median(QUIET, figure), taken.median(QUEUED, figure)
        note = "the baseline is slicepack without that queue"
        return Row(title, "ms", *times, note)

    return [
        row(f"Freed slice to next gang, {waiters} waiting", GANG),
        row("A new CPU pod, behind that queue", SINGLE),
    ]
