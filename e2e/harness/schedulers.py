"""slicepack and kube-scheduler, as processes."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import ClassVar

import yaml

from harness.api import Object
from harness.control_plane import ControlPlane
from harness.process import Process, free_port
from harness.tools import ROOT, program, slicepack_program
from harness.wait import until
from harness.web import Reply, fetch, total


class Slicepack(Process):
    """`slicepack serve`. Its ports stay the same across restarts."""

    # Under every configuration, of every replica.
    defaults: ClassVar[Object] = {}

    def __init__(self, plane: ControlPlane, name: str = "slicepack") -> None:
        super().__init__(name, [], plane.folder, self.is_ready)
        self.port = free_port()
        self.metrics_port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.config_path = plane.folder / f"{name}.yaml"
        self.program: Path | None = None  # Another build than the one under test.
        self._plane = plane

    def config_text(self, config: Object | None = None) -> str:
        head = {"apiVersion": "slicepack.io/v1alpha1", "kind": "Config"}
        return yaml.safe_dump(head | self.defaults | (config or {}))

    def reload(self, config: Object) -> None:
        """Changes the running process's configuration file, and waits until it has taken that."""
        before = self.metric("config_reloads_total")
        self.config_path.write_text(self.config_text(config))
        until(lambda: self.metric("config_reloads_total") > before, "the file to be read again")

    def configure(
        self,
        config: Object | None = None,
        flags: Sequence[str] = (),
        kubeconfig: Path | None = None,
    ) -> None:
        """For the next start. `config` is the configuration file's content."""
        plane = self._plane
        self.config_path.write_text(self.config_text(config))
        self.command = [
            str(self.program or slicepack_program()),
            "serve",
            f"--config={self.config_path}",
            f"--kubeconfig={kubeconfig or plane.credentials.kubeconfig('slicepack', plane.url)}",
            f"--listen=127.0.0.1:{self.port}",
            f"--metrics-listen=127.0.0.1:{self.metrics_port}",
            *flags,
        ]

    def is_ready(self) -> bool:
        return fetch(self.metrics_port, "/readyz").status == 200

    def call(self, path: str, body: object = None) -> Reply:
        """GET, or POST if there is a body, on the extender's listener."""
        return fetch(self.port, path, body)

    def gangs(self) -> list[Object]:
        return list(self.call("/api/v1/gangs").json()["gangs"])

    def slices(self) -> list[Object]:
        return list(self.call("/api/v1/slices").json()["slices"])

    def metrics(self) -> str:
        return fetch(self.metrics_port, "/metrics").text

    @contextlib.contextmanager
    def being_read(self) -> Iterator[None]:
        """Has the status API and the metrics read again and again. A failed read raises."""
        done = threading.Event()

        def read() -> None:
            while not done.is_set():
                self.gangs()
                self.slices()
                self.metrics()

        with ThreadPoolExecutor(1) as pool:
            reader = pool.submit(read)
            try:
                yield
            finally:
                done.set()
            reader.result()

    def metric(self, name: str, /, **labels: str) -> float:
        """The sum of the series of slicepack_NAME that have these labels."""
        return total(self.metrics(), f"slicepack_{name}", **labels)

    def wait_metric(self, name: str, value: float, /, **labels: str) -> None:
        """The API server shows a write before slicepack has its answer, and counts it."""

        def has_value() -> bool:
            found = self.metric(name, **labels)
            assert found == value, f"it is {found:g}"
            return True

        until(has_value, f"slicepack_{name} {labels} to be {value:g}")


def shipped_profile(extender: Slicepack | None) -> Object:
    """config/kube-scheduler.yaml, pointed at the extender, and without leader election.

    With no extender it is kube-scheduler alone: its stock plugins under the same scheduler name
    and the same API rate limit.
    """
    config: Object = yaml.safe_load((ROOT / "config/kube-scheduler.yaml").read_text())
    config.setdefault("leaderElection", {})["leaderElect"] = False
    if extender:
        config["extenders"][0]["urlPrefix"] = extender.url
    else:
        del config["extenders"]
        config["profiles"] = [{"schedulerName": config["profiles"][0]["schedulerName"]}]
    return config


class KubeScheduler(Process):
    def __init__(self, plane: ControlPlane, name: str = "kube-scheduler") -> None:
        self.port = free_port()
        self.config: Object = {}
        self._plane = plane
        self._path = plane.folder / f"{name}.yaml"
        flags = [f"--config={self._path}", *plane.serving_flags(self.port), *plane.device_gates()]
        super().__init__(name, [program("kube-scheduler"), *flags], plane.folder, self.is_ready)

    def configure(self, config: Object) -> None:
        """Takes effect at the next start. Supplies a kubeconfig if `config` names none."""
        self.config = config
        kubeconfig = self._plane.credentials.kubeconfig("kube-scheduler", self._plane.url)
        given = config.get("clientConnection", {})
        connection = given | {"kubeconfig": given.get("kubeconfig") or str(kubeconfig)}
        self._path.write_text(yaml.safe_dump(config | {"clientConnection": connection}))

    def is_ready(self) -> bool:
        return fetch(self.port, "/readyz", tls=self._plane.credentials.tls).status == 200
