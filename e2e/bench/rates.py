"""Pods bound per second."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.report import Row, Sample, Samples, number
from bench.rig import ALONE, OURS, Rig
from harness import fleet, operators, rules, workloads
from harness.api import Object, in_parallel
from harness.pods import APP

RATE = "pods/s"
CLAIM = "dataset"
LIMIT = "bindings alone"
WRITES = ("binding", "status", "events", "state")


def gangs_of_16(prefix: str, count: int) -> list[Object]:
    template = workloads.tpu("8x8")
    return [pod for i in range(count) for pod in operators.job_pods(f"{prefix}-{i}", template)]


def _real_looking_gang(name: str) -> list[Object]:
    """With exclusive placement, a host port, a bound claim and an inline CSI volume."""
    bucket = {"name": "bucket", "csi": {"driver": "gcsfuse.csi.storage.gke.io"}}
    other_gangs = [
        {"key": APP, "operator": "Exists"},
        {"key": APP, "operator": "NotIn", "values": [name]},
    ]
    apart = {"topologyKey": fleet.POOL, "labelSelector": {"matchExpressions": other_gangs}}
    affinity = rules.near(name, fleet.POOL)["affinity"]
    affinity["podAntiAffinity"] = {rules.REQUIRED: [apart]}
    volumes = [*rules.mounting(CLAIM)["volumes"], bucket]
    template = workloads.tpu("8x8", affinity=affinity, volumes=volumes)
    return operators.job_pods(name, rules.with_host_port(template, 8471))


def _sample(rig: Rig, arm: str, pods: int, seconds: float, before: Counter[str]) -> Sample:
    sample = {RATE: pods / seconds, "kube-scheduler CPU s": rig.scheduler.cpu_seconds()}
    if arm == OURS:
        sample["slicepack CPU s"] = rig.slicepack.cpu_seconds()
    writes = rig.writes_since(before)
    sample |= {kind: writes[kind] / pods for kind in WRITES}
    return sample | {"split": rig.split_gangs(arm)}


def _backlog_arm(rig: Rig, pods: list[Object], with_start_up: bool) -> Callable[[str], Sample]:
    stored = rig.record(pods)

    def run(arm: str) -> Sample:
        rig.reset()
        rig.restore(stored.items())
        before = rig.writes()
        with rig.bindings() as bindings:
            began = time.monotonic()
            if arm == LIMIT:
                return {RATE: len(pods) / (_bind_all(rig, pods) - began)}
            rig.launch(arm, head_start=not with_start_up)
            first, last = bindings.wait(1), bindings.wait(len(pods) - 1)
        return _sample(rig, arm, len(pods), last - (began if with_start_up else first), before)

    return run


def _bind_all(rig: Rig, pods: list[Object]) -> float:
    def bind(pair: tuple[Object, str]) -> None:
        metadata = pair[0]["metadata"] | {"namespace": "default"}
        rig.plane.api.bind(pair[0] | {"metadata": metadata}, pair[1])

    in_parallel(bind, zip(pods, rig.nodes, strict=False), threads=16)
    return time.monotonic()


def _live_arm(rig: Rig, pods: list[Object]) -> Callable[[str], Sample]:
    def run(arm: str) -> Sample:
        rig.reset()
        rig.start(arm)
        before = rig.writes()
        with ThreadPoolExecutor(1) as background, rig.bindings() as bindings:
            began = time.monotonic()
            last = background.submit(bindings.wait, len(pods))
            rig.create(pods)
            seconds = last.result() - began
        return _sample(rig, arm, len(pods), seconds, before)

    return run


def _rate_row(title: str, taken: Samples, more: str = "") -> Row:
    def summary(arm: str) -> str:
        each = {kind: taken.median(arm, kind) for kind in WRITES}
        parts = ", ".join(f"{kind} {value:.2f}" for kind, value in each.items())
        split = number(taken.median(arm, "split"))
        return f"{arm}: {sum(each.values()):.2f} writes per pod ({parts}), {split} gangs split"

    rates = taken.median(ALONE, RATE), taken.median(OURS, RATE)
    return Row(title, RATE, *rates, f"{summary(ALONE)}; {summary(OURS)}{more}")


def _writes_row(title: str, taken: Samples) -> Row:
    alone, ours = (sum(taken.median(arm, kind) for kind in WRITES) for arm in (ALONE, OURS))
    return Row(title, "writes", alone, ours)


def _compare(rig: Rig, run: Callable[[str], Sample], *more_arms: str) -> Samples:
    taken = Samples()
    taken.alternate(rig.rounds, dict.fromkeys([ALONE, OURS, *more_arms], run))
    return taken


def backlog(rig: Rig) -> list[Row]:
    """A backlog of gangs of 16, from the start of the processes; also their CPU time."""
    rig.set_fleet()
    gangs = rig.scaled(128)
    taken = _compare(rig, _backlog_arm(rig, gangs_of_16("job", gangs), with_start_up=True), LIMIT)
    limit = f"; the API server's own limit: {number(taken.median(LIMIT, RATE))} bindings/s"
    alone, beside = (taken.median(arm, "kube-scheduler CPU s") for arm in (ALONE, OURS))
    note = f"kube-scheduler itself takes {number(beside)} s when it runs with slicepack"
    return [
        _rate_row(f"Backlog of {gangs} gangs of 16", taken, limit),
        _writes_row("API writes for each member", taken),
        Row("CPU time on it", "s", alone, taken.median(OURS, "slicepack CPU s"), note),
    ]


def backlog_against(rig: Rig, other: Path) -> list[Row]:
    """The backlog, with this build and another in turn."""
    rig.set_fleet()
    gangs = rig.scaled(128)
    run = _backlog_arm(rig, gangs_of_16("job", gangs), with_start_up=True)

    def run_build(arm: str) -> Sample:
        rig.slicepack.program = None if arm == OURS else other
        return run(OURS)

    taken = Samples()
    taken.alternate(rig.rounds, dict.fromkeys([str(other), OURS], run_build))
    rig.slicepack.program = None
    rates = taken.median(str(other), RATE), taken.median(OURS, RATE)
    return [Row(f"Backlog of {gangs} gangs, against {other}", RATE, *rates)]


def real(rig: Rig) -> list[Row]:
    """The same backlog, of pods with the rules that real TPU jobs have."""
    rig.set_fleet()
    volume, claim = rules.bound_claim(CLAIM)
    rig.plane.api.create(volume)
    rig.plane.api.create(workloads.merged(claim, {"metadata": {"namespace": "default"}}))
    gangs = rig.scaled(128)
    pods = [pod for i in range(gangs) for pod in _real_looking_gang(f"job-{i}")]
    taken = _compare(rig, _backlog_arm(rig, pods, with_start_up=True))
    return [_rate_row(f"Backlog of {gangs} real-looking gangs", taken)]


def live(rig: Rig) -> list[Row]:
    """The same gangs, created while the schedulers run."""
    rig.set_fleet()
    gangs = rig.scaled(128)
    taken = _compare(rig, _live_arm(rig, gangs_of_16("job", gangs)))
    return [
        _rate_row(f"{gangs} gangs arriving live", taken),
        _writes_row("API writes for each of those", taken),
    ]


def huge(rig: Rig) -> list[Row]:
    """One gang of 2,048 hosts, created while the schedulers run."""
    shape = f"16x16x{rig.scaled(32)}"
    rig.set_fleet(fleet.tpu_pool("huge", shape, accelerator=fleet.V5P))
    pods = operators.job_pods("job", workloads.tpu(shape, accelerator=fleet.V5P))
    taken = _compare(rig, _live_arm(rig, pods))
    return [_rate_row(f"One gang of {len(pods):,} hosts", taken)]


def _singles(rig: Rig, title: str, template: Object) -> list[Row]:
    rig.set_fleet(fleet.cpu_pool("cpu", 16 * rig.scaled(128)))
    pods = workloads.pods("web", 16 * rig.scaled(64), template)
    taken = _compare(rig, _backlog_arm(rig, pods, with_start_up=False))
    return [_rate_row(f"{len(pods):,} {title}", taken)]


def singles(rig: Rig) -> list[Row]:
    """A backlog of CPU pods, from the first binding to the last."""
    return _singles(rig, "single CPU pods", workloads.cpu(1))


def steered(rig: Rig) -> list[Row]:
    """The same, but the pods tolerate the TPU taint, so that many must be steered away."""
    template = workloads.cpu(1, tolerations=workloads.TOLERATE_ALL)
    return _singles(rig, "that tolerate TPU nodes", template)
