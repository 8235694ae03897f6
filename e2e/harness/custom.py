"""Workloads of the kinds that operators add, as users write them, and definitions for them."""

import contextlib
from typing import Any

from harness import fleet
from harness.api import KINDS, ApiError, Object
from harness.cluster import Cluster
from harness.pods import APP
from harness.wait import until
from harness.workloads import hosts_for, labelled, merged, tpu

EXCLUSIVE_JOBS = {"alpha.jobset.sigs.k8s.io/exclusive-topology": fleet.POOL}
EXCLUSIVE_GROUPS = {"leaderworkerset.sigs.k8s.io/exclusive-topology": fleet.POOL}


def api_version(kind: str) -> str:
    return KINDS[kind][0].removeprefix("apis/")


def define(cluster: Cluster, *kinds: str) -> None:
    """Has the API server take any object of these kinds. No controller acts on them."""
    cluster.has_definitions = True
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind in kinds:
        group, version = api_version(kind).split("/")
        plural = KINDS[kind][1]
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        metadata = {"name": f"{plural}.{group}"}
        cluster.add({"kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})

    def are_served() -> bool:
        with contextlib.suppress(ApiError):
            return not any(cluster.api.list(kind, cluster.namespace) for kind in kinds)
        return False

    until(are_served, f"{kinds} to be served")


def workload(kind: str, name: str, spec: Object, annotations: Object | None = None) -> Object:
    metadata = {"name": name, "annotations": annotations or {}}
    return {"apiVersion": api_version(kind), "kind": kind, "metadata": metadata, "spec": spec}


def part(
    name: str, template: Object | None = None, count: int | None = None, **rest: Any
) -> Object:
    """A replicated job. Further keywords are its fields: `replicas=2`."""
    template = merged(template or tpu(), {"spec": {"restartPolicy": "Never"}})
    count = count or hosts_for(template)
    spec = {"parallelism": count, "completions": count, "backoffLimit": 0, "template": template}
    return {"name": name, "replicas": 1, "template": {"spec": spec}} | rest


def after(name: str, status: str = "Ready") -> list[Object]:
    """The value of a replicated job's dependsOn."""
    return [{"name": name, "status": status}]


def job_set(name: str, *parts: Object, exclusive: bool = False, **spec: Any) -> Object:
    """The app of each replicated job's pods is NAME-PART."""
    marked = []
    for each in parts:
        marks = {"metadata": {"labels": {APP: f"{name}-{each['name']}"}}}
        marked.append(merged(each, {"template": {"spec": {"template": marks}}}))
    annotations = EXCLUSIVE_JOBS if exclusive else {}
    return workload("JobSet", name, {"replicatedJobs": marked} | spec, annotations)


def leader_worker_set(
    name: str, size: int = 4, template: Object | None = None, exclusive: bool = False
) -> Object:
    group = {"size": size, "workerTemplate": labelled(template or tpu(), {APP: name})}
    spec = {"replicas": 1, "leaderWorkerTemplate": group}
    return workload("LeaderWorkerSet", name, spec, EXCLUSIVE_GROUPS if exclusive else {})


def kubeflow_job(kind: str, name: str, roles: dict[str, tuple[int, Object]], **spec: Any) -> Object:
    """`roles` has the count and template of each replica type. Its app is NAME-TYPE."""
    specs = {
        role: {"replicas": count, "template": labelled(template, {APP: f"{name}-{role.lower()}"})}
        for role, (count, template) in roles.items()
    }
    return workload(kind, name, {kind.removesuffix("Job").lower() + "ReplicaSpecs": specs} | spec)
