"""Processes that die, and pods that change, at the worst moment."""

import signal

import pytest

from harness import fleet
from harness import workloads as w
from harness.fault_proxy import BINDINGS, Hold
from harness.wait import until

pytestmark = pytest.mark.both_paths


def hold_half_way(cluster, proxy, app):
    """Starts a gang of four, of which two are bound while two bindings stay in flight."""
    held = proxy.inject(BINDINGS, Hold(), spare=2)
    cluster.add(w.gang(app))
    (pool,) = cluster.slices_of(cluster.wait_bound(app, 2))
    until(lambda: held.hits >= 2, "the other bindings to be sent")
    return held, pool


def gather(cluster, pods):
    """Brings part of a gang to the barrier, or with directBinding to its reservation."""

    def planned():
        members = (member for gang in cluster.slicepack.gangs() for member in gang["members"])
        return {member["uid"] for member in members if member["node"]}

    def allowed():
        return cluster.slicepack.metric("decisions_total", verb="filter", outcome="allowed")

    before = allowed()
    created = cluster.add(pods)
    until(lambda: {pod["metadata"]["uid"] for pod in created} <= planned(), "room for the members")
    if not cluster.slicepack.defaults.get("directBinding"):
        until(lambda: allowed() >= before + len(pods), "the members to pass the filter")
    return created


@pytest.mark.parametrize("victims", ["slicepack", "scheduler", "slicepack scheduler"])
def test_kill_in_the_middle_of_binding(cluster, proxy, victims):
    cluster.add(fleet.slices(2), w.priority_class("high", 100, preempts=False))
    cluster.start(kubeconfig=proxy.kubeconfig())
    held, pool = hold_half_way(cluster, proxy, "started")
    processes = [getattr(cluster, name) for name in victims.split()]
    for process in processes:
        process.kill()
    held.lift()

    # These would take the two free hosts, were the half-bound gang not completed first.
    urgent = w.tpu(priorityClassName="high")
    cluster.add(w.gang("next", urgent), w.gang("small", w.tpu(), size=2))
    for process in processes:
        process.start()

    assert cluster.wait_whole("started") == pool
    assert cluster.wait_whole("next") != pool
    cluster.wait_pending("small", 2)


@pytest.mark.smoke
def test_sigterm_finishes_begun_bindings_and_fails_the_rest(cluster, proxy, path):
    cluster.add(fleet.slices(2))
    cluster.start(kubeconfig=proxy.kubeconfig())
    *early, late = w.gang("waiting")
    gather(cluster, early)
    held, _ = hold_half_way(cluster, proxy, "begun")

    cluster.slicepack.send(signal.SIGTERM)
    until(lambda: not cluster.slicepack.is_ready(), "readiness to fail")
    if path == "extender":
        until(
            lambda: cluster.slicepack.metric("decisions_total", verb="bind", outcome="failed") >= 3,
            "the waiting calls to fail",
        )
    held.lift()
    assert cluster.slicepack.stop() == 0
    cluster.wait_whole("begun")
    assert not cluster.bound("waiting")

    cluster.add(late)
    cluster.slicepack.start()
    cluster.wait_whole("waiting")


def test_sigterm_gives_up_after_the_grace_period(cluster, proxy):
    cluster.add(fleet.slices(1))
    cluster.start(kubeconfig=proxy.kubeconfig(), flags=["--shutdown-grace=1"])
    held, pool = hold_half_way(cluster, proxy, "begun")

    assert cluster.slicepack.stop() == 0
    assert '"unfinished_bindings":2' in cluster.slicepack.log()

    held.lift()
    cluster.slicepack.start()
    assert cluster.wait_whole("begun") == pool


def test_a_member_deleted_at_the_barrier_is_not_counted(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    *early, late = w.gang("train")
    first, *_ = gather(cluster, early)

    cluster.delete(first)
    until(lambda: cluster.gang("train")["present"] == 2, "the deletion to be seen")
    gather(cluster, [late])
    assert not cluster.bound("train")

    cluster.add(early[0])
    cluster.wait_whole("train")
    assert not [
        pod for pod in cluster.history() if pod.uid == first["metadata"]["uid"] and pod.node
    ]


def test_a_binding_does_not_reach_a_new_pod_of_the_same_name(cluster, proxy):
    cluster.add(fleet.slices(1), fleet.cpu_pool("cpu", 1))
    cluster.start(kubeconfig=proxy.kubeconfig())
    held = proxy.inject(r"^POST \S+/train-0/binding ", Hold(), times=1)
    members = w.gang("train")
    old, *_ = cluster.add(members)
    cluster.wait_bound("train", 3)
    until(lambda: held.hits, "the last binding to be sent")

    cluster.delete(old)
    (impostor,) = cluster.add(w.pod("train-0", w.cpu(schedulerName="nobody"), app="impostor"))
    held.lift()
    until(
        lambda: cluster.slicepack.metric("api_requests_total", verb="create", code="409"),
        "the binding to be refused",
    )
    assert "nodeName" not in cluster.api.get("Pod", "train-0", cluster.namespace)["spec"]

    cluster.delete(impostor)
    cluster.add(members[0])
    cluster.wait_whole("train")


def test_another_scheduler_takes_a_reserved_host(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    *early, late = w.gang("train")
    gather(cluster, early)
    (reserved,) = cluster.gang("train")["slices"]

    (rival,) = cluster.add(w.pod("rival", w.tpu(schedulerName="other")))
    cluster.api.bind(rival, f"{reserved}-0")
    until(lambda: cluster.gang("train")["slices"] != [reserved], "the reservation to be dropped")
    cluster.add(late)

    assert cluster.wait_whole("train") != reserved


def test_api_server_restart(cluster):
    cluster.add(fleet.slices(3))
    cluster.start(flags=["--stale-after=3"])
    cluster.add(w.gang("before"))
    first = cluster.wait_whole("before")
    *early, late = w.gang("during")
    gather(cluster, early)

    cluster.plane.apiserver.kill()
    until(lambda: not cluster.slicepack.is_ready(), "the cache to go stale")
    cluster.plane.apiserver.start()
    cluster.add(late, w.gang("after"))

    assert len({first, cluster.wait_whole("during"), cluster.wait_whole("after")}) == 3
    assert cluster.slicepack.is_ready()
