"""Plays every node's kubelet: bound pods start running, and deleted pods go away."""

import http.client
import queue
import threading
from datetime import UTC, datetime

from harness.api import Api, ApiError
from harness.pods import Pod, PodWatch


class Kubelet:
    def __init__(self, api: Api) -> None:
        # Tests with hundreds of pods turn this off, which saves a write for each.
        self.starts_pods = True
        self.phase_when_deleted = "Failed"
        self._api = api
        self._held: frozenset[str] = frozenset()
        self._work: queue.SimpleQueue[Pod | None] = queue.SimpleQueue()
        self._closed = threading.Event()
        self.watch = PodWatch(api, self._work.put)
        self._thread = threading.Thread(target=self._run, name="kubelet", daemon=True)
        self._thread.start()

    def hold(self, *apps: str) -> None:
        """From now on, these workloads' deleted pods stay Terminating, as in a grace period."""
        self._held |= set(apps)

    def release(self, *apps: str) -> None:
        """Lets these workloads' pods, or all pods, finish terminating."""
        self._held = self._held - set(apps) if apps else frozenset()
        for pod in self.watch.current():
            if pod.terminating:
                self._work.put(pod)

    def set_phase(self, pod: Pod, phase: str) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        ready = {"type": "Ready", "status": str(phase == "Running"), "lastTransitionTime": now}
        status = {"phase": phase, "conditions": [ready]}
        if phase == "Running":
            status["startTime"] = now
        # The version is a precondition, so that a late "Running" never undoes an end.
        guard = "resourceVersion" if phase == "Running" else "uid"
        metadata = {guard: pod.raw["metadata"][guard]}
        self._api.patch(pod.raw, {"metadata": metadata, "status": status}, "status")

    def close(self) -> None:
        self._closed.set()
        self.watch.close()
        self._work.put(None)
        self._thread.join()

    def _run(self) -> None:
        while (pod := self._work.get()) and not self._closed.is_set():
            try:
                self._sync(pod)
            except (ApiError, OSError, http.client.HTTPException) as error:
                # If the pod has changed or gone, the watch brings the news.
                if not (isinstance(error, ApiError) and error.status in (404, 409, 422)):
                    self._closed.wait(0.2)
                    self._work.put(pod)

    def _sync(self, pod: Pod) -> None:
        if not pod.node:
            return
        if not pod.terminating:
            if pod.phase == "Pending" and self.starts_pods:
                self.set_phase(pod, "Running")
        elif pod.app not in self._held:
            if not pod.finished:
                self.set_phase(pod, self.phase_when_deleted)
            elif pod.raw["metadata"].get("deletionGracePeriodSeconds"):
                self._api.delete(pod.raw, grace=0)
