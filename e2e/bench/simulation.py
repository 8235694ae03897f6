"""The CPU time of `slicepack simulate` on large inputs. It needs no cluster."""

import json
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import fleet
from harness.api import Object
from harness.process import child_environment
from harness.tools import HarnessError, slicepack_program

# For 10,000 single pods on 5,000 nodes.
MOST_CPU_SECONDS = 5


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


CASES: dict[str, tuple[Callable[[int], list[Object]], int, float | None]] = {
    "equal single pods": (equal_pods, 10_000, MOST_CPU_SECONDS),
    "differing single pods": (differing_pods, 10_000, MOST_CPU_SECONDS),
    "pods of a TPU Deployment": (tpu_deployment, 16_000, None),
}


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds(objects: list[Object], rounds: int) -> float:
    """The median cost of reading the objects and placing every pod."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.json")
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        command = [str(slicepack_program()), "simulate", "-f", str(path)]
        costs = []
        for _ in range(rounds):
            before = _children_cpu_seconds()
            done = subprocess.run(command, capture_output=True, text=True, env=child_environment())
            if done.returncode != 0:
                raise HarnessError(f"simulate exited with {done.returncode}: {done.stderr}")
            costs.append(_children_cpu_seconds() - before)
    return statistics.median(costs)


def simulation(scale: float = 1, rounds: int = 3) -> None:
    """CPU time of simulate with 10,000 single pods on 5,000 nodes, and with a TPU Deployment."""
    for title, (make, full_size, limit) in CASES.items():
        pods = max(16, round(full_size * scale))
        quarter, whole = (cpu_seconds(make(size), rounds) for size in (pods // 4, pods))
        line = f"  {pods:,} {title}: {whole:.2f} CPU-s; a quarter of the size: {quarter:.2f}"
        if limit is not None and scale == 1:
            line += f"; {limit:g} s {'met' if whole <= limit else 'missed'}"
        print(line, flush=True)
