"""Volumes, and the parts of a pod's spec that tie it to other pods. Each returns spec fields."""

from collections.abc import Sequence
from typing import Any

from harness.api import Object
from harness.pods import APP
from harness.workloads import merged

ZONE = "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
DRIVER = "disk.example.com"
SIZE = {"storage": "1Gi"}


def of_app(app: str) -> Object:
    return {"matchLabels": {APP: app}}


def near(app: str, key: str, **term: Any) -> Object:
    terms = [{"topologyKey": key, "labelSelector": of_app(app), **term}]
    return {"affinity": {"podAffinity": {REQUIRED: terms}}}


def away_from(app: str, key: str, **term: Any) -> Object:
    terms = [{"topologyKey": key, "labelSelector": of_app(app), **term}]
    return {"affinity": {"podAntiAffinity": {REQUIRED: terms}}}


def spread(app: str, *keys: str) -> Object:
    common = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": of_app(app)}
    return {"topologySpreadConstraints": [common | {"topologyKey": key} for key in keys]}


def mounting(*claims: str) -> Object:
    return {"volumes": [{"name": c, "persistentVolumeClaim": {"claimName": c}} for c in claims]}


def with_host_port(template: Object, port: int) -> Object:
    """Returns a template, as the port goes in its container."""
    result = merged(template, {})
    result["spec"]["containers"][0]["ports"] = [{"containerPort": port, "hostPort": port}]
    return result


def volume(name: str, zone: str | None = None, modes: Sequence[str] = ("ReadWriteMany",)) -> Object:
    spec = {"capacity": SIZE, "accessModes": modes, "csi": {"driver": DRIVER, "volumeHandle": name}}
    if zone:
        there = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [there]}}
    return {"kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}


def claim(name: str, modes: Sequence[str] = ("ReadWriteMany",)) -> Object:
    """One that is bound to the volume of the same name. No controller would bind it here."""
    metadata = {"name": name, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    spec = {"accessModes": modes, "resources": {"requests": SIZE}, "volumeName": name}
    return {"kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}


def bound_claim(
    name: str, zone: str | None = None, modes: Sequence[str] = ("ReadWriteMany",)
) -> list[Object]:
    return [volume(name, zone, modes), claim(name, modes)]


def attach_limit(node: str, count: int, driver: str = DRIVER) -> Object:
    drivers = [{"name": driver, "nodeID": node, "allocatable": {"count": count}}]
    return {"kind": "CSINode", "metadata": {"name": node}, "spec": {"drivers": drivers}}


def storage_class(name: str, mode: str) -> Object:
    head = {"kind": "StorageClass", "metadata": {"name": name}}
    return head | {"provisioner": DRIVER, "volumeBindingMode": mode}
