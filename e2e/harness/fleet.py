"""Node objects, labelled as GKE labels them."""

import math
from collections.abc import Mapping

from harness.api import Object

TPU = "google.com/tpu"
GPU = "nvidia.com/gpu"
V6E = "tpu-v6e-slice"
V5P = "tpu-v5p-slice"
TPU7X = "tpu7x"

GKE = "cloud.google.com/"
HOSTNAME = "kubernetes.io/hostname"
POOL = GKE + "gke-nodepool"
ACCELERATOR = GKE + "gke-tpu-accelerator"
TOPOLOGY = GKE + "gke-tpu-topology"
CHIPS = GKE + "gke-accelerator-count"
BLOCK = GKE + "gce-topology-block"
SUB_BLOCK = GKE + "gce-topology-subblock"
DYNAMIC_SLICE = GKE + "gke-tpu-slice"
TOPOLOGY_MODE = GKE + "gke-accelerator-topology-mode"
# On a pod: the shape of the sub-slice or dynamic slice that it wants.
SLICE_TOPOLOGY = GKE + "gke-tpu-slice-topology"

type Labels = Mapping[str, str]


def chips_in(topology: str) -> int:
    return math.prod(int(side) for side in topology.split("x"))


def ready_status(ready: bool) -> Object:
    return {"conditions": [{"type": "Ready", "status": str(ready)}]}


def node(
    name: str,
    *,
    cpu: float = 8,
    memory: str = "32Gi",
    resources: Mapping[str, int] | None = None,
    labels: Labels | None = None,
    taint: str | None = None,
) -> Object:
    """A ready node. `taint` is the key of a NoSchedule taint."""
    room = {"cpu": str(cpu), "memory": memory, "pods": "110"}
    room |= {key: str(amount) for key, amount in (resources or {}).items()}
    taints = [{"key": taint, "value": "present", "effect": "NoSchedule"}] if taint else []
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, **(labels or {})}},
        "spec": {"taints": taints},
        "status": {"capacity": room, "allocatable": dict(room), **ready_status(True)},
    }


def cpu_pool(
    name: str, count: int, *, cpu: float = 8, labels: Labels | None = None
) -> list[Object]:
    """Nodes NAME-0, NAME-1 and so on."""
    return [
        node(f"{name}-{i}", cpu=cpu, labels={POOL: name, **(labels or {})}) for i in range(count)
    ]


def gpu_pool(
    name: str, count: int, *, gpus: int = 8, cpu: float = 64, labels: Labels | None = None
) -> list[Object]:
    common = {POOL: name, GKE + "gke-accelerator": "nvidia-h100-80gb", **(labels or {})}
    return [
        node(
            f"{name}-{i}", cpu=cpu, memory="512Gi", resources={GPU: gpus}, labels=common, taint=GPU
        )
        for i in range(count)
    ]


def tpu_pool(
    name: str,
    topology: str = "4x4",
    *,
    accelerator: str = V6E,
    chips: int = 4,
    hosts: int | None = None,
    labels: Labels | None = None,
) -> list[Object]:
    """Hosts NAME-0, NAME-1 and so on: by default as many as one slice of that shape has."""
    common = {POOL: name, ACCELERATOR: accelerator, TOPOLOGY: topology, CHIPS: str(chips)}
    common |= labels or {}
    return [
        node(
            f"{name}-{i}", cpu=180, memory="720Gi", resources={TPU: chips}, labels=common, taint=TPU
        )
        for i in range(chips_in(topology) // chips if hosts is None else hosts)
    ]


def slices(
    count: int, topology: str = "4x4", *, accelerator: str = V6E, prefix: str = "pool"
) -> list[Object]:
    """The hosts of the multi-host pools PREFIX-0, PREFIX-1 and so on."""
    pools = (tpu_pool(f"{prefix}-{i}", topology, accelerator=accelerator) for i in range(count))
    return [host for pool in pools for host in pool]


def sub_slice_label(accelerator: str, shape: str, field: str = "id") -> str:
    return f"{GKE}gke-tpu-{'partition' if accelerator == TPU7X else 'slice'}-{shape}-{field}"


def with_sub_slices(hosts: list[Object], *shapes: str) -> list[Object]:
    """Labels each run of hosts as the aligned sub-slice POOL-SHAPE-N, for each of the shapes."""
    for index, host in enumerate(hosts):
        labels = host["metadata"]["labels"]
        for shape in shapes:
            number = index // (chips_in(shape) // int(labels[CHIPS]))
            labels[sub_slice_label(labels[ACCELERATOR], shape)] = f"{labels[POOL]}-{shape}-{number}"
            if labels[ACCELERATOR] == TPU7X:
                labels[sub_slice_label(TPU7X, shape, "state")] = "HEALTHY"
    return hosts


def slice_of(host: Object, shape: str | None = None) -> str | None:
    """The slice that a host is in, for a pod with that slice-topology annotation, if any.

    It is worked out from the labels alone, so that tests need not take slicepack's word for it.
    """
    labels: dict[str, str] = host["metadata"]["labels"]
    if ACCELERATOR not in labels:
        return None
    if labels.get(TOPOLOGY_MODE) == "PROVISION_ONLY":
        return labels.get(DYNAMIC_SLICE)
    if shape and shape != labels[TOPOLOGY]:
        return labels.get(sub_slice_label(labels[ACCELERATOR], shape))
    if chips_in(labels[TOPOLOGY]) == int(labels[CHIPS]):
        return str(host["metadata"]["name"])
    return labels[POOL]
