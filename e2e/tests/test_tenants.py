"""No tenant stalls the others, or owns room that its pods do not back."""

import pytest

from harness import admission, fleet, hostile
from harness import workloads as w
from harness.wait import until

pytestmark = pytest.mark.both_paths


def test_others_start_beside_dear_and_absurd_requests(cluster):
    cluster.add(fleet.slices(1), hostile.bins())
    cluster.start()
    cluster.add(hostile.absurd_sets(3), hostile.puzzles(2), hostile.long_selectors(2))
    until(lambda: cluster.slicepack.metric("dear_plans_total"), "a plan to prove dear")
    assert f"{cluster.namespace}/puzzle-" in cluster.slicepack.log(200)
    cluster.add(w.gang("honest"))
    cluster.wait_whole("honest")
    cluster.wait_gang("absurd-0", "infeasible", "65535 pods that do not exist yet")


def test_a_gang_starts_while_the_status_of_pods_with_many_rules_is_read(cluster):
    cluster.add(fleet.slices(1), fleet.cpu_pool("plain", 20))
    cluster.start()
    cluster.add(hostile.misfits(50))
    with cluster.slicepack.being_read():
        cluster.add(w.gang("honest"))
        cluster.wait_whole("honest")
    pending = cluster.slicepack.call("/api/v1/gangs").json()["pods"]
    assert sum(bool(pod["reason"]) for pod in pending) == 50


def test_one_urgent_pod_evicts_nobody(cluster):
    cluster.add(fleet.slices(2), w.priority_class("high", 100))
    cluster.start()
    for name in ("a", "b"):
        cluster.add(w.gang(name))
        cluster.wait_whole(name)
    cluster.add(hostile.lone_member("lone", w.tpu(priorityClassName="high"), 2))
    cluster.wait_gang("lone", "waiting", "evicts nobody")
    cluster.stir()
    assert cluster.evicted() == {}


def test_waiters_are_told_who_keeps_a_slice_empty_and_incomplete_timeout_ends_it(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    cluster.may_be_partial.add("short")
    admission.forbid_creating(cluster, "short-2", "short-3")
    cluster.add(w.stateful_set("short"))
    cluster.wait_bound("short", 2)
    cluster.add(w.gang("waiter"))
    cluster.wait_gang("waiter", "waiting", "/short keeps empty room .*2 of its 4 pods")
    until(lambda: cluster.slicepack.metric("longest_incomplete_gang_seconds") > 0, "the metric")

    cluster.start({"gangs": {"incompleteTimeout": "1s"}})
    cluster.wait_whole("waiter")
    cluster.stir()
    cluster.slicepack.wait_metric("evictions_total", 2, cause="incomplete")
    assert "waiter" not in cluster.evicted()


def test_forged_pods_own_nothing(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    marks = {"assigned_gang": "forged", "assigned_slice": "pool-0"}
    forged = w.pod("forged", w.asking(w.cpu(nodeName="pool-0-0"), **marks))
    ghost = hostile.lone_member("ghost", w.tpu(nodeName="no-such-node"), 2)
    cluster.add(forged, ghost, w.gang_set("honest", 2))
    assert cluster.wait_whole("honest-0") != cluster.wait_whole("honest-1")
    cluster.delete(forged, ghost)
