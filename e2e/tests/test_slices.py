"""Gang sets over several slices, and slices that are not simply a node pool."""

import pytest

from harness import fleet, operators
from harness import workloads as w
from harness.wait import until


@pytest.mark.parametrize("build", [operators.job_set, w.gang_set])
def test_two_jobs_of_two_slices_on_three_slices_run_one_never_half_of_each(cluster, build):
    cluster.add(fleet.slices(3))
    cluster.start()
    for pair in zip(build("a", 2), build("b", 2), strict=True):
        cluster.add(pair)
    winner = until(cluster.bound, "a job to start")[0].app[0]
    loser = "b" if winner == "a" else "a"
    assert cluster.wait_whole(f"{winner}-0") != cluster.wait_whole(f"{winner}-1")
    cluster.wait_gang(f"{loser}-0", "waiting", "needs 2 whole .* of 3, 1 is free and 2 are in use")
    assert cluster.ever_bound(f"{loser}-0", f"{loser}-1") == set()

    cluster.finish(f"{winner}-0")
    cluster.finish(f"{winner}-1")
    assert cluster.wait_whole(f"{loser}-0") != cluster.wait_whole(f"{loser}-1")


def test_exclusive_leaders_of_one_job_set_get_all_their_slices_or_none(cluster):
    cluster.add(fleet.slices(3))
    cluster.start()
    jobs = {f"{name}-{i}": operators.exclusive_job(name, i, 2) for i in (0, 1) for name in "ab"}
    cluster.add([members[0] for members in jobs.values()])
    for app in ("a-0", "a-1"):
        cluster.add(operators.following(jobs[app][1:], cluster.wait_whole(app, 1)))
        cluster.wait_whole(app)
    cluster.wait_pending("b-0", 1)
    cluster.wait_pending("b-1", 1)


def test_a_set_size_of_one_lets_a_job_sets_replicas_start_one_by_one(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    cluster.add(operators.job_set("sweep", 2, w.asking(w.tpu(), gang_set_size=1)))
    first = until(cluster.bound, "a replica to start")[0].app
    cluster.wait_whole(first)
    cluster.finish(first)
    cluster.wait_whole("sweep-1" if first == "sweep-0" else "sweep-0")


def test_a_set_stays_within_the_fewest_sub_blocks_and_blocks(cluster):
    places = ["a1", "a2", "b1", "b1", "b2", "c1", "c2", "c2", "c3"]
    for i, place in enumerate(places):
        labels = {fleet.BLOCK: place[0], fleet.SUB_BLOCK: place}
        cluster.add(fleet.tpu_pool(f"{place}-{i}", labels=labels))
    cluster.start()

    def sub_blocks(name, count):
        cluster.add(operators.job_set(name, count))
        return {cluster.wait_whole(f"{name}-{i}")[:2] for i in range(count)}

    assert sub_blocks("three", 3) == {"b1", "b2"}
    assert sub_blocks("two", 2) == {"c2"}


def test_gangs_share_a_pool_in_aligned_sub_slices_and_leave_large_shapes_free(cluster):
    cluster.add(fleet.with_sub_slices(fleet.tpu_pool("big", "8x8"), "2x4", "4x4", "4x8"))
    cluster.start()

    def place(name, shape):
        members = w.gang(name, w.tpu("8x8", sub_slice=shape))
        cluster.add(members)
        return cluster.wait_whole(name, len(members))

    assert place("a", "2x4") == "big-2x4-0"
    assert place("b", "4x4") == "big-4x4-1"
    assert place("c", "2x4") == "big-2x4-1"
    assert place("d", "4x8") == "big-4x8-1"

    cluster.add(w.gang("whole", w.tpu("8x8")))
    for name in "abc":
        cluster.finish(name)
    cluster.wait_pending("whole", 16)
    cluster.finish("d")
    assert cluster.wait_whole("whole", 16) == "big"


def test_only_healthy_or_degraded_partitions_are_used(cluster):
    hosts = fleet.tpu_pool("cube", "4x4x4", accelerator=fleet.TPU7X)
    state = fleet.sub_slice_label(fleet.TPU7X, "2x2x4", "state")
    for index, host in enumerate(fleet.with_sub_slices(hosts, "2x2x4")):
        host["metadata"]["labels"][state] = ["UNHEALTHY", "DEGRADED", "UNSET", "HEALTHY"][
            index // 4
        ]
    cluster.add(hosts)
    cluster.start()
    template = w.tpu(None, accelerator=fleet.TPU7X, sub_slice="2x2x4")
    cluster.add(w.gang("a", template), w.gang("b", template), w.gang("c", template))
    assert {cluster.wait_whole("a"), cluster.wait_whole("b")} == {"cube-2x2x4-1", "cube-2x2x4-3"}
    cluster.wait_pending("c")

    for index in range(4):
        cluster.patch_node(f"cube-{index}", {"metadata": {"labels": {state: "HEALTHY"}}})
    assert cluster.wait_whole("c") == "cube-2x2x4-0"


def test_a_dynamic_slice_spans_pools_and_exists_only_once_labelled(cluster):
    mode = {fleet.TOPOLOGY_MODE: "PROVISION_ONLY"}
    for name in "abc":
        cluster.add(fleet.tpu_pool(name, "4x4x4", accelerator=fleet.TPU7X, labels=mode))
    cluster.start()
    cluster.add(w.job("train", w.tpu(None, accelerator=fleet.TPU7X, sub_slice="4x4x8")))
    cluster.wait_pending("train", 32)

    formed = {fleet.DYNAMIC_SLICE: "formed", fleet.TOPOLOGY: "4x4x8"}
    for host in (f"{pool}-{i}" for pool in "ac" for i in range(16)):
        cluster.patch_node(host, {"metadata": {"labels": formed}})
    assert cluster.wait_whole("train", 32) == "formed"
