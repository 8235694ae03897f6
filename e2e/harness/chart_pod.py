"""Runs a pod of the chart as a kubelet would, on loopback.

Each container's own command runs with the pod's host name, and finds a token of the pod's service
account where a pod has it. Only ports and the ConfigMap's folder are changed, as replicas share
this machine.
"""

import contextlib
import functools
import http.client
import re
import shutil
import ssl
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from harness.api import Object, path_of
from harness.cluster import Cluster
from harness.commands import run
from harness.process import Process, free_port
from harness.tools import program, slicepack_program
from harness.wait import until

_UNSHARE = ["unshare", "--user", "--map-root-user", "--uts", "--mount"]
_ENTER = 'hostname "$1" && mount --bind "$2" /var/run && shift 2 && exec "$@"'
_FIRST_BACK_OFF = 10


@functools.cache
def can_run_pods() -> bool:
    """Some systems deny user namespaces to ordinary users."""
    command = [*_UNSHARE, "sh", "-c", _ENTER, "sh", "pod", "/usr", "true"]
    return bool(shutil.which("unshare")) and not subprocess.run(command).returncode


def _mount_token(cluster: Cluster, pod: Object, root: Path) -> None:
    namespace, account = pod["metadata"]["namespace"], pod["spec"]["serviceAccountName"]
    path = path_of("ServiceAccount", namespace, account, "token")
    token = cluster.api.request("POST", path, {"spec": {}})["status"]["token"]
    folder = root / "run/secrets/kubernetes.io/serviceaccount"
    folder.mkdir(parents=True)
    (folder / "token").write_text(token)
    (folder / "namespace").write_text(namespace)
    shutil.copy(cluster.plane.credentials.ca, folder / "ca.crt")


def _entering(name: str, root: Path) -> list[str | Path]:
    return [*_UNSHARE, "sh", "-c", _ENTER, "sh", name, root / "run"]


def _environment(cluster: Cluster, name: str) -> dict[str, str]:
    return {
        "HOSTNAME": name,
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(cluster.plane.port),
    }


def run_to_completion(cluster: Cluster, pod: Object) -> str:
    """Runs a Job's pod whose one container is slicepack. Returns what it has printed."""
    name = pod["metadata"]["name"]
    root = cluster.plane.folder / cluster.namespace / name
    _mount_token(cluster, pod, root)
    [container] = pod["spec"]["containers"]
    command = [*_entering(name, root), slicepack_program()]
    env = _environment(cluster, name) | {"HOME": str(root)}
    done = run(*container["args"], code=0, command=command, **env)
    cluster.api.patch(pod, {"status": {"phase": "Succeeded"}}, "status")
    return done.stdout


class ChartPod:
    """A context manager. While it is entered, containers are probed and restarted."""

    def __init__(self, cluster: Cluster, pod: Object) -> None:
        self.name: str = pod["metadata"]["name"]
        self.ports = {port: free_port() for port in (8888, 9090, 10259)}
        # Containers that stay down once they have ended, as if they could not start.
        self.broken: set[str] = set()
        self._specs = {each["name"]: each for each in pod["spec"]["containers"]}
        self._folder = cluster.plane.folder / cluster.namespace / self.name
        self._closed = threading.Event()
        _mount_token(cluster, pod, self._folder)
        self._mount_config(cluster, pod)
        self.containers = {
            name: cluster.adopt(self._container(cluster, spec))
            for name, spec in self._specs.items()
        }
        self._threads = [
            threading.Thread(target=self._supervise, args=[name], daemon=True)
            for name in self._specs
        ]

    def __enter__(self) -> Self:
        for process in self.containers.values():
            process.start()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.terminate()

    def terminate(self) -> None:
        self._closed.set()
        for thread in self._threads:
            thread.join()

    def wait_ready(self) -> None:
        probes = [spec["readinessProbe"] for spec in self._specs.values()]
        until(lambda: all(map(self._passes, probes)), f"{self.name} to be ready")

    def _localised(self, text: str) -> str:
        ports = "|".join(map(str, self.ports))
        text = re.sub(rf"(?<=[:=])({ports})\b", lambda port: str(self.ports[int(port[0])]), text)
        return text.replace("=:", "=127.0.0.1:").replace("=/etc/", f"={self._folder}/etc/")

    def _mount_config(self, cluster: Cluster, pod: Object) -> None:
        [volume] = pod["spec"]["volumes"]
        name, namespace = volume["configMap"]["name"], pod["metadata"]["namespace"]
        files = cluster.api.get("ConfigMap", name, namespace)["data"]
        for spec in self._specs.values():
            [mount] = spec["volumeMounts"]
            folder = self._folder / Path(mount["mountPath"]).relative_to("/")
            folder.mkdir(parents=True, exist_ok=True)
            for key, text in files.items():
                (folder / key).write_text(self._localised(text))

    def _container(self, cluster: Cluster, spec: Object) -> Process:
        name, *arguments = map(self._localised, spec["command"] + spec["args"])
        if name == "slicepack":
            command = [str(slicepack_program()), *arguments]
        else:
            command = [str(program(name)), *arguments, "--bind-address=127.0.0.1"]
        return Process(
            f"{self.name}.{spec['name']}",
            [*_entering(self.name, self._folder), *command],
            cluster.plane.folder,
            env=_environment(cluster, self.name),
        )

    def _passes(self, probe: Object) -> bool:
        get, timeout = probe["httpGet"], probe["timeoutSeconds"]
        connect: Callable[..., http.client.HTTPConnection] = http.client.HTTPConnection
        if get["scheme"] == "HTTPS":
            # Like the kubelet, which takes any certificate.
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
            connect = functools.partial(http.client.HTTPSConnection, context=tls)
        with contextlib.closing(
            connect("127.0.0.1", self.ports[get["port"]], timeout=timeout)
        ) as c:
            try:
                c.request("GET", get["path"])
                return c.getresponse().status < 400
            except (OSError, http.client.HTTPException):
                return False

    def _probe(self, process: Process, probe: Object, until_passed: bool) -> bool:
        """Repeats a probe. False once it has failed too often, or the container or pod ends."""
        failures = 0
        while failures < probe["failureThreshold"] and process.running:
            started = time.monotonic()
            failures = 0 if self._passes(probe) else failures + 1
            if until_passed and not failures:
                return True
            if failures < probe["failureThreshold"] and self._closed.wait(
                started + probe["periodSeconds"] - time.monotonic()
            ):
                break
        return False

    def _supervise(self, name: str) -> None:
        process, spec = self.containers[name], self._specs[name]
        back_off = 0
        while True:
            if "startupProbe" not in spec or self._probe(process, spec["startupProbe"], True):
                self._probe(process, spec["livenessProbe"], False)
            process.stop()
            if self._closed.wait(back_off) or name in self.broken:
                return
            back_off = 2 * back_off or _FIRST_BACK_OFF
            process.start()
