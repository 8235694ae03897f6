"""Marks for the autoscaler. kube-scheduler alone stands in for the autoscaler's simulation."""

import pytest

from harness import fleet
from harness import workloads as w
from harness.schedulers import KubeScheduler, shipped_profile
from harness.wait import until

TAINT = "status-taint.cluster-autoscaler.kubernetes.io/slicepack-stranded"
SCALE_DOWN = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
MARKING = {"capacity": {"taintStranded": True, "strandedAfter": "1s"}}


def taints(cluster):
    return {
        name: [each["key"] for each in node["spec"].get("taints", [])]
        for name, node in cluster.nodes().items()
    }


def wait_tainted(cluster, *hosts):
    def probe():
        assert {name for name, keys in taints(cluster).items() if TAINT in keys} == set(hosts)
        return True

    until(probe, f"exactly {hosts} to be tainted")


def annotations(cluster):
    notes = {name: node["metadata"].get("annotations") for name, node in cluster.nodes().items()}
    return {name: each for name, each in notes.items() if each}


def test_a_pod_like_the_waiters_no_longer_fits_the_broken_slice(cluster):
    cluster.add(fleet.tpu_pool("broken", hosts=3))
    stand_in = cluster.adopt(KubeScheduler(cluster.plane, "autoscaler"))
    stand_in.configure(shipped_profile(None) | {"profiles": [{"schedulerName": "autoscaler"}]})
    stand_in.start()
    cluster.start(MARKING)
    cluster.add(w.pod("before", w.tpu(schedulerName="autoscaler")))
    cluster.delete(cluster.wait_bound("before", 1))
    cluster.wait_gone("before")

    cluster.add(w.job("train"))
    wait_tainted(cluster, "broken-0", "broken-1", "broken-2")
    cluster.add(w.pod("after", w.tpu(schedulerName="autoscaler")))
    cluster.delete(cluster.wait_pending("after", 1, "untolerated taint"))

    cluster.add(fleet.tpu_pool("new"))
    assert cluster.wait_whole("train") == "new"
    wait_tainted(cluster)


@pytest.mark.both_paths
def test_a_slice_that_is_repaired_during_a_crash_loses_our_taint_and_no_other(cluster):
    *hosts, last = fleet.tpu_pool("pool")
    hosts[0]["spec"]["taints"].append({"key": "theirs", "effect": "PreferNoSchedule"})
    cluster.add(hosts, w.job("train"))
    before = taints(cluster)
    cluster.start(MARKING)
    wait_tainted(cluster, "pool-0", "pool-1", "pool-2")
    cluster.slicepack.kill()
    cluster.add(last)
    cluster.slicepack.restart()
    cluster.wait_whole("train")
    assert taints(cluster) == before | {"pool-3": [fleet.TPU]}


def test_slices_held_for_a_set_are_kept_from_scale_down_and_others_annotations_stay(cluster):
    cluster.add(fleet.slices(3))
    theirs = {"pool-2-1": {SCALE_DOWN: "true"}}
    cluster.patch_node("pool-2-1", {"metadata": {"annotations": theirs["pool-2-1"]}})
    cluster.start(MARKING | {"gangs": {"starvationTimeout": "0s"}})
    cluster.add(w.gang("blocker"))
    assert cluster.wait_whole("blocker") == "pool-0"

    cluster.add(w.gang_set("set", 3))
    ours = {"pool-1-0": {SCALE_DOWN: "true", "slicepack.io/kept-by": "slicepack"}}
    until(lambda: annotations(cluster) == theirs | ours, "the held slice to be annotated")
    cluster.slicepack.kill()
    cluster.delete(cluster.pods("set-0", "set-1", "set-2"))
    cluster.slicepack.restart()
    until(lambda: annotations(cluster) == theirs, "our annotations to go")
