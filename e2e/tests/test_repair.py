"""Gangs that lose a host."""

from harness import fleet
from harness import workloads as w
from harness.wait import stays, until

RELOCATE = {"gangs": {"relocateAfter": "1s"}}


def test_a_gang_that_loses_a_host_keeps_its_slice_and_says_what_it_waits_for(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    cluster.add(w.stateful_set("serve", podManagementPolicy="Parallel"))
    assert cluster.wait_whole("serve") == "pool-0"

    cluster.set_ready("pool-0-2", False)
    cluster.delete(pod for pod in cluster.pods() if pod.node == "pool-0-2")
    reason = r"waits for a lost host to return \(pool-0 has 3 of 4"
    cluster.wait_gang("serve", "degraded", reason)
    until(lambda: any(pod.unschedulable for pod in cluster.pods()), "the replacement to wait")
    cluster.stir()
    assert cluster.evicted() == {"serve": 1}

    cluster.set_ready("pool-0-2", True)
    assert cluster.wait_whole("serve") == "pool-0"
    cluster.wait_gang("serve", "running")


def test_a_gang_is_relocated_whole_once_a_healthy_slice_is_free(cluster):
    cluster.add(fleet.slices(2))
    cluster.start(RELOCATE)
    cluster.add(w.deployment("serve"))
    assert cluster.wait_whole("serve") == "pool-0"
    cluster.add(w.gang("other"))
    cluster.wait_whole("other")

    cluster.set_ready("pool-0-2", False)
    cluster.wait_gang("serve", "degraded")
    stays(lambda: not cluster.evicted(), "no eviction with nowhere to go", seconds=1.5)

    cluster.finish("other")
    until(lambda: cluster.slices_of(cluster.bound("serve")) == {"pool-1"}, "the gang to move")
    assert cluster.wait_whole("serve") == "pool-1"
    assert cluster.evicted() == {"serve": 4}
    until(lambda: len(cluster.events("Relocated")) == 4, "an event on each evicted pod")
    assert all(p.condition("DisruptionTarget") for p in cluster.history("serve") if p.terminating)


def test_a_short_outage_relocates_nothing(cluster):
    cluster.add(fleet.slices(2))
    cluster.start({"gangs": {"relocateAfter": "10m"}})
    cluster.add(w.deployment("serve"))
    cluster.wait_whole("serve")
    cluster.set_ready("pool-0-2", False)
    cluster.wait_gang("serve", "degraded")
    cluster.stir()
    cluster.set_ready("pool-0-2", True)
    cluster.wait_gang("serve", "running")
    assert cluster.evicted() == {}


def test_pods_without_a_controller_are_never_relocated(cluster):
    cluster.add(fleet.slices(2))
    cluster.start(RELOCATE)
    cluster.add(w.gang("bare"))
    cluster.wait_whole("bare")
    cluster.set_ready("pool-0-2", False)
    cluster.wait_gang("bare", "degraded")
    stays(lambda: not cluster.evicted(), "no eviction", seconds=2)


def test_a_stateful_set_whose_host_is_deleted_moves_past_a_younger_waiter(cluster):
    cluster.add(fleet.tpu_pool("pool-0"))
    cluster.start(RELOCATE)
    cluster.add(w.stateful_set("serve"))
    lost = cluster.wait_bound("serve")[3]
    cluster.api.delete(cluster.nodes()[lost.node])
    cluster.api.delete(lost.raw, grace=0)
    cluster.wait_gang("serve", "degraded")
    cluster.add(w.gang("waiter"))
    stays(lambda: cluster.evicted() == {"serve": 1}, "no eviction yet", seconds=1.5)

    cluster.add(fleet.tpu_pool("pool-1"))
    until(lambda: cluster.slices_of(cluster.bound("serve")) == {"pool-1"}, "the gang to move")
    assert cluster.wait_whole("serve") == "pool-1"
