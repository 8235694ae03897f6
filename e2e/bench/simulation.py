"""The CPU time of `slicepack simulate` on large inputs. It needs no cluster."""

import json
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import fleet, rules
from harness.api import Object
from harness.pods import APP
from harness.process import child_environment
from harness.tools import HarnessError, slicepack_program

ZONES = 3
SMALL_APP_PODS = 10


def _spec(requests: dict[str, str], **more: object) -> Object:
    container = {"name": "main", "image": "none", "resources": {"requests": requests}}
    return {"schedulerName": "slicepack", "containers": [container], **more}


def _pod(index: int, requests: dict[str, str]) -> Object:
    metadata = {"name": f"pod-{index}"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": _spec(requests)}


def equal_pods(pods: int) -> list[Object]:
    """Single pods that are all alike, on half as many nodes."""
    requests = {"cpu": "1", "memory": "1Gi"}
    return fleet.cpu_pool("cpu", pods // 2) + [_pod(i, requests) for i in range(pods)]


def differing_pods(pods: int) -> list[Object]:
    """Single pods of which no two ask for the same, on half as many nodes."""
    wishes = ({"cpu": f"{100 + i * 37 % 2900}m", "memory": f"{64 + i}Ki"} for i in range(pods))
    return fleet.cpu_pool("cpu", pods // 2) + [_pod(i, wish) for i, wish in enumerate(wishes)]


def tpu_deployment(pods: int) -> list[Object]:
    """One Deployment, whose pods are dealt into gangs of four, and a slice for each gang."""
    shape = {fleet.ACCELERATOR: fleet.V6E, fleet.TOPOLOGY: "4x4"}
    template = {"spec": _spec({fleet.TPU: "4"}, nodeSelector=shape)}
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "serve"},
        "spec": {"replicas": pods // 4 * 4, "template": template},
    }
    return [*fleet.slices(pods // 4), deployment]


# From an application's name to a part of its pods' spec.
type Rule = Callable[[str], Object]


def zone_spread(app: str) -> Object:
    return rules.spread(app, rules.ZONE)


def zone_affinity(app: str) -> Object:
    return rules.near(app, rules.ZONE)


def host_affinity(app: str) -> Object:
    return rules.near(app, fleet.HOSTNAME)


def host_anti_affinity(app: str) -> Object:
    return rules.away_from(app, fleet.HOSTNAME)


def pods_with_rule(
    pods: int,
    *,
    rule: Rule,
    app_size: int | None,
    nodes_per_pod: float,
    gpus: bool = False,
    least_millicpus: int = 100,
) -> list[Object]:
    """Single pods that all differ in labels and requests, on nodes in three zones.

    Each pod's rule selects its application. Without `app_size`, all pods are one application.
    The applications take turns, so that a pod is unlike the one before it.
    """
    pool = fleet.gpu_pool if gpus else fleet.cpu_pool
    per_zone = max(1, round(pods * nodes_per_pod / ZONES))
    objects = [
        node
        for zone in range(ZONES)
        for node in pool(f"pool-{zone}", per_zone, labels={rules.ZONE: f"zone-{zone}"})
    ]
    for index in range(pods):
        app = f"app-{index % max(1, pods // (app_size or pods))}"
        millicpus = least_millicpus + index * 37 % 900
        pod = _pod(index, {"cpu": f"{millicpus}m", "memory": f"{64 + index}Ki"})
        pod["metadata"]["labels"] = {APP: app, "instance": str(index)}
        pod["spec"] |= rule(app)
        if gpus:
            pod["spec"]["containers"][0]["resources"]["limits"] = {fleet.GPU: "1"}
            pod["spec"]["tolerations"] = [{"key": fleet.GPU, "operator": "Exists"}]
        objects.append(pod)
    return objects


@dataclass(frozen=True)
class Case:
    title: str
    make: Callable[[int], list[Object]]
    pods: int = 5_000


def _cases_with_rule(
    title: str, rule: Rule, nodes_per_pod: float, *, gpus: bool = False, least_millicpus: int = 100
) -> list[Case]:
    make = partial(
        pods_with_rule,
        rule=rule,
        nodes_per_pod=nodes_per_pod,
        gpus=gpus,
        least_millicpus=least_millicpus,
    )
    return [
        Case(f"{title}, one application", partial(make, app_size=None)),
        Case(f"{title}, applications of {SMALL_APP_PODS}", partial(make, app_size=SMALL_APP_PODS)),
    ]


CASES = [
    Case("equal single pods", equal_pods, 10_000),
    Case("differing single pods", differing_pods, 10_000),
    Case("pods of a TPU Deployment", tpu_deployment, 16_000),
    *_cases_with_rule("pods with zone spread", zone_spread, 0.5),
    *_cases_with_rule("pods with zone affinity", zone_affinity, 0.5),
    *_cases_with_rule("pods with host affinity", host_affinity, 0.5),
    *_cases_with_rule("pods with host anti-affinity", host_anti_affinity, 1.05),
    *_cases_with_rule("GPU pods with zone spread", zone_spread, 0.25, gpus=True),
    *_cases_with_rule("pods with zone spread on too few nodes", zone_spread, 0.054),
    *_cases_with_rule("GPU pods with zone spread on too few nodes", zone_spread, 0.102, gpus=True),
    *_cases_with_rule("pods with host anti-affinity on too few nodes", host_anti_affinity, 0.5),
    *_cases_with_rule("node-sized pods with zone spread", zone_spread, 0.5, least_millicpus=4100),
]


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(objects: list[Object], rounds: int) -> tuple[float, int]:
    """The median CPU seconds to read the objects and try every pod, and how many stay pending."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.json")
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        command = [str(slicepack_program()), "simulate", "-f", str(path), "-o", "json"]
        costs = []
        for _ in range(rounds):
            before = _children_cpu_seconds()
            done = subprocess.run(command, capture_output=True, text=True, env=child_environment())
            if done.returncode not in (0, 1):  # 1 means that a pod stays pending.
                raise HarnessError(f"simulate exited with {done.returncode}: {done.stderr}")
            costs.append(_children_cpu_seconds() - before)
    pending = sum(not pod.get("node") for pod in json.loads(done.stdout)["pods"])
    return statistics.median(costs), pending


def simulation(scale: float = 1, rounds: int = 3) -> None:
    """CPU time of simulate, and how it grows with ten times the pods and nodes."""
    for case in CASES:
        tenth = max(4, round(case.pods * scale / 10))
        small, _ = measure(case.make(tenth), rounds)
        large, pending = measure(case.make(10 * tenth), rounds)
        print(
            f"  {10 * tenth:,} {case.title}: {large:.2f} CPU-s, {pending:,} pending; "
            f"a tenth of the size: {small:.3f}; ratio {large / small:.1f}",
            flush=True,
        )
