"""`slicepack serve`: credentials, TLS, paging, flags and logs."""

import json
import shutil
import subprocess

import pytest
import yaml

from harness import fleet
from harness import workloads as w
from harness.credentials import Credentials
from harness.process import child_environment, free_port
from harness.tools import slicepack_program
from harness.wait import TIMEOUT, until
from harness.web import fetch


def edit_cluster(kubeconfig, change):
    content = yaml.safe_load(kubeconfig.read_text())
    content["clusters"][0]["cluster"] |= change
    kubeconfig.write_text(yaml.safe_dump(content))
    return kubeconfig


def places_a_gang(cluster):
    cluster.add(fleet.slices(1), w.gang("train"))
    return cluster.wait_whole("train") == "pool-0"


def test_client_certificate(cluster):
    keys = cluster.plane.credentials
    cert, key = keys.issue("someone", "/O=system:masters/CN=someone")
    user = {"client-certificate": cert.name, "client-key": key.name}
    kubeconfig = keys.kubeconfig("someone", cluster.plane.url, user)
    cluster.start(kubeconfig=edit_cluster(kubeconfig, {"tls-server-name": "localhost"}))
    assert places_a_gang(cluster)


def test_service_account(cluster, tmp_path):
    keys = cluster.plane.credentials
    shutil.copy(keys.ca, tmp_path / "ca.crt")
    (tmp_path / "token").write_text(keys.tokens["slicepack"])
    cluster.start()
    slicepack = cluster.slicepack
    slicepack.command = [word for word in slicepack.command if "--kubeconfig" not in word]
    slicepack.env = {
        "HOME": str(tmp_path),
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(cluster.plane.port),
        "SLICEPACK_SERVICE_ACCOUNT_DIR": str(tmp_path),
    }
    slicepack.restart()
    assert places_a_gang(cluster)


@pytest.mark.parametrize("wrong", ["authority", "name"])
def test_an_untrusted_server_is_never_sent_a_request(cluster, proxy, tmp_path, wrong):
    change = {
        "authority": {"certificate-authority": str(Credentials(tmp_path).ca)},
        "name": {"tls-server-name": "other.invalid"},
    }[wrong]
    cluster.slicepack.configure(kubeconfig=edit_cluster(proxy.kubeconfig(), change))
    cluster.slicepack.start(wait=False)

    until(lambda: "certificate is not trusted" in cluster.slicepack.log(), "the refusal")
    assert not until(lambda: [cluster.slicepack.is_ready()], "the probe to answer")[0]
    assert fetch(cluster.slicepack.metrics_port, "/healthz").status == 200
    assert not proxy.seen("")


def test_lists_are_read_page_by_page(cluster, proxy):
    cluster.add(fleet.slices(128))
    cluster.slicepack.configure(kubeconfig=proxy.kubeconfig())
    cluster.slicepack.start()

    cluster.slicepack.wait_metric("slices", 128, state="free")
    assert len(proxy.seen(r"^GET /api/v1/nodes\?limit=500&continue=")) == 1


def test_logs_metrics_and_listeners(cluster):
    behind = f"--kube-scheduler-version=v1.{cluster.plane.minor_version - 2}.0"
    cluster.start(flags=[behind, "--log-level=debug"])
    assert places_a_gang(cluster)
    slicepack = cluster.slicepack

    assert until(lambda: slicepack.metric("kubernetes_version_skew"), "the skew") == 2
    for path in ("/", "/api/v1/gangs", "/filter"):
        assert fetch(slicepack.metrics_port, path).status == 404
    assert slicepack.call("/metrics").status == 404
    assert slicepack.stop() == 0
    lines = [json.loads(line) for line in slicepack.log().splitlines()]
    assert all({"time", "severity", "message"} <= line.keys() for line in lines)
    assert [line["gang"] for line in lines if line["message"] == "gang started"] == [
        f"{cluster.namespace}/train"
    ]
    assert cluster.plane.credentials.tokens["slicepack"] not in slicepack.log()


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--listen=8888", "is not HOST:PORT"),
        ("--lease=name", "is not NAMESPACE/NAME"),
        ("--state=ns/Name", '--state: "Name" is not a valid name for a ConfigMap'),
        ("--log-level=loud", "--log-level"),
        ("--config=missing.yaml", "missing.yaml"),
        ("--context=any", "cannot read missing.kubeconfig"),
    ],
)
def test_bad_flags_stop_start_up(flag, cause, tmp_path):
    command = [slicepack_program(), "serve", "--kubeconfig=missing.kubeconfig", flag]
    command.append(f"--metrics-listen=127.0.0.1:{free_port()}")
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=child_environment(),
        timeout=TIMEOUT,
    )
    assert done.returncode == 2
    assert cause in done.stderr
