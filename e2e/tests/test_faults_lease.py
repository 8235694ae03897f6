"""One replica and a Lease that the test writes, so that it can be lost at a chosen moment."""

import pytest

from harness import fleet
from harness import workloads as w
from harness.fault_proxy import BINDINGS, POD_LISTS, POD_WATCHES, WRITES, Hold, Silence
from harness.lease import Lease
from harness.wait import stays, until

pytestmark = pytest.mark.both_paths


class Replica:
    def __init__(self, cluster, proxy):
        self._cluster = cluster
        lease = Lease(cluster)
        self.give_lease = lease.give
        self.give_lease("other_1")
        flags = [*lease.flags("me"), "--api-connections=2"]
        cluster.start(kubeconfig=proxy.kubeconfig(), flags=flags)

    def mode(self):
        return self._cluster.slicepack.call("/api/v1/gangs").json()["mode"]

    def wait_mode(self, mode):
        until(lambda: self.mode() == mode, f"the replica to be {mode}")


@pytest.fixture
def replica(cluster, proxy):
    cluster.add(fleet.slices(1))
    return Replica(cluster, proxy)


def test_a_standby_is_ready_writes_nothing_and_takes_over(cluster, proxy, replica):
    cluster.add(w.gang("train"))
    cluster.wait_pending("train", reason="slicepack: ")
    assert replica.mode() == "standby"
    cluster.slicepack.wait_metric("leader", 0)
    cluster.slicepack.wait_metric("slices", 1, state="free")
    assert not proxy.seen(WRITES)

    replica.give_lease("me_1")
    cluster.wait_whole("train")
    cluster.slicepack.wait_metric("leader", 1)


@pytest.mark.smoke
def test_queued_writes_die_with_the_lease(cluster, proxy, replica, path):
    replica.give_lease("me_1")
    held = proxy.inject(BINDINGS, Hold())
    cluster.add(w.gang("train"))
    until(lambda: held.hits == 2, "both connections to be taken, with two bindings queued")

    replica.give_lease("other_2")
    replica.wait_mode("standby")
    if path == "extender":
        until(
            lambda: cluster.slicepack.metric("decisions_total", verb="bind", outcome="failed") >= 4,
            "the bind calls to fail",
        )
    sent = len(proxy.seen(WRITES))
    held.lift()
    stays(lambda: len(proxy.seen(WRITES)) == sent and not cluster.bound(), "nothing is written", 1)
    assert len(proxy.seen(BINDINGS)) == 2

    replica.give_lease("me_2")
    cluster.wait_whole("train")


def test_a_lease_that_is_not_renewed_ends_the_term(cluster, replica):
    replica.give_lease("me_1")
    replica.wait_mode("active")
    replica.give_lease("me_1", seconds=2)
    replica.wait_mode("standby")
    assert cluster.slicepack.is_ready()


@pytest.mark.parametrize("way", ["watch", "list"])
def test_a_new_leader_first_sees_its_predecessors_last_bindings(cluster, proxy, replica, way):
    cluster.add(w.gang("first"))
    cluster.wait_pending("first")
    lag = proxy.inject(POD_WATCHES, Hold() if way == "watch" else Silence())
    proxy.cut_watches()
    until(lambda: lag.hits, "the watch to lag")
    for rank, pod in enumerate(cluster.add(w.gang("theirs", w.tpu(schedulerName="other")))):
        cluster.api.bind(pod, f"pool-0-{rank}")

    probe = proxy.inject(r"^GET /api/v1/pods\?resourceVersion=0", Hold())
    replica.give_lease("me_1")
    until(lambda: probe.hits, "the replica to ask how far the server is")
    if way == "watch":
        # Takes the server's cache past the Lease's version, whatever etcd's age.
        cluster.add(w.pod("later", w.cpu(schedulerName="other")))
        until(lambda: cluster.pods("later"), "the server's cache to move on")
        probe.lift()
        stays(lambda: replica.mode() == "syncing", "the replica waits for its watch", 1)
        lag.lift()
    probe.lift()

    replica.wait_mode("active")
    cluster.wait_gang("first", "waiting")
    assert not any(pod.nominated for pod in cluster.history("first"))
    assert len(proxy.seen(POD_LISTS)) == (1 if way == "watch" else 2)
