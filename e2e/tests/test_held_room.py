"""Held room is lent, and interruptible gangs are moved to make a slice whole."""

import pytest

from harness import fleet
from harness import workloads as w
from harness.wait import next_second, until

pytestmark = pytest.mark.both_paths


def hold_one_of_two_slices(cluster, blocker=None):
    cluster.add(fleet.slices(2), w.priority_class("low", -1))
    cluster.start({"gangs": {"starvationTimeout": "2s"}})
    cluster.add(w.gang("blocker", blocker))
    cluster.wait_whole("blocker")
    cluster.add(w.gang_set("holder", 2))
    cluster.wait_gang("holder-0", "waiting", "keeping room")
    next_second()


@pytest.mark.parametrize(
    "guest",
    [w.tpu(priorityClassName="low"), w.asking(w.tpu(), interruptible="true")],
    ids=["lower", "interruptible"],
)
def test_a_guest_is_evicted_only_when_that_lets_the_holder_start(cluster, guest):
    hold_one_of_two_slices(cluster)
    unwilling = w.asking(w.tpu(priorityClassName="low"), interruptible="false")
    cluster.add(w.gang("peer"), w.gang("unwilling", unwilling), w.gang("guest", guest))
    cluster.wait_whole("guest")
    cluster.slicepack.restart()
    cluster.stir()
    assert cluster.evicted() == {}
    lent = [
        host for each in cluster.slicepack.slices() for host in each["hosts"] if host["heldFor"]
    ]
    assert {host["gang"] for host in lent} == {f"{cluster.namespace}/guest"}

    cluster.finish("blocker")
    assert cluster.wait_whole("holder-0") != cluster.wait_whole("holder-1")
    assert cluster.evicted() == {"guest": 4}
    cluster.slicepack.wait_metric("evictions_total", 4, cause="backfill")
    assert cluster.ever_bound("peer", "unwilling") == set()


def test_a_gang_that_ends_in_time_is_lent_the_room_until_its_time_is_up(cluster):
    hold_one_of_two_slices(cluster, w.tpu(activeDeadlineSeconds=3600))
    assert cluster.gang("holder-0")["startsBy"]
    cluster.add(w.gang("long", w.asking(w.tpu(), max_runtime="2h")))
    cluster.add(w.gang("short", w.asking(w.tpu(), max_runtime="2s")))
    cluster.wait_whole("short")
    cluster.finish("blocker")
    cluster.wait_whole("holder-1")
    assert cluster.evicted() == {"short": 4}
    assert cluster.ever_bound("long") == set()


def test_an_interruptible_gang_is_moved_to_make_a_slice_whole(cluster):
    for pool in ("a", "b"):
        cluster.add(fleet.with_sub_slices(fleet.tpu_pool(pool), "2x4"))
    cluster.start({"gangs": {"starvationTimeout": "1s"}})
    half = w.tpu(sub_slice="2x4")
    for name, template in [
        ("mover", w.asking(half, interruptible="true")),
        ("gone", half),
        ("fixed", half),
    ]:
        cluster.add(w.deployment(name, template))
        cluster.wait_bound(name, 2)
    cluster.kubectl("delete", "deployment", "gone")
    cluster.wait_gone("gone")

    cluster.add(w.gang("large"))
    assert cluster.wait_whole("large") == "a"
    until(lambda: {pod.node for pod in cluster.bound("mover")} == {"b-2", "b-3"}, "the move")
    cluster.slicepack.wait_metric("evictions_total", 2, cause="move")
    cluster.wait_event("Moved", "make a slice whole")


def test_an_expedited_gang_goes_first(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    cluster.add(w.gang("running"))
    cluster.wait_whole("running")
    for name in ("first", "last"):
        next_second()
        cluster.add(w.gang(name))
    cluster.wait_gang("last", reason="2nd in line")
    cluster.kubectl("annotate", "pod", "last-0", "slicepack.io/expedite=true")
    cluster.wait_gang("last", reason="1st in line")
    cluster.finish("running")
    cluster.wait_whole("last")
