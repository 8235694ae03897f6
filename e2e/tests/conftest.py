"""Fixtures. All tests share one control plane, which is emptied between them."""

import contextlib
import itertools
import signal

import pytest

from harness.cluster import Cluster
from harness.control_plane import ControlPlane
from harness.fault_proxy import FaultProxy
from harness.schedulers import KubeScheduler, Slicepack

_numbers = itertools.count(1)


def pytest_configure():
    # Unwind as for Ctrl-C, so that the fixtures clean up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.fixture(scope="session")
def plane():
    with ControlPlane() as plane:
        plane.start()
        yield plane


@pytest.fixture(scope="session")
def schedulers(plane):
    scheduler = KubeScheduler(plane)
    yield Slicepack(plane), scheduler
    scheduler.kill()


def pytest_generate_tests(metafunc):
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "both_paths" in marks and "extender_only" not in marks and "path" in metafunc.fixturenames:
        metafunc.parametrize("path", ["extender", "direct"])


@pytest.fixture
def path():
    """How gangs are bound. A test that is marked both_paths runs once for each."""
    return "extender"


@pytest.fixture
def cluster(plane, schedulers, path, monkeypatch):
    """An empty cluster with a fresh namespace. `cluster.start()` starts slicepack."""
    monkeypatch.setattr(Slicepack, "defaults", {"directBinding": True} if path == "direct" else {})
    plane.start()
    slicepack, scheduler = schedulers
    slicepack.env.clear()
    with Cluster(plane, slicepack, scheduler, f"test-{next(_numbers)}") as cluster:
        for process in cluster.processes:
            process.clear_log()
        yield cluster


@pytest.fixture
def proxy(cluster):
    """Injects API faults into whatever is started with `proxy.kubeconfig()`."""
    with FaultProxy(cluster.plane) as proxy:
        yield proxy


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Ends each test that has a cluster with the shared check, and explains any failure."""
    cluster = item.funcargs.get("cluster")
    if not cluster:
        return (yield)
    try:
        result = yield
        cluster.check()
        if cluster.slicepack.running:
            # A sanitized build reports leaks and races through its exit code.
            assert cluster.slicepack.stop() == 0, "slicepack did not exit cleanly on SIGTERM"
        return result
    except Exception:
        for title, text in _evidence(cluster):
            item.add_report_section("call", title, text)
        raise


def _evidence(cluster):
    pods = sorted(cluster.kubelet.watch.current(), key=lambda pod: pod.name)
    yield "pods", "\n".join(f"{pod} {pod.message}" for pod in pods[:60])
    with contextlib.suppress(OSError, ValueError, KeyError):
        gangs = cluster.slicepack.gangs()[:30]
        yield "gangs", "\n".join(f"{g['name']} {g['state']}: {g['reason']}" for g in gangs)
    for process in cluster.processes:
        lines = 10 if process in cluster.plane.processes else 60
        yield f"{process.name} log", "\n".join(x[:400] for x in process.log(lines).splitlines())
