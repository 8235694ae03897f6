"""How soon a Job whose host has died is bound again."""

import time

from bench.report import Row, Samples
from bench.rig import OURS, PATIENCE, Rig
from harness import fleet, workloads
from harness.kubelet import Kubelet
from harness.pods import Pod
from harness.wait import until

RELOCATE_AFTER = 2
GRACE = 2


def repair(rig: Rig) -> list[Row]:
    """The dead host's pod never ends, so it takes its whole grace period."""
    plane = rig.plane
    rig.set_fleet(slices=2)
    plane.start()
    kubelet = Kubelet(plane.api)
    taken = Samples()
    template = workloads.tpu("8x8", terminationGracePeriodSeconds=GRACE)
    template = workloads.asking(template, relocate_after=f"{RELOCATE_AFTER}s")

    def wait_bound(other_than: set[str]) -> list[Pod]:
        def bound() -> list[Pod]:
            pods = [pod for pod in kubelet.watch.current() if pod.live and pod.node]
            pods = [pod for pod in pods if pod.uid not in other_than]
            return pods if len(pods) == 16 else []

        return until(bound, "the Job to be bound", PATIENCE)

    def set_ready(node: str, ready: bool) -> None:
        status = {"status": fleet.ready_status(ready)}
        plane.api.patch({"kind": "Node", "metadata": {"name": node}}, status, "status")

    def measure(_arm: str) -> dict[str, float]:
        rig.reset()
        rig.start(OURS)
        job = workloads.job("train", template, backoffLimit=0)
        plane.api.create(workloads.merged(job, {"metadata": {"namespace": "default"}}))
        old = wait_bound(set())
        kubelet.hold("train")
        dead = old[0].node
        assert dead
        began = time.monotonic()
        set_ready(dead, False)
        until(lambda: any(pod.terminating for pod in kubelet.watch.current()), "the eviction")
        for pod in old[1:]:
            plane.api.delete(pod.raw, grace=0)
        wait_bound({pod.uid for pod in old})
        seconds = time.monotonic() - began
        kubelet.release()
        set_ready(dead, True)
        return {"s": seconds}

    try:
        taken.alternate(rig.rounds, {OURS: measure})
    finally:
        kubelet.close()
        plane.controllers.kill()
    least = RELOCATE_AFTER + GRACE
    title = "A Job of 16 hosts on a dead host is bound again"
    note = "the baseline is relocateAfter plus the grace period"
    return [Row(title, "s", least, taken.median(OURS, "s"), note)]
