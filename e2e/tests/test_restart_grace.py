"""A workload that restarts keeps its slices. One that has ended frees them at once."""

import pytest

from harness import custom, fleet, operators
from harness import workloads as w
from harness.api import Object, path_to
from harness.cluster import Cluster
from harness.wait import until

# Longer than any test waits, so a slice that comes free was not freed by the clock.
PATIENT = {"gangs": {"restartGrace": "1h"}}


def add_waiter(cluster: Cluster) -> None:
    cluster.add(w.gang("waiter"))
    cluster.wait_gang("waiter", "waiting")


def assert_room_is_kept(cluster: Cluster) -> None:
    cluster.wait_gang("waiter", "waiting", "which is restarting")
    cluster.stir()
    assert cluster.bound("waiter") == []


def test_a_job_set_gets_its_slices_back_after_a_worker_fails(cluster):
    cluster.add(fleet.slices(2))
    cluster.start(PATIENT)
    for attempt in range(3):
        jobs = cluster.add(operators.job_set("train", 2, attempt=attempt))
        cluster.wait_whole("train-0")
        worker = cluster.wait_bound("train-1")[2]
        if attempt == 2:
            break
        if attempt == 0:
            add_waiter(cluster)
        cluster.kubelet.set_phase(worker, "Failed")
        cluster.delete(jobs)
        cluster.wait_gone("train-0", "train-1")
        assert_room_is_kept(cluster)

    cluster.delete(jobs)
    cluster.wait_whole("waiter")


@pytest.mark.parametrize("end", ["suspended", "deleted"])
def test_a_job_keeps_its_slice_through_its_back_off_until_it_is(cluster, end):
    cluster.add(fleet.slices(1))
    cluster.start(PATIENT)
    (job,) = cluster.add(w.job("train"))
    cluster.wait_whole("train")
    add_waiter(cluster)
    cluster.finish("train", "Failed")
    assert_room_is_kept(cluster)

    if end == "suspended":
        cluster.api.patch(job, {"spec": {"suspend": True}})
    else:
        cluster.delete(job)
    cluster.wait_whole("waiter")


def test_a_job_that_has_failed_for_good_frees_its_slice(cluster):
    cluster.add(fleet.slices(1))
    cluster.start(PATIENT)
    cluster.add(w.job("train", backoffLimit=0))
    cluster.wait_whole("train")
    add_waiter(cluster)
    cluster.finish("train", "Failed")
    cluster.wait_whole("waiter")


def test_a_stateful_set_keeps_its_slice_until_it_is_scaled_down(cluster):
    cluster.add(fleet.slices(1))
    cluster.start(PATIENT)
    (server,) = cluster.add(w.stateful_set("serve"))
    old = cluster.wait_bound("serve")
    add_waiter(cluster)
    cluster.kubelet.hold("serve")
    cluster.delete(old)
    assert_room_is_kept(cluster)
    cluster.kubelet.release()
    cluster.wait_whole("serve")
    assert cluster.ever_bound("waiter") == set()

    cluster.api.patch(server, {"spec": {"replicas": 0}})
    cluster.wait_whole("waiter")


def create_custom(cluster: Cluster, kind: str, spec: Object) -> tuple[str, str]:
    """Installs the kind, and creates one named "train". Returns its path and UID."""
    custom.define(cluster, kind)
    (made,) = cluster.add(custom.workload(kind, "train", spec))
    return path_to(made), made["metadata"]["uid"]


@pytest.mark.parametrize("kind", ["JobSet", "LeaderWorkerSet", "RayCluster"])
def test_an_operators_object_tells_a_restart_from_an_end(cluster, kind):
    ending: Object = {"suspend": True}
    if kind == "JobSet":
        path, uid = create_custom(cluster, kind, {})
        attempts = [
            [
                w.labelled(pod, {operators.JOBSET + "jobset-uid": uid})
                for pod in operators.exclusive_job("train", attempt=attempt)
            ]
            for attempt in (0, 1)
        ]
    elif kind == "LeaderWorkerSet":
        path, _ = create_custom(cluster, kind, {"replicas": 1})
        attempts = [operators.leader_worker_group("train")] * 2
        ending = {"replicas": 0}
    else:
        groups = [{"groupName": "tpu", "replicas": 1, "numOfHosts": 4}]
        path, uid = create_custom(cluster, kind, {"workerGroupSpecs": groups})
        attempts = [
            [
                operators.owned(pod, "ray.io/v1", kind, "train", uid)
                for pod in operators.ray_replica("train", suffix=suffix)
            ]
            for suffix in ("abcde", "fghij")
        ]
    cluster.add(fleet.slices(1))
    cluster.start(PATIENT)
    cluster.add(attempts[0])
    old = cluster.wait_bound("train-0")
    add_waiter(cluster)
    cluster.delete(old)
    cluster.wait_gone("train-0")
    assert_room_is_kept(cluster)
    cluster.add(attempts[1])
    new = cluster.wait_bound("train-0")

    cluster.api.request("PATCH", path, {"spec": ending})
    cluster.delete(new)
    cluster.wait_whole("waiter")


def test_the_grace_runs_out(cluster):
    cluster.add(fleet.slices(1))
    cluster.start({"gangs": {"restartGrace": "500ms"}})
    cluster.add(operators.exclusive_job("train"))
    cluster.wait_whole("train-0")
    add_waiter(cluster)
    cluster.finish("train-0", "Failed")
    cluster.wait_whole("waiter")


def test_a_relocated_gang_keeps_its_new_slice_while_its_old_pods_terminate(cluster):
    template = w.tpu(terminationGracePeriodSeconds=600)
    cluster.add(fleet.slices(2))
    cluster.start({"gangs": {"relocateAfter": "0s"}})
    (server,) = cluster.add(w.stateful_set("serve", template, podManagementPolicy="Parallel"))
    assert cluster.wait_whole("serve") == "pool-0"
    cluster.kubelet.hold("serve")
    cluster.set_ready("pool-0-2", False)
    until(lambda: len(cluster.terminating("serve")) == 4, "the gang to be evicted")
    add_waiter(cluster)
    cluster.stir()
    assert cluster.bound("waiter") == []

    # No pod will come now, so the hold does not wait for the old ones.
    cluster.delete(server)
    assert cluster.wait_whole("waiter") == "pool-1"
