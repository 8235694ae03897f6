"""Everything at once, on a fleet that is too small for it."""

import random

import pytest

from harness import fleet, invariants
from harness import workloads as w
from harness.wait import TIMEOUT, until

pytestmark = pytest.mark.both_paths


def test_a_random_mix_all_runs_whole_in_the_end(cluster):
    big = fleet.with_sub_slices(fleet.tpu_pool("big", "4x8"), "2x4", "4x4")
    cluster.add(fleet.slices(3), big, fleet.cpu_pool("cpu", 2), w.priority_class("high", 100))
    cluster.start({"gangs": {"starvationTimeout": "2s"}})
    nodes = cluster.nodes()
    kinds = [
        lambda name, **spec: w.gang(name, w.tpu(**spec)),
        lambda name, **spec: w.gang(name, w.asking(w.tpu(**spec), start="as-created")),
        lambda name, **spec: w.gang(name, w.tpu("4x8", **spec)),
        lambda name, **spec: w.gang(name, w.tpu("4x8", sub_slice="2x4", **spec)),
        lambda name, **spec: w.gang(name, w.tpu("4x8", sub_slice="4x4", **spec)),
        lambda name, **spec: w.gang(name, w.cpu(4, **spec), 3),
        lambda name, **spec: w.gang_set(name, 2, w.tpu(**spec)),
    ]
    dice = random.Random(1)
    unsubmitted = [
        dice.choice(kinds)(f"w{i}", **({"priorityClassName": "high"} if i % 5 == 4 else {}))
        for i in range(40)
    ]
    submitted = []

    def advance():
        """Submits one workload, and ends one that is running whole."""
        if unsubmitted:
            submitted.append(cluster.add(unsubmitted.pop()))
        live = {pod.uid: pod for pod in cluster.pods()}
        faults = invariants.violations(live.values(), nodes)
        if broken := [fault for fault in faults if "is split" in fault or "several" in fault]:
            raise RuntimeError(broken)
        for members in dice.sample(submitted, len(submitted)):
            pods = [live.get(each["metadata"]["uid"]) for each in members]
            if all(pod and pod.node for pod in pods) and (not unsubmitted or dice.random() < 0.3):
                cluster.delete(members)
                submitted.remove(members)
                break
        assert not unsubmitted and not live, list(live.values())
        return True

    # What is evicted has no controller and is gone; one that lost only some pods would stay.
    until(advance, "every workload to have run or been evicted whole", 3 * TIMEOUT)
    until(lambda: {each["state"] for each in cluster.slicepack.slices()} == {"free"}, "free slices")
