"""slicepack forms dynamic slices. The tests play GKE's controller."""

import json
import subprocess

import pytest
import yaml

from harness import fleet, operators
from harness import workloads as w
from harness.dynamic_slices import SliceController, cube, slice_object, template
from harness.tools import slicepack_program
from harness.wait import until

FORMING = {"capacity": {"formSlices": True}}


@pytest.fixture
def gke(cluster):
    with SliceController(cluster.api) as controller:
        yield controller
    assert controller.faults == []


def partitions(gke):
    return sorted(each["spec"]["partitionIds"] for each in gke.slices())


def wait_for_partitions(gke, *wanted):
    def probe():
        assert partitions(gke) == sorted(wanted)
        return True

    until(probe, f"the Slices to be of {wanted}")


@pytest.mark.both_paths
def test_a_job_starts_once_its_slice_is_ready_and_labelled_and_the_slice_goes_with_it(cluster, gke):
    cluster.add(cube("a0"), cube("b0", "b"), cube("b1", "b"))
    cluster.start(FORMING)
    assert {each["state"] for each in cluster.slicepack.slices()} == {"free"}
    gke.labels_nodes = False
    cluster.add(w.job("train", template("4x4x8")))

    wait_for_partitions(gke, ["b0-4x4x4-0", "b1-4x4x4-0"])
    until(lambda: "ACTIVE'" in str(gke.slices()), "the Slice to be ready")
    cluster.wait_gang("train", "reserved", "waits for GKE to form its slice")
    cluster.stir()
    assert cluster.ever_bound("train") == set()

    gke.labels_nodes = True
    assert cluster.wait_whole("train", 32) == gke.slices()[0]["metadata"]["name"]
    cluster.finish("train")
    wait_for_partitions(gke)
    assert len(gke.seen) == 1


@pytest.mark.both_paths
def test_an_urgent_job_has_small_slices_dissolved_and_the_next_of_its_shape_reuses_its_own(
    cluster, gke
):
    cluster.add(cube("a0"), w.priority_class("high", 100))
    cluster.start(FORMING)
    cluster.add(w.gang("pair", template("2x2x2")), w.pod("host", template("2x2x1")))
    cluster.wait_whole("pair", 2)
    cluster.wait_whole("host", 1)
    assert {pod.node for pod in cluster.bound()} < {f"a0-{i}" for i in range(4)}

    cluster.add(w.gang("urgent", template("4x4x4", priorityClassName="high")))
    name = cluster.wait_whole("urgent", 16)
    assert cluster.evicted() == {"pair": 2, "host": 1}

    cluster.add(w.gang("next", template("4x4x4")))
    cluster.wait_gang("next", "waiting", "of 1, 1 is in use")
    cluster.finish("urgent")
    assert cluster.wait_whole("next", 16) == name
    assert len(gke.seen) == 3


def test_a_set_starts_only_with_all_its_slices_and_a_failed_one_is_replaced(cluster, gke):
    cluster.add(cube("a0"))
    cluster.start(FORMING)
    gke.failing = {"a0-2x2x4-1"}
    cluster.add(w.gang_set("set", 2, template("2x2x4")))
    slices = {cluster.wait_whole(f"set-{i}") for i in range(2)}
    until(
        lambda: {each["metadata"]["name"] for each in gke.slices()} == slices,
        "the failed Slice to go",
    )
    cluster.slicepack.wait_metric("slice_failures_total", 1)


@pytest.mark.both_paths
def test_a_job_set_that_is_exclusive_by_the_slice_label_starts(cluster, gke):
    cluster.add(cube("a0"))
    cluster.start(FORMING)
    members = json.loads(
        json.dumps(operators.exclusive_job("train")).replace(fleet.POOL, fleet.DYNAMIC_SLICE)
    )
    leader, *followers = [w.merged(pod, template("2x2x4")) for pod in members]
    cluster.add(leader)
    name = cluster.wait_whole("train-0", 1)
    cluster.add(
        [
            w.merged(pod, {"spec": {"nodeSelector": {fleet.DYNAMIC_SLICE: name}}})
            for pod in followers
        ]
    )
    assert cluster.wait_whole("train-0") == name


def test_after_a_crash_a_slice_is_taken_up_or_deleted_and_anothers_is_left(cluster, gke):
    cluster.add(cube("a0"), slice_object("theirs", "2x2x2", "a0-2x2x2-0"))
    cluster.start(FORMING)
    until(
        lambda: ("theirs", "free") in [(s["name"], s["state"]) for s in cluster.slicepack.slices()],
        "their slice to be formed",
    )
    cluster.add(w.gang("guest", template("2x2x2")))
    assert cluster.wait_whole("guest", 2) == "theirs"

    gke.activates = False
    cluster.add(w.gang("stays", template("2x4x4")), w.gang("goes", template("2x2x4")))
    wait_for_partitions(gke, ["a0-2x2x2-0"], ["a0-2x4x4-1"], ["a0-2x2x4-1"])
    until(lambda: len(gke.seen) == 3, "GKE to see the Slices")
    cluster.slicepack.kill()
    cluster.delete(cluster.pods("goes", "guest"))
    cluster.wait_gone("goes", "guest")
    cluster.slicepack.restart()

    wait_for_partitions(gke, ["a0-2x2x2-0"], ["a0-2x4x4-1"])
    gke.activates = True
    cluster.wait_whole("stays", 8)
    assert len(gke.seen) == 3


def test_with_the_option_off_the_reason_says_who_must_form_the_slice(cluster, gke):
    cluster.add(cube("a0"))
    cluster.start()
    cluster.add(w.job("train", template("2x2x4")))
    cluster.wait_event("GangInfeasible", "must create its Slice object, or set capacity.formSlices")
    assert gke.slices() == []
    cluster.add(slice_object("theirs", "2x2x4", "a0-2x2x4-2"))
    assert cluster.wait_whole("train") == "theirs"


def test_simulate_plans_the_slices(tmp_path):
    objects = [
        *cube("a0"),
        *cube("a1"),
        *cube("a2"),
        w.job("large", template("4x4x8")),
        w.job("late", template("4x4x8")),
    ]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(objects))
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(FORMING))
    command = [
        slicepack_program(),
        "simulate",
        "-f",
        "all.yaml",
        "--config",
        "config.yaml",
        "-o",
        "json",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    pods = json.loads(done.stdout)["pods"]
    assert done.returncode == 1
    assert {pod["node"].split("-")[0] for pod in pods[:32]} == {"a0", "a1"}
    assert "1 is free and 2 are in use" in pods[32]["reason"]
    assert f"slice {pods[0]['slice']} would be formed of a0-4x4x4-0, a1-4x4x4-0" in done.stderr
