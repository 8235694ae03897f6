"""How long a freed slice stands idle in a full fleet, with and without a long queue."""

import itertools
import time

from bench.rates import gangs_of_16
from bench.report import Row, Samples
from bench.rig import OURS, PATIENCE, PODS, Rig
from harness import operators, workloads
from harness.pods import APP, Pod
from harness.wait import until

QUIET, QUEUED = "no queue", "long queue"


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
    """From a freed slice to the next gang bound, with 500 other gangs waiting and with none."""
    rig.reset()
    rig.set_fleet()
    slices, waiters = len(rig.nodes) // 16, rig.scaled(500)
    running = gangs_of_16("running", slices)
    rig.create(
        workloads.merged(pod, {"spec": {"nodeName": node}})
        for pod, node in zip(running, rig.nodes, strict=True)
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
            taken.add(arm, {"ms": 1000 * (bindings.wait(16) - began)})

    # A queue takes minutes to build, so the arms do not alternate: its rounds come together.
    rounds = min(rig.rounds, slices // 2)
    for _ in range(rounds):
        measure(QUIET)
    rig.create(gangs_of_16("waiting", waiters + rounds))
    _wait_refused(rig, f"waiting-{waiters + rounds - 1}")
    for _ in range(rounds):
        measure(QUEUED)
    rig.split_gangs(OURS)

    times = taken.median(QUIET, "ms"), taken.median(QUEUED, "ms")
    note = "the baseline is slicepack with only that gang waiting"
    return [Row(f"Freed slice to next gang, {waiters} waiting", "ms", *times, None, 1.5, note)]
