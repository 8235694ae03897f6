"""What Jobs cost in memory, and how soon one that was preempted runs again."""

import json
import time
import uuid
from collections.abc import Iterator

from bench.report import Row, Samples
from bench.rig import OURS, PATIENCE, Rig
from harness import workloads
from harness.api import Object
from harness.kubelet import Kubelet
from harness.wait import until

MIB = 1 << 20
NONE, WAITING, FINISHED = "no Jobs", "unfinished", "finished"
JOB, PODS = "a preempted Job", "pods that waited"


def _entries(job: Object, count: int, is_finished: bool) -> Iterator[tuple[str, bytes]]:
    complete = {"succeeded": 16, "conditions": [{"type": "Complete", "status": "True"}]}
    for index in range(count):
        name = f"experiment-{index}"
        metadata = {"name": name, "namespace": "default", "uid": str(uuid.uuid4())}
        stored = workloads.merged(job, {"metadata": metadata})
        stored["status"] = complete if is_finished else {}
        yield f"/registry/jobs/default/{name}", json.dumps(stored).encode()


def jobs(rig: Rig) -> list[Row]:
    """slicepack's memory with 10,000 Jobs that have no pods, unfinished and finished."""
    rig.set_fleet()
    count = rig.scaled(10_000)
    job = workloads.job("experiment", workloads.tpu("8x8"), suspend=True)
    taken = Samples()
    for arm in (NONE, WAITING, FINISHED):
        rig.reset()
        rig.restore(_entries(job, 0 if arm == NONE else count, arm == FINISHED))
        for _ in range(rig.rounds):
            rig.slicepack.configure()
            rig.slicepack.start()
            taken.add(arm, {"MiB": rig.slicepack.memory_bytes() / MIB})
            rig.stop()
    bare = taken.median(NONE, "MiB")

    def row(arm: str) -> Row:
        title = f"Memory with {count:,} {arm} Jobs"
        note = "the baseline is slicepack without them"
        return Row(title, "MiB", bare, taken.median(arm, "MiB"), note)

    return [row(WAITING), row(FINISHED)]


def victim(rig: Rig) -> list[Row]:
    """From a preemptor's end to its victim, a Job of 16 hosts, being bound again."""
    plane, template = rig.plane, workloads.tpu("8x8")
    rig.set_fleet(slices=1)
    plane.start()
    plane.api.create(workloads.priority_class("urgent", 100))
    kubelet = Kubelet(plane.api)
    taken = Samples()

    def wait_bound(app: str) -> float:
        def are_bound() -> bool:
            pods = kubelet.watch.current()
            return sum(pod.app == app and pod.live and bool(pod.node) for pod in pods) == 16

        until(are_bound, f"{app} to be bound", PATIENCE)
        return time.monotonic()

    def measure(arm: str) -> dict[str, float]:
        rig.reset()
        rig.start(OURS)
        if arm == JOB:
            job = workloads.job("victim", template, backoffLimit=0)
            plane.api.create(workloads.merged(job, {"metadata": {"namespace": "default"}}))
            wait_bound("victim")
        urgent = workloads.merged(template, {"spec": {"priorityClassName": "urgent"}})
        rig.create(workloads.gang("urgent", urgent))
        if arm == PODS:
            wait_bound("urgent")
            rig.create(workloads.gang("victim", template))
        # The worst case: the Job has only just been resumed.
        wait_bound("urgent")
        plane.etcd.delete_prefix("/registry/pods/default/urgent-")
        began = time.monotonic()
        return {"ms": 1000 * (wait_bound("victim") - began)}

    try:
        taken.alternate(rig.rounds, {PODS: measure, JOB: measure})
    finally:
        kubelet.close()
        plane.controllers.kill()
    times = taken.median(PODS, "ms"), taken.median(JOB, "ms")
    note = "the baseline is a gang whose pods were already waiting"
    return [Row("A preempted Job of 16 hosts runs again", "ms", *times, note)]
