"""etcd, kube-apiserver and kube-controller-manager on loopback."""

import subprocess
import tempfile
from pathlib import Path
from typing import Self

from harness.api import Api, ApiError, use_devices_api
from harness.credentials import Credentials
from harness.etcd import Etcd
from harness.process import Process, free_port
from harness.tools import program
from harness.wait import until
from harness.web import fetch

# No node life-cycle controller: it would evict everything, as no kubelet sends heartbeats.
_CONTROLLERS = (
    "job",
    "statefulset",
    "deployment",
    "replicaset",
    "disruption",
    "garbagecollector",
    "resourceclaim-controller",
)

# What makes pods, and what there is much of. etcd calls nodes "minions".
_OWNERS = (
    "jobset.x-k8s.io",
    "leaderworkerset.x-k8s.io",
    "deployments",
    "replicasets",
    "statefulsets",
    "jobs",
)
_BULK = ("pods", "events", "controllerrevisions")

# The API server's own records, which it may write after we have listed what a bare cluster holds.
_INTERNAL = (
    "/registry/apiregistration.k8s.io/",
    "/registry/configmaps/kube-system/extension-apiserver-",
    "/registry/configmaps/kube-system/kube-apiserver-",
    "/registry/flowschemas/",
    "/registry/ipaddresses/",
    "/registry/leases/kube-system/apiserver-",
    "/registry/namespaces/default",
    "/registry/namespaces/kube-",
    "/registry/prioritylevelconfigurations/",
    "/registry/ranges/",
    "/registry/servicecidrs/",
    "/registry/services/",
)


class ControlPlane:
    """A context manager: leaving it ends the processes and removes `folder`.

    `device_taints` turns that feature on, which is alpha in 1.33 and 1.34.
    """

    def __init__(self, device_taints: bool = False) -> None:
        self._device_taints = device_taints
        apiserver = program("kube-apiserver")
        controllers = program("kube-controller-manager")
        banner = subprocess.run([apiserver, "--version"], check=True, capture_output=True).stdout
        self.version = banner.decode().split()[-1]
        self._scratch = tempfile.TemporaryDirectory(prefix="slicepack-", ignore_cleanup_errors=True)
        self.folder = Path(self._scratch.name)
        self.credentials = keys = Credentials(self.folder)
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.api = Api(self.port, keys.tls, keys.tokens["admin"])
        self.kubeconfig = keys.kubeconfig("admin", self.url)
        self.devices_version = "v1" if self.minor_version >= 34 else "v1beta1"
        use_devices_api(self.devices_version)

        self.etcd = Etcd(self.folder)
        self.apiserver = Process(
            "kube-apiserver",
            [apiserver, *self.serving_flags(self.port), *self._apiserver_flags(), *self._gates()],
            self.folder,
            self._apiserver_ready,
        )
        port = free_port()
        self.controllers = Process(
            "kube-controller-manager",
            [
                controllers,
                *self.serving_flags(port),
                f"--kubeconfig={keys.kubeconfig('controllers', self.url)}",
                f"--controllers={','.join(_CONTROLLERS)}",
                "--leader-elect=false",
                "--kube-api-qps=2000",
                "--kube-api-burst=4000",
                *self.device_gates(),
            ],
            self.folder,
            lambda: fetch(port, "/healthz", tls=keys.tls).status == 200,
        )
        self.operators: list[Process] = []
        self._bare: set[str] = set()

    @property
    def minor_version(self) -> int:
        return int(self.version.split(".")[1])

    @property
    def processes(self) -> list[Process]:
        return [*self.operators, self.controllers, self.apiserver, self.etcd]

    def serving_flags(self, port: int) -> list[str]:
        return [
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
            f"--tls-cert-file={self.credentials.cert}",
            f"--tls-private-key-file={self.credentials.key}",
        ]

    def _apiserver_flags(self) -> list[str]:
        keys = self.credentials
        return [
            f"--etcd-servers={self.etcd.url}",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24",
            f"--client-ca-file={keys.ca}",
            f"--token-auth-file={keys.token_file}",
            "--authorization-mode=RBAC",
            f"--service-account-issuer={self.url}",
            f"--service-account-key-file={keys.cert}",
            f"--service-account-signing-key-file={keys.key}",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            # As on GKE, a pod that requests TPUs gets the toleration for their taint.
            "--enable-admission-plugins=ExtendedResourceToleration",
        ]

    def device_gates(self) -> list[str]:
        """Before 1.34, each component must be told to handle resource claims."""
        gates = [] if self.minor_version >= 34 else ["DynamicResourceAllocation"]
        gates += ["DRADeviceTaints"] if self._device_taints else []
        return [f"--feature-gates={gate}=true" for gate in gates]

    def _gates(self) -> list[str]:
        policies = "v1beta1" if self.minor_version >= 34 else "v1alpha1"
        claims = ",resource.k8s.io/v1beta1=true" if self.minor_version < 34 else ""
        claims += ",resource.k8s.io/v1alpha3=true" if self._device_taints else ""
        return [
            "--feature-gates=MutatingAdmissionPolicy=true",
            f"--runtime-config=admissionregistration.k8s.io/{policies}=true{claims}",
            *self.device_gates(),
        ]

    def _apiserver_ready(self) -> bool:
        try:
            self.api.send("GET", "/readyz")
            self.api.get("Namespace", "default")
        except ApiError:
            return False
        return True

    def start(self, controllers: bool = True) -> None:
        """Starts the parts that are not running."""
        if not self.etcd.running:
            self.etcd.start()
        if not self.apiserver.running:
            self.apiserver.start()
        if not self._bare:
            self.keep_all()
        if controllers and not self.controllers.running:
            self.controllers.start()

    def keep_all(self) -> None:
        """No wipe will remove what exists now."""
        self._bare = self.etcd.keys("/registry/")

    def emulate(self, minor: int) -> None:
        """Starts the servers anew, as this minor version with its default features.

        There is no way back from a newer version, once it has stored objects.
        """
        for process in (self.controllers, self.apiserver):
            process.kill()
            dropped = ("--emulated-version=", *self._gates())
            kept = [word for word in process.command if not word.startswith(dropped)]
            process.command = [*kept, f"--emulated-version=1.{minor}"]
        self.start()

    def wipe_workloads(self) -> None:
        """Removes every pod, pod owner and event at once, finalizers or not."""
        for resource in _OWNERS:
            self.etcd.delete_prefix(f"/registry/{resource}/")
        # Again until nothing is found, as a controller may be in the middle of creating pods.
        until(
            lambda: not sum(self.etcd.delete_prefix(f"/registry/{each}/") for each in _BULK),
            "the controllers to stop creating pods",
        )

    def wipe(self) -> None:
        """Removes all that was created since the start."""
        # Namespaces go first: the API server then refuses whatever a slow controller still sends.
        for key in self.etcd.keys("/registry/namespaces/"):
            if not key.startswith(_INTERNAL):
                self.etcd.delete(key)
        self.wipe_workloads()
        self.etcd.delete_prefix("/registry/minions/")
        for key in self.etcd.keys("/registry/") - self._bare:
            if not key.startswith(_INTERNAL):
                self.etcd.delete(key)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
        self.api.close()
        self._scratch.cleanup()
