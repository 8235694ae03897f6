"""Teams share a fleet: guarantees, lending, reclaim, limits and weights."""

import pytest

from harness import commands, fleet
from harness import workloads as w
from harness.cluster import Cluster
from harness.wait import next_second, until

pytestmark = pytest.mark.both_paths

SLICE = 16


@pytest.fixture(autouse=True)
def namespaces(cluster):
    cluster.add(w.priority_class("high", 100))
    for team in ("red", "blue"):
        cluster.add_namespace(f"{team}-{cluster.namespace}")


def team(name, guaranteed=0, limit=None, **more):
    chips = {"guaranteed": guaranteed, "limit": limit}
    settings = {key: {fleet.V6E: SLICE * n} for key, n in chips.items() if n is not None}
    return {name: {"namespaces": [f"{name}-*"]} | settings | more}


def submit(cluster, owner, pods):
    place = {"metadata": {"namespace": f"{owner}-{cluster.namespace}"}}
    cluster.add([w.merged(pod, place) for pod in pods])


def run(cluster, owner, name, **spec):
    submit(cluster, owner, w.gang(name, w.tpu(**spec)))
    cluster.wait_whole(name)
    next_second()


def chips(cluster, owner):
    states = ("guaranteed", "borrowed", "waiting")
    return [cluster.slicepack.metric("team_chips", team=owner, state=each) for each in states]


def test_idle_chips_are_lent_and_taken_back_at_any_priority_and_stay_so_after_a_restart(cluster):
    cluster.add(fleet.slices(2))
    cluster.start({"teams": team("red", 1) | team("blue", 1)})
    run(cluster, "red", "first", priorityClassName="high")
    run(cluster, "red", "second", priorityClassName="high")
    until(lambda: chips(cluster, "red") == [SLICE, SLICE, 0], "the chips to be counted")

    run(cluster, "blue", "owner")
    assert cluster.evicted() == {"second": 4}
    cluster.slicepack.wait_metric("evictions_total", 4, cause="reclaim")

    submit(cluster, "red", w.gang("again", w.tpu(priorityClassName="high")))
    cluster.slicepack.restart()
    cluster.wait_gang("again", "waiting", "team red is guaranteed 16 chips .* uses 16")
    cluster.stir()
    assert cluster.evicted() == {"second": 4}
    assert [cluster.gang(name)["standing"] for name in ("first", "owner")] == ["guaranteed"] * 2
    until(lambda: chips(cluster, "red") == [SLICE, 0, SLICE], "the chips to be counted")


def test_a_guaranteed_gang_evicts_a_borrower_and_leaves_a_set_its_held_room(cluster):
    cluster.add(fleet.slices(3))
    cluster.start({"teams": team("red") | team("blue", 3), "gangs": {"starvationTimeout": "1s"}})
    run(cluster, "blue", "first")
    run(cluster, "blue", "second")
    run(cluster, "red", "borrower")
    borrowed = cluster.wait_whole("borrower")
    submit(cluster, "red", w.gang_set("large", 2))
    cluster.finish("first")
    cluster.wait_gang("large-0", "waiting", "keeping room")

    submit(cluster, "blue", w.gang("small"))
    assert cluster.wait_whole("small") == borrowed
    assert cluster.evicted() == {"borrower": 4}
    cluster.finish("second")
    assert cluster.wait_whole("large-0") != cluster.wait_whole("large-1")


def test_a_long_grace_period_spares_a_borrower_and_is_cut_short(cluster: Cluster) -> None:
    cluster.add(fleet.slices(2))
    cluster.start({"teams": team("blue", 2), "gangs": {"maxGracePeriod": "10m"}})
    run(cluster, "red", "quick")
    run(cluster, "red", "slow", terminationGracePeriodSeconds=86400)
    cluster.kubelet.hold("quick", "slow")

    def grace_periods(app: str) -> list[int]:
        until(lambda: len(cluster.terminating(app)) == 4, f"{app} to be deleted")
        return [p.raw["metadata"]["deletionGracePeriodSeconds"] for p in cluster.terminating(app)]

    submit(cluster, "blue", w.gang("first"))
    until(cluster.evicted, "an eviction")
    assert set(cluster.evicted()) == {"quick"}
    assert grace_periods("quick") == [30] * 4
    cluster.kubelet.release("quick")
    cluster.wait_whole("first")

    submit(cluster, "blue", w.gang("second"))
    assert grace_periods("slow") == [600] * 4
    cluster.kubelet.release()
    cluster.wait_whole("second")


def test_a_borrower_that_is_deleted_with_a_long_grace_period_is_cut_short(cluster: Cluster) -> None:
    cluster.add(fleet.slices(1))
    cluster.start({"teams": team("blue", 1), "gangs": {"maxGracePeriod": "10m"}})
    submit(cluster, "red", w.gang("slow", w.tpu(terminationGracePeriodSeconds=86400)))
    cluster.wait_whole("slow")
    cluster.kubelet.hold("slow")
    cluster.delete(cluster.pods("slow"))
    submit(cluster, "blue", w.gang("owner"))

    def grace_periods() -> list[int]:
        return [p.raw["metadata"]["deletionGracePeriodSeconds"] for p in cluster.terminating()]

    until(lambda: grace_periods() == [600] * 4, "the deletions to be shortened")
    cluster.kubelet.release()
    cluster.wait_whole("owner")


def test_new_quotas_evict_only_what_they_call_for(cluster: Cluster) -> None:
    cluster.add(fleet.slices(3))
    cluster.start({"teams": team("red", 3) | team("blue")})
    for name in ("first", "second", "third"):
        run(cluster, "red", name)
    submit(cluster, "blue", w.gang("owner") + w.gang("extra"))
    cluster.wait_gang("extra", "waiting")

    cluster.slicepack.reload({"teams": team("red", 2) | team("blue")})
    until(lambda: chips(cluster, "red") == [2 * SLICE, SLICE, 0], "one gang to count as borrowed")
    cluster.stir()
    assert cluster.evicted() == {}

    cluster.slicepack.reload({"teams": team("red", 2) | team("blue", 1)})
    cluster.wait_whole("owner")
    cluster.stir()
    assert cluster.evicted() == {"third": 4}
    assert cluster.ever_bound("extra") == set()


def test_a_borrower_runs_for_min_run_time(cluster):
    cluster.add(fleet.slices(1))
    cluster.start({"teams": team("blue", 1), "gangs": {"minRunTime": "1h"}})
    run(cluster, "red", "borrower")
    submit(cluster, "blue", w.gang("owner"))
    cluster.wait_gang("owner", "waiting", "keeping room")
    cluster.stir()
    assert cluster.evicted() == {}
    cluster.start({"teams": team("blue", 1), "gangs": {"minRunTime": "1s"}})
    cluster.wait_whole("owner")


def test_where_no_borrowers_slice_fits_nobody_is_evicted_and_guarantees_get_a_warning(cluster):
    cluster.add(fleet.slices(2))
    cluster.start({"teams": team("red", 1) | team("blue", 2)})
    run(cluster, "red", "kept")
    run(cluster, "red", "borrower")
    submit(cluster, "blue", w.gang_set("pair", 2))
    cluster.wait_gang("pair-0", "waiting", "chips do not guarantee a shape.*keeping room")
    cluster.stir()
    assert cluster.evicted() == {}
    assert "guarantees exceed the fleet" in cluster.slicepack.log(200)
    cluster.slicepack.wait_metric("overcommitted_chips", SLICE)


def test_past_its_limit_a_gang_waits_and_blocks_nobody(cluster):
    cluster.add(fleet.slices(2))
    cluster.start({"teams": team("red", limit=1), "gangs": {"starvationTimeout": "0s"}})
    run(cluster, "red", "first")
    submit(cluster, "red", w.gang("second"))
    cluster.wait_pending("second", reason="team red has 16 in use of its limit of 16")
    run(cluster, "blue", "other")
    cluster.finish("first")
    cluster.wait_whole("second")


def test_what_is_borrowed_is_shared_by_weight(cluster):
    cluster.start({"teams": team("red", weight=3) | team("blue")})
    for owner in ("blue", "red"):
        for i in range(4):
            submit(cluster, owner, w.gang(f"{owner}{i}"))
    until(lambda: chips(cluster, "red")[2] == 4 * SLICE, "every gang to wait")
    for i in range(4):
        cluster.add(fleet.tpu_pool(f"pool-{i}"))
    until(lambda: len(cluster.bound()) == 16, "the fleet to be full")
    cluster.slicepack.wait_metric("team_chips", 3 * SLICE, team="red", state="borrowed")
    cluster.slicepack.wait_metric("team_chips", SLICE, team="blue", state="borrowed")


def test_a_single_gpu_pod_takes_its_guarantee_back(cluster):
    cluster.add(fleet.gpu_pool("gpu", 1))
    blue = {"namespaces": ["blue-*"], "guaranteed": {fleet.GPU: 4}}
    cluster.start({"teams": {"blue": blue}})
    submit(cluster, "red", w.pods("borrower", 2, w.cpu(gpus=4, priorityClassName="high")))
    cluster.wait_bound("borrower", 2)
    submit(cluster, "blue", [w.pod("owner", w.cpu(gpus=4))])
    cluster.wait_bound("owner", 1)
    assert cluster.evicted() == {"borrower": 1}


def test_top_shows_what_a_team_uses_borrows_and_waits_for(cluster):
    cluster.add(fleet.slices(2))
    cluster.start({"teams": team("red", 1)})
    run(cluster, "red", "own")
    run(cluster, "red", "borrower")
    submit(cluster, "red", w.gang("waiter"))
    cluster.wait_pending("waiter")

    def rows():
        text = commands.run("top", f"--server={cluster.slicepack.url}").stdout
        return [line.split() for line in text.splitlines()]

    numbers = [str(slices * SLICE) for slices in (2, 0, 1, 1)]
    counts = ["USED", "RESERVED", "BORROWED", "BOOKED", "WAITING", "QUEUED"]
    expected = [
        ["TEAM", "NAMESPACE", "ACCELERATOR", "USED", "RESERVED", "WAITING", "BORROWED"],
        ["red", f"red-{cluster.namespace}", fleet.V6E, *numbers],
        [],
        ["TEAM", "ACCELERATOR", "GUARANTEED", "LIMIT", *counts],
        ["red", fleet.V6E, "16", "none", "32", "0", "16", "0", "16", "1"],
    ]
    until(lambda: rows() == expected, "the team's row")
