"""Resident memory in a cluster that is full of ordinary running pods."""

import itertools
import json
import uuid
from collections.abc import Iterator

from bench.report import Row, Samples, number
from bench.rig import OURS, PODS, Rig
from harness import operators, workloads
from harness.api import Object

MIB = 2**20
PODS_PER_OWNER = 25


def _typical_pod(rig: Rig) -> Object:
    """A server with a sidecar, as the API server returns it: defaults, status and managedFields."""
    probe = {"httpGet": {"path": "/healthz", "port": 8080}}
    containers = [
        {
            "name": name,
            "image": f"example.invalid/team/{name}:2025-06-01-0123456789abcdef",
            "args": [f"--option-{i}=value-{i}" for i in range(5)],
            "env": [{"name": f"SETTING_{i}", "value": f"some-value-{i}"} for i in range(10)],
            "resources": {
                "requests": {"cpu": "500m", "memory": "1Gi"},
                "limits": {"memory": "1Gi"},
            },
            "readinessProbe": probe,
            "volumeMounts": [{"name": "config", "mountPath": "/etc/config"}],
        }
        for name in ("server", "proxy")
    ]
    volumes = [{"name": "config", "configMap": {"name": "config"}}]
    template = workloads.cpu(
        containers=containers, volumes=volumes, tolerations=workloads.TOLERATE_ALL, nodeName="any"
    )
    names = ("name", "instance", "version", "component", "part-of")
    template = workloads.labelled(
        template, {f"app.kubernetes.io/{key}": "owner-id" for key in names}
    )
    template = workloads.annotated(template, {"example.com/config-checksum": "0" * 64})
    template = operators.owned(template, "apps/v1", "ReplicaSet", "owner-id", "owner-id")
    rig.create([workloads.pod("pod-id", template, "web")])

    when = "2025-06-01T00:00:00Z"
    stages = (
        "PodReadyToStartContainers",
        "Initialized",
        "Ready",
        "ContainersReady",
        "PodScheduled",
    )
    status = {
        "phase": "Running",
        "podIP": "10.0.0.1",
        "startTime": when,
        "conditions": [{"type": s, "status": "True", "lastTransitionTime": when} for s in stages],
        "containerStatuses": [
            {
                "name": each["name"],
                "ready": True,
                "image": each["image"],
                "imageID": "example.invalid/team/image@sha256:" + "0" * 64,
                "containerID": "containerd://" + "0" * 64,
                "state": {"running": {"startedAt": when}},
            }
            for each in containers
        ],
    }
    pod = rig.plane.api.get("Pod", "pod-id", "default")
    return rig.plane.api.patch(pod, {"status": status}, "status")


def _copies(rig: Rig, pod: Object, count: int) -> Iterator[tuple[str, bytes]]:
    """Entries for etcd; the API server reads JSON there as well as protobuf."""
    del pod["metadata"]["resourceVersion"]
    for index, node in zip(range(count), itertools.cycle(rig.nodes)):
        owner = f"service-{index // PODS_PER_OWNER}"
        pod["metadata"] |= {"name": f"{owner}-{index}", "uid": str(uuid.uuid4())}
        pod["spec"]["nodeName"] = node
        yield PODS + pod["metadata"]["name"], json.dumps(pod).replace("owner-id", owner).encode()


def memory(rig: Rig) -> list[Row]:
    """Resident memory with 50,000 running pods, once both processes have read them all."""
    rig.reset()
    rig.set_fleet()
    pod, count = _typical_pod(rig), rig.scaled(50_000)
    rig.reset()
    rig.restore(_copies(rig, pod, count))
    taken = Samples()
    for _ in range(rig.rounds):
        rig.start(OURS)
        for process in (rig.scheduler, rig.slicepack):
            now, peak = process.memory_bytes() / MIB, process.memory_bytes(peak=True) / MIB
            taken.add(process.name, {"MiB": now, "peak MiB": peak})
        rig.stop()

    names = rig.scheduler.name, rig.slicepack.name
    peaks = " and ".join(number(taken.median(name, "peak MiB")) for name in names)
    size = len(json.dumps(pod, separators=(",", ":"))) / 1000
    note = f"peaks of {peaks} MiB; each pod is {size:.1f} kB of JSON"
    theirs, ours = (taken.median(name, "MiB") for name in names)
    return [Row(f"Memory with {count:,} pods", "MiB", theirs, ours, note)]
