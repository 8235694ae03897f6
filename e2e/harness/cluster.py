"""One test's view of the cluster: a namespace, the schedulers, and things to do and wait for."""

import collections
import json
import re
import secrets
import subprocess
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from harness import fleet, invariants, workloads
from harness.api import KINDS, Object, in_parallel, path_to
from harness.control_plane import ControlPlane
from harness.kubelet import Kubelet
from harness.pods import Pod
from harness.process import Process, child_environment
from harness.schedulers import KubeScheduler, Slicepack, shipped_profile
from harness.tools import program
from harness.wait import TIMEOUT, until


class Cluster:
    """A context manager: leaving it stops slicepack and removes every object.

    kube-scheduler is left running for the next cluster, as it is slow to start. A workload is
    known by its `app`, the name that was given to its builder.
    """

    def __init__(
        self, plane: ControlPlane, slicepack: Slicepack, scheduler: KubeScheduler, namespace: str
    ) -> None:
        self.plane = plane
        self.api = plane.api
        self.slicepack = slicepack
        self.scheduler = scheduler
        self.namespace = namespace
        # Workloads that a test leaves partly bound on purpose, such as one that has lost a host.
        self.may_be_partial: set[str] = set()
        # The garbage collector must forget those kinds, which other tests take to be unknown.
        self.has_definitions = False
        self._adopted: list[Process] = []
        self._apiserver_starts = plane.apiserver.starts
        if namespace != "default":
            self.add_namespace(namespace)
        self.kubelet = Kubelet(self.api)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in [self.slicepack, *self._adopted]:
            process.kill()
        self.kubelet.close()
        plane = self.plane
        if plane.apiserver.starts != self._apiserver_starts or not plane.apiserver.running:
            # After an outage they back off for many seconds, which the next test would inherit.
            self.scheduler.kill()
            plane.controllers.kill()
        if self.has_definitions:
            plane.controllers.kill()
        if plane.etcd.running:
            if sum(len(plane.etcd.keys(f"/registry/{kind}/")) for kind in ("minions", "pods")) > 40:
                # A wipe is one etcd revision. A watcher that falls behind within it resumes after
                # it, and never hears of the remaining deletions.
                self.scheduler.kill()
                plane.controllers.kill()
            plane.wipe()

    # Processes

    def start(
        self,
        config: Object | None = None,
        *,
        scheduler: Object | None = None,
        flags: Sequence[str] = (),
        kubeconfig: Path | None = None,
    ) -> None:
        """Starts slicepack with this configuration, and kube-scheduler with the shipped one.

        `scheduler` is laid over the latter: `{"percentageOfNodesToScore": 100}`.
        """
        self.slicepack.configure(config, flags, kubeconfig)
        self.slicepack.restart()
        self.run_scheduler(workloads.merged(shipped_profile(self.slicepack), scheduler or {}))

    def run_scheduler(self, config: Object) -> None:
        """Has kube-scheduler run with exactly this configuration."""
        if not self.scheduler.running or self.scheduler.config != config:
            self.scheduler.configure(config)
            self.scheduler.restart()

    def adopt[P: Process](self, process: P) -> P:
        """Makes a further process end with the test, and show its log if the test fails."""
        process.clear_log()
        self._adopted.append(process)
        return process

    @property
    def processes(self) -> list[Process]:
        return [self.slicepack, *self._adopted, self.scheduler, *self.plane.processes]

    def kubectl(self, *arguments: str, stdin: str | None = None) -> str:
        command = [str(program("kubectl")), f"--kubeconfig={self.plane.kubeconfig}"]
        command += [f"--cache-dir={self.plane.folder}/kubectl", "-n", self.namespace, *arguments]
        done = subprocess.run(
            command, input=stdin, capture_output=True, text=True, env=child_environment()
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    # Changing the cluster

    def _in_namespace(self, item: Object) -> Object:
        if not KINDS[item["kind"]][2]:
            return item
        return item | {"metadata": {"namespace": self.namespace} | item["metadata"]}

    def add(self, *items: Object | Iterable[Object]) -> list[Object]:
        """Creates objects, and lists of them, in the order given; a long list goes in parallel."""
        created = []
        for item in items:
            batch = [self._in_namespace(each) for each in _listed(item)]
            created += in_parallel(self.api.create, batch, 8 if len(batch) > 32 else 1)
        return created

    def add_large_fleet(self, nodes: list[Object]) -> None:
        """Writes nodes straight to etcd, which is far cheaper than a request for each."""

        def entry(node: Object) -> tuple[str, bytes]:
            given = {"uid": str(uuid.uuid4()), "creationTimestamp": "2025-01-01T00:00:00Z"}
            stored = node | {"metadata": node["metadata"] | given}
            return f"/registry/minions/{node['metadata']['name']}", json.dumps(stored).encode()

        self.plane.etcd.write(map(entry, nodes))
        last = f"metadata.name={nodes[-1]['metadata']['name']}"
        until(
            lambda: self.api.list("Node", fieldSelector=last, resourceVersion="0"),
            "the API server's cache to have the nodes",
        )

    def add_namespace(self, name: str) -> None:
        self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})

    def delete(self, *items: Object | Pod | Iterable[Object | Pod]) -> None:
        """Deletes objects, with what they own. Bound pods go through the kubelet."""
        for item in items:
            for each in [item] if isinstance(item, dict | Pod) else item:
                self.api.delete(each.raw if isinstance(each, Pod) else self._in_namespace(each))

    def finish(self, app: str, phase: str = "Succeeded") -> None:
        """Ends the workload's bound pods."""
        for pod in self.bound(app):
            self.kubelet.set_phase(pod, phase)

    def patch_node(self, name: str, change: Object, subresource: str = "") -> None:
        self.api.patch({"kind": "Node", "metadata": {"name": name}}, change, subresource)

    def set_ready(self, name: str, ready: bool) -> None:
        """Sets a node's condition, and the taint that the node controller derives from it."""
        taint = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}
        taints = self.api.get("Node", name)["spec"].get("taints", [])
        taints = [each for each in taints if each != taint] + ([] if ready else [taint])
        self.patch_node(name, {"status": fleet.ready_status(ready)}, "status")
        self.patch_node(name, {"spec": {"taints": taints}})

    # Looking

    def read(self, item: Object) -> Object:
        """The object as it is now."""
        return self.api.request("GET", path_to(self._in_namespace(item)))

    def nodes(self) -> dict[str, Object]:
        return {node["metadata"]["name"]: node for node in self.api.list("Node")}

    def pods(self, *apps: str) -> list[Pod]:
        """These workloads' pods, or all, that are neither terminating nor finished; by name."""
        pods = [pod for pod in self.kubelet.watch.current() if pod.live and _is_of(pod, apps)]
        return sorted(pods, key=lambda pod: (len(pod.name), pod.name))

    def bound(self, *apps: str) -> list[Pod]:
        return [pod for pod in self.pods(*apps) if pod.node]

    def terminating(self, *apps: str) -> list[Pod]:
        return [p for p in self.kubelet.watch.current() if p.terminating and _is_of(p, apps)]

    def history(self, *apps: str) -> list[Pod]:
        """Every version that these workloads' pods have had, oldest first."""
        return [pod for pod in self.kubelet.watch.history() if _is_of(pod, apps)]

    def ever_bound(self, *apps: str) -> set[str]:
        """The names of the pods that have had a node at any time."""
        return {pod.name for pod in self.history(*apps) if pod.node}

    def evicted(self) -> dict[str, int]:
        """For each workload, how many of its pods have been marked for eviction or deleted."""
        hit = [
            pod for pod in self.history() if pod.terminating or pod.condition("DisruptionTarget")
        ]
        apps = {pod.uid: pod.app for pod in hit if not pod.app.startswith("stir-")}
        return dict(collections.Counter(apps.values()))

    def slices_of(self, pods: Iterable[Pod]) -> set[str | None]:
        nodes = self.nodes()
        return {invariants.slice_of(pod, nodes) for pod in pods}

    def events(self, reason: str | None = None) -> list[Object]:
        events = self.api.list("Event", self.namespace)
        return [event for event in events if reason in (None, event["reason"])]

    def gang(self, app: str) -> Object:
        """slicepack's entry in /api/v1/gangs for the workload's first gang."""
        ours = {(pod.namespace, pod.name) for pod in self.pods(app)}
        for gang in self.slicepack.gangs():
            if any((gang["namespace"], member["name"]) in ours for member in gang["members"]):
                return gang
        raise AssertionError(f"slicepack lists no gang for {app}")

    # Waiting

    def wait_bound(self, app: str, count: int = 4, timeout: float = TIMEOUT) -> list[Pod]:
        """Until exactly `count` of the workload's live pods are bound."""

        def probe() -> list[Pod]:
            bound = self.bound(app)
            assert len(bound) == count, f"{len(bound)} are"
            return bound

        return until(probe, f"{count} pods of {app} to be bound", timeout)

    def wait_whole(self, app: str, count: int = 4, timeout: float = TIMEOUT) -> str:
        """As `wait_bound`; asserts that they are in one slice, and returns its name."""
        pods = self.wait_bound(app, count, timeout)
        name, *others = self.slices_of(pods)
        assert name and not others, f"{app} is not in one slice: {pods}"
        return name

    def wait_reserved(self, app: str, count: int = 4) -> None:
        """Until the gang has not started, and `count` of its pods have a planned host."""

        def probe() -> bool:
            gang = self.gang(app)
            planned = sum(bool(member["node"]) for member in gang["members"])
            assert (gang["state"], planned) == ("reserved", count), (gang["state"], planned)
            return True

        until(probe, f"room to be reserved for {count} pods of {app}")

    def wait_gone(self, *apps: str) -> None:
        """Until no pod of these workloads is live or terminating."""
        until(lambda: not self.pods(*apps) and not self.terminating(*apps), f"{apps} to go")

    def wait_gang(self, app: str, state: str | None = None, reason: str = "") -> Object:
        """Until the gang is in that state, with a reason that matches the regular expression."""

        def probe() -> Object:
            gang = self.gang(app)
            seen = f"it is {gang['state']}: {gang['reason']}"
            assert state in (None, gang["state"]) and re.search(reason, gang["reason"] or ""), seen
            return gang

        return until(probe, f"gang {app} to be {state or 'known'} /{reason}/")

    def wait_pending(self, app: str, count: int = 4, reason: str = "") -> list[Pod]:
        """Until `count` pods are Unschedulable and hold nothing, and one's message matches."""

        def probe() -> list[Pod]:
            pods = self.pods(app)
            idle = [pod for pod in pods if pod.unschedulable and not pod.node and not pod.nominated]
            assert len(idle) == len(pods) == count, pods
            assert any(re.search(reason, pod.message) for pod in pods), pods[0].message
            return pods

        return until(probe, f"{count} pods of {app} to be unschedulable /{reason}/")

    def wait_event(self, reason: str, message: str = "", on: str | None = None) -> Object:
        """Until there is such an event, if `on` is given on the pod of that name."""

        def probe() -> Object:
            events = self.events(reason)
            for event in events:
                name = event["involvedObject"]["name"]
                if on in (None, name) and re.search(message, event["message"]):
                    return event
            raise AssertionError([(e["involvedObject"]["name"], e["message"]) for e in events])

        return until(probe, f"an event {reason} /{message}/ on {on or 'any pod'}")

    def stir(self) -> None:
        """Returns once both schedulers have seen every change so far, and had cause to act again.

        It adds a node, which wakes each pod that slicepack rejected, and runs a pod there. After
        it a test can assert that something has *not* happened, without sleeping.
        """
        name = f"stir-{secrets.token_hex(4)}"
        tolerations = [{"key": name, "operator": "Exists"}]
        template = workloads.cpu(0, tolerations=tolerations, nodeSelector={fleet.HOSTNAME: name})
        node, pod = self.add(fleet.node(name, cpu=0, taint=name), workloads.pod(name, template))
        self.wait_bound(name, 1)
        self.api.delete(pod, grace=0)
        self.api.delete(node)
        until(lambda: not self.pods(name), "the probe pod to go")

    def check(self) -> None:
        """Asserts that nothing crashed, and that the cluster settles with no gang at fault."""
        for process in self.processes:
            assert not process.crashed, f"{process.name} exited with {process.exit_code}"

        def settled() -> bool:
            pods = [Pod(item) for item in self.api.list("Pod")]
            nodes = self.nodes() if any(pod.node for pod in pods) else {}
            found = invariants.violations(pods, nodes, self.may_be_partial)
            assert not found, "\n".join(found[:10])
            return True

        until(settled, "the cluster to settle")


def _listed(item: Object | Iterable[Object]) -> Iterable[Object]:
    return [item] if isinstance(item, dict) else item


def _is_of(pod: Pod, apps: Sequence[str]) -> bool:
    return not apps or pod.app in apps
