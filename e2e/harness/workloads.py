"""What users submit: pod templates, bare pods, and the kinds that Kubernetes itself runs.

Every builder takes a name, by which `Cluster.pods` finds the pods, and a template from `tpu` or
`cpu`. The default template wants a v6e 4x4 slice, which is four hosts.
"""

import copy
import json
from collections.abc import Mapping
from typing import Any

from harness import fleet
from harness.api import Object
from harness.pods import APP, GANG, SET

TOLERATE_ALL = [{"operator": "Exists"}]


def merged(base: Object, change: Object) -> Object:
    """A deep copy of `base` with `change` laid over it."""
    result = copy.deepcopy(base)
    for key, value in change.items():
        if isinstance(value, dict) and isinstance(result.get(key), dict):
            result[key] = merged(result[key], value)
        else:
            result[key] = copy.deepcopy(value)
    return result


def labelled(item: Object, labels: Mapping[str, object]) -> Object:
    return merged(item, {"metadata": {"labels": {k: str(v) for k, v in labels.items()}}})


def annotated(item: Object, annotations: Mapping[str, object]) -> Object:
    return merged(item, {"metadata": {"annotations": {k: str(v) for k, v in annotations.items()}}})


def asking(template: Object, **asks: object) -> Object:
    """Adds slicepack's annotations: `gang_size=4` is `slicepack.io/gang-size: "4"`."""
    texts = {
        f"slicepack.io/{key.replace('_', '-')}": ask if isinstance(ask, str) else json.dumps(ask)
        for key, ask in asks.items()
    }
    return annotated(template, texts)


def _template(resources: Object, spec: Object) -> Object:
    container = {"name": "main", "image": "example.invalid/main", "resources": resources}
    base = {"schedulerName": "slicepack", "containers": [container]}
    return {"metadata": {"labels": {}, "annotations": {}}, "spec": merged(base, spec)}


def cpu(cores: float = 1, *, memory: str = "128Mi", gpus: int = 0, **spec: Any) -> Object:
    """A template without TPUs. Further keywords are pod spec fields: `priorityClassName="high"`."""
    resources: Object = {"requests": {"cpu": str(cores), "memory": memory}}
    if gpus:
        resources["limits"] = {fleet.GPU: str(gpus)}
    return _template(resources, spec)


def tpu(
    topology: str | None = "4x4",
    *,
    accelerator: str = fleet.V6E,
    chips: int = 4,
    sub_slice: str | None = None,
    **spec: Any,
) -> Object:
    """A template as GKE's guides write it. Further keywords are pod spec fields."""
    selector = {fleet.ACCELERATOR: accelerator} | ({fleet.TOPOLOGY: topology} if topology else {})
    resources = {"limits": {fleet.TPU: str(chips)}} if chips else {}
    template = _template(resources, merged({"nodeSelector": selector}, spec))
    return annotated(template, {fleet.SLICE_TOPOLOGY: sub_slice}) if sub_slice else template


def hosts_for(template: Object) -> int:
    """How many such pods fill the slice that the template names; 1 if it names none."""
    shape = template["metadata"]["annotations"].get(fleet.SLICE_TOPOLOGY)
    shape = shape or template["spec"].get("nodeSelector", {}).get(fleet.TOPOLOGY)
    chips = template["spec"]["containers"][0]["resources"].get("limits", {}).get(fleet.TPU)
    return max(1, fleet.chips_in(shape) // int(chips)) if shape and chips else 1


def pod(name: str, template: Object | None = None, app: str | None = None) -> Object:
    """One pod; by default it wants one core."""
    head = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}}
    return labelled(merged(template or cpu(), head), {APP: app or name})


def pods(name: str, count: int, template: Object | None = None) -> list[Object]:
    """Unrelated pods NAME-0, NAME-1 and so on."""
    return [pod(f"{name}-{i}", template, name) for i in range(count)]


def gang(name: str, template: Object | None = None, size: int | None = None) -> list[Object]:
    """Bare pods NAME-RANK under slicepack.io/gang. Without `size`, the shape gives it."""
    template = asking(labelled(template or tpu(), {GANG: name}), gang=name)
    if size:
        template = asking(template, gang_size=size)
    return [
        pod(f"{name}-{rank}", asking(template, rank=rank), name)
        for rank in range(size or hosts_for(template))
    ]


def gang_set(name: str, count: int, template: Object | None = None) -> list[Object]:
    """The bare pods of gangs NAME-0, NAME-1 and so on, under slicepack.io/gang-set."""
    template = asking(labelled(template or tpu(), {SET: name}), gang_set=name, gang_set_size=count)
    return [member for i in range(count) for member in gang(f"{name}-{i}", template)]


def with_missing_volume(item: Object) -> Object:
    """kube-scheduler refuses such a pod outright, without a call to slicepack."""
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "missing"}}
    return merged(item, {"spec": {"volumes": [volume]}})


def _marked(name: str, template: Object | None, count: int | None) -> tuple[Object, int]:
    template = template or tpu()
    hosts = hosts_for(template)
    count = hosts if count is None else count
    # Beyond one slice's worth, which pods belong together is for the test to check.
    marks = {APP: name, GANG: name} if hosts > 1 and count <= hosts else {APP: name}
    return labelled(template, marks | template["metadata"]["labels"]), count


def job(name: str, template: Object | None = None, count: int | None = None, **spec: Any) -> Object:
    """An Indexed Job; by default with one pod for each host of its slice."""
    template, count = _marked(name, template, count)
    base = {
        "completionMode": "Indexed",
        "completions": count,
        "parallelism": count,
        "backoffLimit": 1000,
        "template": merged(template, {"spec": {"restartPolicy": "Never"}}),
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name},
        "spec": base | spec,
    }


def _replicated(
    kind: str, name: str, template: Object | None, count: int | None, spec: Object
) -> Object:
    template, count = _marked(name, template, count)
    base = {"replicas": count, "selector": {"matchLabels": {APP: name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": base | spec}


def stateful_set(
    name: str, template: Object | None = None, count: int | None = None, **spec: Any
) -> Object:
    return _replicated("StatefulSet", name, template, count, {"serviceName": name} | spec)


def deployment(
    name: str, template: Object | None = None, count: int | None = None, **spec: Any
) -> Object:
    return _replicated("Deployment", name, template, count, spec)


def priority_class(name: str, value: int, preempts: bool = True) -> Object:
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": name},
        "value": value,
        "preemptionPolicy": "PreemptLowerPriority" if preempts else "Never",
    }


def disruption_budget(app: str, min_available: int) -> Object:
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": app},
        "spec": {"minAvailable": min_available, "selector": {"matchLabels": {APP: app}}},
    }
