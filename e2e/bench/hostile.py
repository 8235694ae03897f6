"""How one namespace is served while another does its worst."""

import itertools
import threading
import time

from bench.report import Row, Samples
from bench.rig import OURS, PATIENCE, Rig
from harness import fleet, operators, workloads
from harness import hostile as worst
from harness.api import Object, in_parallel
from harness.tools import HarnessError
from harness.wait import until

TENANT = "tenant"
QUIET, HOSTILE, READ = "quiet", "hostile", "read"
FILTER, GANG = "slowest filter ms", "slowest gang ms"
GANGS_IN_AN_ARM = 8


class FilterProbe(threading.Thread):
    """Calls filter for one ordinary pod, 20 times a second, and keeps the longest time."""

    def __init__(self, rig: Rig, pod: Object) -> None:
        super().__init__(daemon=True)
        self.slowest = 0.0
        self.done = threading.Event()
        self._rig = rig
        self._call = {"Pod": pod, "NodeNames": list(rig.nodes)}

    def run(self) -> None:
        while not self.done.wait(0.05):
            began = time.monotonic()
            self._rig.slicepack.call("/filter", self._call)
            self.slowest = max(self.slowest, time.monotonic() - began)


def hostile(rig: Rig) -> list[Row]:
    """Another namespace's calls and gangs, beside absurd sets, puzzles and huge selectors."""
    api = rig.plane.api
    rig.set_fleet(worst.bins() + fleet.cpu_pool("plain", rig.scaled(360)), slices=GANGS_IN_AN_ARM)
    api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": TENANT}})
    # The probe's pod is too large to be bound, so each call for it looks at every node.
    asker = api.create(
        workloads.merged(
            workloads.pod("asker", workloads.cpu(1000)), {"metadata": {"namespace": "default"}}
        )
    )
    rig.start(OURS)
    taken = Samples()
    numbers = itertools.count()

    def start_gang() -> float:
        name = f"honest-{next(numbers)}"
        with rig.bindings("default") as bindings:
            began = time.monotonic()
            rig.create(operators.job_pods(name, workloads.tpu("8x8")))
            took = bindings.wait(16) - began
        rig.plane.etcd.delete_prefix(f"/registry/pods/default/{name}-")
        return took

    def tenant_has_gone() -> bool:
        return all(gang["namespace"] != TENANT for gang in rig.slicepack.gangs())

    def submit(pods: list[Object]) -> None:
        in_parallel(lambda pod: api.send("POST", f"/api/v1/namespaces/{TENANT}/pods", pod), pods, 2)

    def remove_tenant() -> None:
        # Not in etcd: a watch that is cut within one revision would miss the rest of it.
        api.send("DELETE", f"/api/v1/namespaces/{TENANT}/pods?gracePeriodSeconds=0")
        until(tenant_has_gone, "the tenant's gangs to go", PATIENCE)

    def measure(arm: str) -> None:
        probe = FilterProbe(rig, asker)
        probe.start()
        if arm == HOSTILE:
            submit(
                worst.absurd_sets(rig.scaled(60))
                + worst.long_selectors(rig.scaled(100))
                + worst.puzzles(rig.scaled(40))
            )
        times = []
        for turn in range(GANGS_IN_AN_ARM):
            # A change on one of the tenant's nodes has all its gangs planned again.
            change = {"metadata": {"labels": {"turn": f"{arm}-{turn}"}}}
            api.patch({"kind": "Node", "metadata": {"name": f"{worst.BINS}-0"}}, change)
            times.append(start_gang())
            time.sleep(0.5)
        probe.done.set()
        probe.join()
        taken.add(arm, {FILTER: 1000 * probe.slowest, GANG: 1000 * max(times)})

    for _ in range(rig.rounds):
        measure(QUIET)
        measure(HOSTILE)
        remove_tenant()
        submit(worst.misfits(rig.scaled(200)))
        with rig.slicepack.being_read():
            measure(READ)
        remove_tenant()
    if not rig.slicepack.metric("dear_plans_total"):
        raise HarnessError("none of the tenant's plans was dear")

    note = f"the slowest, on {len(rig.nodes)} nodes; the baseline is slicepack without the tenant"
    calls, gangs = (
        [taken.median(arm, figure) for arm in (QUIET, HOSTILE, READ)] for figure in (FILTER, GANG)
    )
    return [
        Row("A filter call beside a hostile tenant", "ms", calls[0], calls[1], note),
        Row("A gang's start beside it", "ms", gangs[0], gangs[1]),
        Row("A gang's start while the status of 200 misfits is read", "ms", gangs[0], gangs[2]),
    ]
