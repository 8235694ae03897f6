"""GKE's dynamic slicing, played against the real API server.

GKE's own controller and CRD cannot run here. The CRD below is our own, written from the documented
fields, and `SliceController` does what GKE's documentation says that its controller does.
"""

import contextlib
import threading
from datetime import UTC, datetime
from typing import Self

from harness import fleet, workloads
from harness.api import Api, ApiError, Object, path_of, path_to
from harness.wait import until

CUBE = "4x4x4"
SHAPES = ("2x2x1", "2x2x2", "2x2x4", "2x4x4", CUBE)
FINALIZER = "accelerator.gke.io/slice-finalizer"

_TEXT = {"type": "string"}
_SPEC = {
    "type": "object",
    "required": ["type", "topology", "partitionIds"],
    "properties": {
        "type": _TEXT | {"enum": [fleet.TPU7X]},
        "topology": _TEXT,
        "partitionIds": {"type": "array", "minItems": 1, "items": _TEXT},
    },
    "x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "is immutable"}],
}
_NAME = _TEXT | {"maxLength": 49, "pattern": "^[a-z]([-a-z0-9]*[a-z0-9])?$"}
_SCHEMA = {
    "type": "object",
    "properties": {
        "metadata": {"type": "object", "properties": {"name": _NAME}},
        "spec": _SPEC,
        "status": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    },
}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "slices.accelerator.gke.io"},
    "spec": {
        "group": "accelerator.gke.io",
        "scope": "Cluster",
        "names": {"kind": "Slice", "plural": "slices"},
        "versions": [
            {
                "name": "v1beta1",
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": _SCHEMA},
            }
        ],
    },
}


def cube(name: str, block: str = "a") -> list[Object]:
    """Sixteen hosts in no slice. The cube's partition is NAME-4x4x4-0."""
    labels = {fleet.TOPOLOGY_MODE: "PROVISION_ONLY", fleet.BLOCK: block}
    hosts = fleet.tpu_pool(name, CUBE, accelerator=fleet.TPU7X, labels=labels)
    for host in hosts:
        del host["metadata"]["labels"][fleet.TOPOLOGY]
    return fleet.with_sub_slices(hosts, *SHAPES)


def template(topology: str, **spec: object) -> Object:
    """A pod as GKE's guide to dynamic slicing writes it."""
    plain = workloads.tpu(topology, accelerator=fleet.TPU7X)
    shaped = workloads.annotated(plain, {fleet.SLICE_TOPOLOGY: topology})
    return workloads.merged(shaped, {"spec": spec})


def slice_object(name: str, topology: str, *partitions: str) -> Object:
    return {
        "apiVersion": "accelerator.gke.io/v1beta1",
        "kind": "Slice",
        "metadata": {"name": name},
        "spec": {"type": fleet.TPU7X, "topology": topology, "partitionIds": list(partitions)},
    }


def _partition_shape(item: Object) -> str:
    topology: str = item["spec"]["topology"]
    return topology if topology in SHAPES else CUBE


class SliceController:
    """A context manager that installs the CRD. A new Slice becomes ready, and then labels its
    nodes; a deleted one takes the labels off, and then goes.
    """

    def __init__(self, api: Api) -> None:
        self.activates = True
        self.labels_nodes = True
        self.failing: set[str] = set()  # Partitions.
        self.seen: dict[str, Object] = {}  # Every Slice there has been, by UID.
        self.faults: list[str] = []  # What a client of GKE's must never do.
        self._api = api
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="slice-controller", daemon=True)

    def __enter__(self) -> Self:
        self._api.create(CRD)
        until(self._is_served, "the Slice kind to be served")
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join()

    def slices(self) -> list[Object]:
        return self._api.list("Slice")

    def wait_formed(self, *names: str) -> None:
        """Until every host of these Slices has its labels."""

        def are_labelled() -> bool:
            return all(
                host["metadata"]["labels"].get(fleet.DYNAMIC_SLICE) == name
                for name in names
                for host in self._hosts_of(self._api.get("Slice", name))
            )

        until(are_labelled, f"{names} to be formed")

    def report(self, name: str, state: str, status: str | None = None) -> None:
        """Sets the reason of a Slice's Ready condition. By default only ACTIVE is True."""
        self._set_state(self._api.get("Slice", name), state, status)

    def report_partition(self, name: str, state: str) -> None:
        """Sets the state label of the partitions that a Slice is formed from."""
        item = self._api.get("Slice", name)
        key = fleet.sub_slice_label(fleet.TPU7X, _partition_shape(item), "state")
        for host in self._hosts_of(item):
            self._api.patch(host, {"metadata": {"labels": {key: state}}})

    def _is_served(self) -> bool:
        with contextlib.suppress(ApiError):
            return self.slices() == []
        return False

    def _run(self) -> None:
        while not self._closed.wait(0.05):
            # Whatever has changed under it is seen in the next turn.
            with contextlib.suppress(ApiError, OSError):
                for each in self.slices():
                    self._sync(each)

    def _hosts_of(self, item: Object) -> list[Object]:
        spec = item["spec"]
        key = fleet.sub_slice_label(fleet.TPU7X, _partition_shape(item))
        return self._api.list("Node", labelSelector=f"{key} in ({','.join(spec['partitionIds'])})")

    def _label(self, hosts: list[Object], name: str | None, topology: str | None) -> None:
        for host in hosts:
            labels = {fleet.DYNAMIC_SLICE: name, fleet.TOPOLOGY: topology}
            self._api.patch(host, {"metadata": {"labels": labels}})

    def _set_state(self, item: Object, state: str, status: str | None = None) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        ready = {
            "type": "Ready",
            "status": status or str(state == "ACTIVE"),
            "reason": state,
            "lastTransitionTime": now,
        }
        self._api.request("PATCH", path_to(item, "status"), {"status": {"conditions": [ready]}})

    def _set_finalizers(self, item: Object, *finalizers: str) -> None:
        metadata = {"uid": item["metadata"]["uid"], "finalizers": list(finalizers)}
        self._api.request("PATCH", path_to(item), {"metadata": metadata})

    def _admit(self, item: Object) -> None:
        hosts = self._hosts_of(item)
        names = {host["metadata"]["name"] for host in hosts}
        others = [
            each for each in self.slices() if each["metadata"]["uid"] != item["metadata"]["uid"]
        ]
        taken = {host["metadata"]["name"] for each in others for host in self._hosts_of(each)}
        blocks = {host["metadata"]["labels"][fleet.BLOCK] for host in hosts}
        if (
            names & taken
            or len(blocks) != 1
            or 4 * len(names) != fleet.chips_in(item["spec"]["topology"])
        ):
            self.faults.append(f"cannot be formed: {item['spec']}")
        self._set_finalizers(item, FINALIZER)
        self._set_state(item, "ACTIVATING")
        self.seen[item["metadata"]["uid"]] = item

    def _dissolve(self, item: Object) -> None:
        name = item["metadata"]["name"]
        hosts = self._api.list("Node", labelSelector=f"{fleet.DYNAMIC_SLICE}={name}")
        names = {host["metadata"]["name"] for host in hosts}
        active = self._api.request("GET", path_of("Pod"))["items"]
        if any(
            pod["spec"].get("nodeName") in names
            and pod["status"]["phase"] in ("Pending", "Running")
            for pod in active
        ):
            self.faults.append(f"{name} was deleted under a pod")
        self._set_state(item, "DEACTIVATING")
        self._label(hosts, None, None)
        self._set_finalizers(item)

    def _sync(self, item: Object) -> None:
        metadata, spec = item["metadata"], item["spec"]
        state = item.get("status", {}).get("conditions", [{}])[0].get("reason")
        if "deletionTimestamp" in metadata:
            self._dissolve(item)
        elif metadata["uid"] not in self.seen:
            self._admit(item)
        elif state == "ACTIVATING" and self.activates:
            self._set_state(
                item,
                "SliceCreationFailed" if self.failing & set(spec["partitionIds"]) else "ACTIVE",
            )
        elif state == "ACTIVE" and self.labels_nodes:
            bare = [
                host
                for host in self._hosts_of(item)
                if fleet.DYNAMIC_SLICE not in host["metadata"]["labels"]
            ]
            self._label(bare, metadata["name"], spec["topology"])
