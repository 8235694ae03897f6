"""Small gangs may pass a large one for a while, but not for ever."""

from harness import fleet
from harness import workloads as w
from harness.wait import next_second, stays


def start_with_two_busy_slices(cluster, starvation_timeout):
    cluster.add(fleet.slices(2))
    cluster.start({"gangs": {"starvationTimeout": starvation_timeout}})
    cluster.add(w.gang("a"), w.gang("b"))
    cluster.wait_whole("a")
    cluster.wait_whole("b")


def wait_holding(cluster, app):
    cluster.wait_gang(app, "waiting", "keeping room")


def test_a_small_gang_passes_a_large_one_until_the_timeout(cluster):
    start_with_two_busy_slices(cluster, "5m")
    cluster.add(w.gang_set("large", 2))
    next_second()
    cluster.add(w.gang("small"))
    cluster.finish("a")
    cluster.wait_whole("small")
    cluster.wait_pending("large-0")


def test_after_the_timeout_room_is_kept_as_it_frees_up_and_other_room_stays_open(cluster):
    start_with_two_busy_slices(cluster, "2s")
    cluster.add(fleet.tpu_pool("other", "2x4"), w.gang_set("large", 2))
    wait_holding(cluster, "large-0")
    cluster.add(w.gang("small"))
    cluster.finish("a")
    cluster.add(w.gang("other-shape", w.tpu("2x4")))
    assert cluster.wait_whole("other-shape", 2) == "other"
    cluster.stir()
    cluster.wait_pending("small")

    cluster.finish("b")
    assert cluster.wait_whole("large-0") != cluster.wait_whole("large-1")
    assert cluster.ever_bound("small") == set()


def test_two_starving_sets_do_not_deadlock_on_half_each(cluster):
    start_with_two_busy_slices(cluster, "1s")
    cluster.add(w.gang_set("first", 2))
    next_second()
    cluster.add(w.gang_set("second", 2))
    wait_holding(cluster, "first-0")
    cluster.wait_pending("second-0")
    stays(lambda: not cluster.bound("second-0"), "it waits past starvationTimeout", seconds=1.2)
    cluster.finish("a")
    cluster.stir()
    cluster.finish("b")
    for name in ("first", "second"):
        assert cluster.wait_whole(f"{name}-0") != cluster.wait_whole(f"{name}-1")
        cluster.finish(f"{name}-0")
        cluster.finish(f"{name}-1")


def test_infeasible_incomplete_and_refused_waiters_hold_no_room(cluster):
    start_with_two_busy_slices(cluster, "2s")
    refused = w.gang_set("refused", 2)
    refused[5] = w.with_missing_volume(refused[5])
    cluster.add(w.gang_set("infeasible", 3), w.gang_set("incomplete", 2)[:7], refused)
    cluster.wait_pending("refused-0")
    stays(lambda: not cluster.bound("refused-0"), "it waits past starvationTimeout", seconds=2.2)
    cluster.add(w.gang("small"))
    cluster.finish("a")
    # Well before a hold would lapse by itself.
    cluster.wait_whole("small", timeout=18)


def test_a_hold_that_gains_nothing_passes_to_the_next_waiter(cluster):
    start_with_two_busy_slices(cluster, "100ms")
    cluster.add(w.gang_set("large", 2))
    wait_holding(cluster, "large-0")
    cluster.add(w.gang("small"))
    # "b" is a server that never ends, so the hold gains this slice and no more. It lasts 72
    # timeouts.
    cluster.finish("a")
    stays(lambda: not cluster.bound("small"), "the slice is held", seconds=3)
    cluster.wait_whole("small")
    cluster.wait_pending("large-0")
