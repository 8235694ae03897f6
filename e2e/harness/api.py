"""A small Kubernetes client. Objects are plain dictionaries. Thread-safe."""

import http.client
import json
import queue
import select
import ssl
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlencode

from harness.wait import TIMEOUT

type Object = dict[str, Any]

# Kind: (API path, plural, whether it is namespaced).
KINDS = {
    "CSINode": ("apis/storage.k8s.io/v1", "csinodes", False),
    "ClusterRole": ("apis/rbac.authorization.k8s.io/v1", "clusterroles", False),
    "ClusterRoleBinding": ("apis/rbac.authorization.k8s.io/v1", "clusterrolebindings", False),
    "ConfigMap": ("api/v1", "configmaps", True),
    "CustomResourceDefinition": (
        "apis/apiextensions.k8s.io/v1",
        "customresourcedefinitions",
        False,
    ),
    "Deployment": ("apis/apps/v1", "deployments", True),
    "DeviceTaintRule": ("apis/resource.k8s.io/v1alpha3", "devicetaintrules", False),
    "Event": ("api/v1", "events", True),
    "JAXJob": ("apis/kubeflow.org/v1", "jaxjobs", True),
    "Job": ("apis/batch/v1", "jobs", True),
    "JobSet": ("apis/jobset.x-k8s.io/v1alpha2", "jobsets", True),
    "LeaderWorkerSet": ("apis/leaderworkerset.x-k8s.io/v1", "leaderworkersets", True),
    "Lease": ("apis/coordination.k8s.io/v1", "leases", True),
    "MPIJob": ("apis/kubeflow.org/v2beta1", "mpijobs", True),
    "Namespace": ("api/v1", "namespaces", False),
    "Node": ("api/v1", "nodes", False),
    "PersistentVolume": ("api/v1", "persistentvolumes", False),
    "PersistentVolumeClaim": ("api/v1", "persistentvolumeclaims", True),
    "Pod": ("api/v1", "pods", True),
    "PodDisruptionBudget": ("apis/policy/v1", "poddisruptionbudgets", True),
    "PriorityClass": ("apis/scheduling.k8s.io/v1", "priorityclasses", False),
    "PyTorchJob": ("apis/kubeflow.org/v1", "pytorchjobs", True),
    "RayCluster": ("apis/ray.io/v1", "rayclusters", True),
    "Role": ("apis/rbac.authorization.k8s.io/v1", "roles", True),
    "RoleBinding": ("apis/rbac.authorization.k8s.io/v1", "rolebindings", True),
    "ServiceAccount": ("api/v1", "serviceaccounts", True),
    "Slice": ("apis/accelerator.gke.io/v1beta1", "slices", False),
    "StatefulSet": ("apis/apps/v1", "statefulsets", True),
    "StorageClass": ("apis/storage.k8s.io/v1", "storageclasses", False),
    "VolumeAttachment": ("apis/storage.k8s.io/v1", "volumeattachments", False),
    "Workload": ("apis/kueue.x-k8s.io/v1beta2", "workloads", True),
}


def use_devices_api(version: str) -> None:
    """Adds the kinds of dynamic resource allocation, whose version depends on the cluster's."""
    group = f"apis/resource.k8s.io/{version}"
    KINDS["DeviceClass"] = (group, "deviceclasses", False)
    KINDS["ResourceClaim"] = (group, "resourceclaims", True)
    KINDS["ResourceClaimTemplate"] = (group, "resourceclaimtemplates", True)
    KINDS["ResourceSlice"] = (group, "resourceslices", False)


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


def path_of(kind: str, namespace: str | None = None, *rest: str) -> str:
    """`path_of("Pod", "ns", "name", "status")`. Without a namespace: all namespaces."""
    group, plural, namespaced = KINDS[kind]
    scope = ["namespaces", namespace] if namespaced and namespace else []
    return "/".join(["", group, *scope, plural, *filter(None, rest)])


def path_to(item: Object, subresource: str = "") -> str:
    metadata = item["metadata"]
    return path_of(item["kind"], metadata.get("namespace"), metadata["name"], subresource)


def in_parallel[T, R](work: Callable[[T], R], items: Iterable[T], threads: int = 8) -> list[R]:
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


class Api:
    def __init__(self, port: int, tls: ssl.SSLContext, token: str) -> None:
        self._port = port
        self._tls = tls
        self.headers = {"Authorization": f"Bearer {token}"}
        self._idle: queue.LifoQueue[http.client.HTTPSConnection] = queue.LifoQueue()

    def connect(self, timeout: float | None = 2 * TIMEOUT) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(
            "127.0.0.1", self._port, timeout=timeout, context=self._tls
        )

    def _borrow(self) -> http.client.HTTPSConnection:
        try:
            connection = self._idle.get_nowait()
        except queue.Empty:
            return self.connect()
        if connection.sock:
            poll = select.poll()
            poll.register(connection.sock, select.POLLIN)
            if poll.poll(0):  # An idle connection is readable only once the server has closed it.
                connection.close()
        return connection

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def send(self, method: str, path: str, body: object = None, patch: str = "merge") -> bytes:
        """One request; raises ApiError unless it succeeds."""
        syntax = "yaml" if patch == "apply" else "json"
        kind = f"application/{patch}-patch+{syntax}" if method == "PATCH" else "application/json"
        data = None if body is None else json.dumps(body).encode()
        connection = self._borrow()
        try:
            connection.request(method, path, data, self.headers | {"Content-Type": kind})
            response = connection.getresponse()
            reply = response.read()
        except BaseException:
            connection.close()
            raise
        self._idle.put(connection)
        if response.status >= 300:
            raise ApiError(response.status, f"{method} {path}: {reply.decode()[:600]}")
        return reply

    def request(self, method: str, path: str, body: object = None, patch: str = "merge") -> Object:
        reply: Object = json.loads(self.send(method, path, body, patch))
        return reply

    def create(self, item: Object) -> Object:
        return self.request("POST", path_of(item["kind"], item["metadata"].get("namespace")), item)

    def get(self, kind: str, name: str, namespace: str | None = None) -> Object:
        return self.request("GET", path_of(kind, namespace, name))

    def list(self, kind: str, namespace: str | None = None, **query: str) -> list[Object]:
        reply = self.request("GET", f"{path_of(kind, namespace)}?{urlencode(query)}")
        return [item | {"kind": kind} for item in reply["items"]]

    def patch(self, item: Object, change: Object, subresource: str = "") -> Object:
        """A strategic merge patch: conditions merge by type, and None removes a key."""
        return self.request("PATCH", path_to(item, subresource), change, "strategic-merge")

    def delete(self, item: Object, grace: int | None = None) -> None:
        """Deletes the object and what it owns, but not a successor of the same name."""
        options: Object = {"propagationPolicy": "Background", "gracePeriodSeconds": grace}
        if uid := item["metadata"].get("uid"):
            options["preconditions"] = {"uid": uid}
        try:
            self.send("DELETE", path_to(item), options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    def bind(self, pod: Object, node: str) -> None:
        """Binds a pod as some other scheduler would."""
        binding = {"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": node}}
        self.send("POST", path_to(pod, "binding"), binding)
