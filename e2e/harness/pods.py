"""Pods as the API server shows them, and a watch that keeps a copy of them all."""

import contextlib
import http.client
import json
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness.api import Api, ApiError, Object

# Marks that the builders put on pods. slicepack reads none of them.
APP = "e2e.test/app"  # The name by which a test asks for a workload's pods.
GANG = "e2e.test/gang"  # Pods that must be whole.
SET = "e2e.test/set"  # Gangs that must start together.


@dataclass(frozen=True)
class Pod:
    """One version of a pod."""

    raw: Object

    def _field(self, section: str, key: str, default: Any = "") -> Any:
        return self.raw.get(section, {}).get(key, default)

    @property
    def name(self) -> str:
        return str(self._field("metadata", "name"))

    @property
    def namespace(self) -> str:
        return str(self._field("metadata", "namespace"))

    @property
    def uid(self) -> str:
        return str(self._field("metadata", "uid"))

    @property
    def labels(self) -> dict[str, str]:
        return dict(self._field("metadata", "labels", {}))

    @property
    def annotations(self) -> dict[str, str]:
        return dict(self._field("metadata", "annotations", {}))

    @property
    def app(self) -> str:
        return self.labels.get(APP, "")

    @property
    def node(self) -> str:
        return str(self._field("spec", "nodeName"))

    @property
    def nominated(self) -> str:
        """The node that is held for it, while it is unbound."""
        return "" if self.node else str(self._field("status", "nominatedNodeName"))

    @property
    def phase(self) -> str:
        return str(self._field("status", "phase"))

    @property
    def terminating(self) -> bool:
        return bool(self._field("metadata", "deletionTimestamp"))

    @property
    def finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def live(self) -> bool:
        return not self.terminating and not self.finished

    def condition(self, kind: str) -> Object:
        """Empty if the pod has no such condition."""
        conditions = self._field("status", "conditions", [])
        return next((each for each in conditions if each["type"] == kind), {})

    @property
    def unschedulable(self) -> bool:
        return self.condition("PodScheduled").get("reason") == "Unschedulable"

    @property
    def message(self) -> str:
        """Why kube-scheduler last failed to place it; it quotes slicepack's filter reply."""
        return str(self.condition("PodScheduled").get("message", ""))

    def __repr__(self) -> str:
        state = "Terminating" if self.terminating else self.phase
        place = f"nominated to {self.nominated}" if self.nominated else "unbound"
        return f"<{self.name} {state} {f'on {self.node}' if self.node else place}>"


class PodWatch:
    """Follows every pod in the cluster on a thread of its own, across API server restarts."""

    def __init__(self, api: Api, on_change: Callable[[Pod], None] = lambda _: None) -> None:
        self._api = api
        self._on_change = on_change
        self._lock = threading.Lock()
        self._pods: dict[str, Pod] = {}
        self._history: list[Pod] = []
        self._socket: socket.socket | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pod-watch", daemon=True)
        self._thread.start()

    def current(self) -> list[Pod]:
        with self._lock:
            return list(self._pods.values())

    def history(self) -> list[Pod]:
        """Every version of every pod that was seen, oldest first."""
        with self._lock:
            return list(self._history)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            if self._socket:
                with contextlib.suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()

    def _run(self) -> None:
        while not self._closed.is_set():
            with contextlib.suppress(OSError, ValueError, ApiError, http.client.HTTPException):
                self._follow(self._list())
            self._closed.wait(0.2)

    def _list(self) -> str:
        reply = self._api.request("GET", "/api/v1/pods")
        pods = [Pod(item | {"kind": "Pod"}) for item in reply["items"]]
        with self._lock:
            self._pods = {pod.uid: pod for pod in pods}
            self._history += pods
        for pod in pods:
            self._on_change(pod)
        return str(reply["metadata"]["resourceVersion"])

    def _follow(self, version: str) -> None:
        with contextlib.closing(self._api.connect(timeout=None)) as connection:
            path = f"/api/v1/pods?watch=1&resourceVersion={version}"
            connection.request("GET", path, headers=self._api.headers)
            with self._lock:
                if self._closed.is_set():
                    return
                self._socket = connection.sock
            for line in connection.getresponse():
                event = json.loads(line)
                if event.get("type", "ERROR") == "ERROR":
                    return
                event["object"]["metadata"].pop("managedFields", None)
                pod = Pod(event["object"])
                with self._lock:
                    self._history.append(pod)
                    if event["type"] == "DELETED":
                        self._pods.pop(pod.uid, None)
                        continue
                    self._pods[pod.uid] = pod
                self._on_change(pod)
