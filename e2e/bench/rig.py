"""The cluster that the benchmarks share, and the instruments on it.

No controller or kubelet runs, so that the API server's time goes to scheduling alone.
"""

import contextlib
import socket
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from harness import fleet, invariants
from harness.api import Object, in_parallel
from harness.control_plane import ControlPlane
from harness.pods import GANG, Pod
from harness.schedulers import KubeScheduler, Slicepack, shipped_profile
from harness.stored_state import StoredState
from harness.tools import HarnessError
from harness.wait import until
from harness.web import samples

ALONE, OURS = "kube-scheduler alone", "slicepack"
PODS = "/registry/pods/default/"
PATIENCE = 1800  # Seconds without a sign of progress.


def _pool_of(node: Object) -> str:
    return str(node["metadata"]["labels"][fleet.POOL])


class Bindings:
    """Counts pods as they get a node.

    It watches in protobuf, which the API server encodes for kube-scheduler anyway, and decodes
    only each event's type: so it adds the same small load to every arm.
    """

    def __init__(self, plane: ControlPlane, namespace: str = "") -> None:
        self._api = plane.api
        self._path = f"/api/v1/namespaces/{namespace}/pods" if namespace else "/api/v1/pods"
        self._since = self._api.request("GET", "/api/v1/pods?limit=1")["metadata"][
            "resourceVersion"
        ]
        self._wanted = 0
        self._closed = False
        self._open()

    def _open(self) -> None:
        self._connection = self._api.connect(timeout=PATIENCE)
        self._connection.request(
            "GET",
            f"{self._path}?watch=1&resourceVersion={self._since}&fieldSelector=spec.nodeName!%3D",
            headers=self._api.headers | {"Accept": "application/vnd.kubernetes.protobuf"},
        )
        self._socket = self._connection.sock
        self._stream = self._connection.getresponse()
        self._seen = 0

    def wait(self, count: int) -> float:
        """The time at which this many more pods had been bound."""
        self._wanted += count
        while left := self._wanted - self._seen:
            try:
                frame = self._stream.read(int.from_bytes(self._stream.read(4)))
            except TimeoutError:
                raise HarnessError(f"{left} pods are still not bound") from None
            if self._closed or self._stream.status != 200 or frame[2:7] == b"ERROR":
                raise HarnessError(f"the watch ended with {left} pods to go")
            self._seen += frame[2:7] == b"ADDED"
            # A busy API server drops a watch that falls behind. The next one counts afresh.
            if not frame:
                self._connection.close()
                self._open()
        return time.monotonic()

    def close(self) -> None:
        self._closed = True
        # Shutting down wakes a thread that is still in `wait`.
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._connection.close()


class Rig:
    def __init__(self, plane: ControlPlane, scale: float, rounds: int, direct: bool) -> None:
        self.plane = plane
        self.rounds = rounds
        self.direct = direct
        self.slicepack = Slicepack(plane)
        self.scheduler = KubeScheduler(plane)
        self.nodes: dict[str, Object] = {}
        self._scale = scale

    def scaled(self, full: int) -> int:
        return max(1, round(full * self._scale))

    def set_fleet(self, special: list[Object] | None = None, slices: int | None = None) -> None:
        """The special nodes, and slices of 16 hosts: by default up to 4,992 nodes in all.

        Only changed pools are touched.
        """
        special = special or []
        count = slices or max(1, self.scaled(312) - len(special) // 16)
        wanted = fleet.slices(count, "8x8") + special
        have = {_pool_of(node) for node in self.nodes.values()}
        for pool in have - {_pool_of(node) for node in wanted}:
            self.plane.etcd.delete_prefix(f"/registry/minions/{pool}-")
        in_parallel(self._post_node, [node for node in wanted if _pool_of(node) not in have])
        self.nodes = {node["metadata"]["name"]: node for node in wanted}

    def _post_node(self, node: Object) -> None:
        self.plane.api.send("POST", "/api/v1/nodes", node)

    def create(self, pods: Iterable[Object]) -> None:
        path = "/api/v1/namespaces/default/pods"
        in_parallel(lambda pod: self.plane.api.send("POST", path, pod), pods)

    def record(self, pods: list[Object]) -> dict[str, bytes]:
        """The pods as etcd stores them, for `restore`, which is far quicker than creating them."""
        self.reset()
        self.create(pods)
        return self.plane.etcd.read(PODS)

    def restore(self, entries: Iterable[tuple[str, bytes]]) -> None:
        self.plane.etcd.write(entries)
        self._catch_up()

    def reset(self) -> None:
        self.stop()
        self.plane.wipe_workloads()
        StoredState(self.plane.api).delete()
        self._catch_up()

    def _catch_up(self) -> None:
        """Until the API server's cache has digested what was written behind its back."""
        probe = {"name": "probe", "namespace": "kube-system"}
        spec = {"schedulerName": "none", "containers": [{"name": "main", "image": "none"}]}
        pod = self.plane.api.create({"kind": "Pod", "metadata": probe, "spec": spec})

        def cached() -> list[Object]:
            return self.plane.api.list("Pod", "kube-system", resourceVersion="0")

        until(lambda: _has(cached(), pod), "the API server's cache", PATIENCE)
        self.plane.api.delete(pod, grace=0)

    def launch(self, arm: str, head_start: bool = False) -> None:
        """Starts the processes together, as a pod does; or lets slicepack get ready first."""
        if arm == OURS:
            self.slicepack.configure({"directBinding": self.direct})
            self.slicepack.start(wait=head_start)
        self.scheduler.configure(shipped_profile(self.slicepack if arm == OURS else None))
        self.scheduler.start(wait=False)

    def start(self, arm: str) -> None:
        """Returns once the arm's processes are ready."""
        self.launch(arm, head_start=True)
        self.scheduler.wait_ready()

    def stop(self) -> None:
        self.scheduler.kill()
        self.slicepack.kill()

    @contextlib.contextmanager
    def bindings(self, namespace: str = "") -> Iterator[Bindings]:
        with contextlib.closing(Bindings(self.plane, namespace)) as bindings:
            yield bindings

    def writes(self) -> Counter[str]:
        """Writes to pods, events and the state so far, the creation and deletion of pods aside."""
        text = self.plane.api.send("GET", "/metrics").decode()
        found: Counter[str] = Counter()
        for labels, value in samples(text, "apiserver_request_total"):
            kind = labels["subresource"] if labels["resource"] == "pods" else labels["resource"]
            if (labels["verb"], kind) == ("APPLY", "configmaps"):
                found["state"] += int(value)
            elif labels["verb"] in ("POST", "PUT", "PATCH") and kind in (
                "binding",
                "status",
                "events",
            ):
                found[kind] += int(value)
        return found

    def writes_since(self, before: Counter[str]) -> Counter[str]:
        """Waits for the writes that trail the last binding, such as events."""
        now = self.writes()
        while True:
            time.sleep(0.2)
            earlier, now = now, self.writes()
            if now == earlier:
                return now - before

    def split_gangs(self, arm: str) -> int:
        """How many gangs are split. For slicepack, any fault ends the benchmark."""
        pods = [Pod(item) for item in self.plane.api.list("Pod", "default")]
        if arm == OURS and (faults := invariants.violations(pods, self.nodes)):
            raise HarnessError(f"{len(faults)} faults, such as: {faults[0][:500]}")
        slices = defaultdict(set)
        for pod in pods:
            if pod.node and GANG in pod.labels:
                slices[pod.labels[GANG]].add(invariants.slice_of(pod, self.nodes))
        return sum(len(names) > 1 for names in slices.values())


def _has(items: list[Object], pod: Object) -> bool:
    return any(item["metadata"]["uid"] == pod["metadata"]["uid"] for item in items)
