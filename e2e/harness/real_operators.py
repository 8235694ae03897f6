"""The real JobSet, LeaderWorkerSet and Kueue controllers, with their webhooks on loopback.

$SLICEPACK_OPERATORS names a folder with the folders jobset, lws and kueue. Each holds the program,
as `manager`, and YAML files with its CustomResourceDefinitions and webhook configurations.
"""

import base64
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import yaml

from harness.api import Object
from harness.control_plane import ControlPlane
from harness.process import Process, free_port
from harness.wait import until
from harness.web import fetch

VARIABLE = "SLICEPACK_OPERATORS"
_CONFIG_VERSIONS = {
    "jobset": "config.jobset.x-k8s.io/v1alpha1",
    "lws": "config.lws.x-k8s.io/v1alpha1",
    "kueue": "config.kueue.x-k8s.io/v1beta2",
}
_KUEUE: Object = {
    # Its visibility server would listen on every interface.
    "featureGates": {"VisibilityOnDemand": False},
    # Without this it reads a certificate from /etc. It renews only its own Secret, and serves ours.
    "internalCertManagement": {"enable": True},
    "namespace": "kube-system",
    "integrations": {
        "frameworks": [
            "batch/job",
            "jobset.x-k8s.io/jobset",
            "pod",
            "statefulset",
            "leaderworkerset.x-k8s.io/leaderworkerset",
        ]
    },
}


def folder() -> Path | None:
    return Path(os.environ[VARIABLE]) if os.environ.get(VARIABLE) else None


class Operator(Process):
    """`install` comes before `start`."""

    def __init__(self, plane: ControlPlane, name: str, source: Path) -> None:
        self._plane = plane
        self._source = source / name
        self._port, self._health_port = free_port(), free_port()
        certs = plane.folder / f"{name}-certs"
        certs.mkdir()
        shutil.copy(plane.credentials.cert, certs / "tls.crt")
        shutil.copy(plane.credentials.key, certs / "tls.key")
        config = {
            "apiVersion": _CONFIG_VERSIONS[name],
            "kind": "Configuration",
            "webhook": {"host": "127.0.0.1", "port": self._port, "certDir": str(certs)},
            "health": {"healthProbeBindAddress": f"127.0.0.1:{self._health_port}"},
            "metrics": {"bindAddress": "0"},
            "leaderElection": {"leaderElect": False},
            "internalCertManagement": {"enable": False},
        }
        path = plane.folder / f"{name}-config.yaml"
        path.write_text(yaml.safe_dump(config | (_KUEUE if name == "kueue" else {})))
        flags = f"--config={path}", f"--kubeconfig={plane.kubeconfig}"
        super().__init__(name, [self._source / "manager", *flags], plane.folder, self._serves)

    def _serves(self) -> bool:
        tls = self._plane.credentials.tls
        return fetch(self._health_port, "/readyz").status == 200 and bool(
            fetch(self._port, "/", tls=tls).status
        )

    def _objects(self, *kinds: str) -> Iterator[Object]:
        for path in sorted(self._source.glob("*.yaml")):
            for item in yaml.load_all(path.read_text(), yaml.CSafeLoader):
                if item and item["kind"] in kinds:
                    yield item

    def install(self) -> None:
        api = self._plane.api
        for definition in self._objects("CustomResourceDefinition"):
            # With one version nothing is converted, but Kueue waits to put its CA on that webhook.
            spec = definition["spec"]
            spec["versions"] = [each for each in spec["versions"] if each["storage"]]
            client = {"url": f"https://127.0.0.1:{self._port}/convert"}
            webhook = {"clientConfig": client, "conversionReviewVersions": ["v1"]}
            spec["conversion"] = {"strategy": "Webhook", "webhook": webhook}
            api.create(definition)
        until(
            lambda: all(
                {"type": "Established", "status": "True"}.items() <= condition.items()
                for each in api.list("CustomResourceDefinition")
                for condition in (each["status"].get("conditions") or [{}])[-1:]
            ),
            "the definitions to be served",
        )
        if self.name == "kueue":
            secret = {"metadata": {"name": "kueue-webhook-server-cert"}}
            api.request("POST", "/api/v1/namespaces/kube-system/secrets", secret)

    def add_webhooks(self) -> None:
        authority = base64.b64encode(self._plane.credentials.ca.read_bytes()).decode()
        for item in self._objects("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
            item["metadata"] = {"name": f"loopback-{self.name}"}
            for hook in item["webhooks"]:
                url = f"https://127.0.0.1:{self._port}{hook['clientConfig']['service']['path']}"
                hook["clientConfig"] = {"url": url, "caBundle": authority}
            path = f"/apis/admissionregistration.k8s.io/v1/{item['kind'].lower()}s"
            self._plane.api.request("POST", path, item)


def run(plane: ControlPlane, *names: str) -> None:
    """Starts the plane with these operators as parts of it, which no wipe removes."""
    source = folder()
    assert source, f"${VARIABLE} is not set"
    plane.start(controllers=False)
    operators = [Operator(plane, name, source) for name in names]
    for operator in operators:
        operator.install()
    for operator in operators:
        plane.operators.append(operator)
        operator.start()
        operator.add_webhooks()
    plane.keep_all()
