"""Workloads and pools that are recreated. Each ends whole, and leaves no claim behind."""

import pytest

from harness import fleet, operators
from harness import workloads as w
from harness.wait import until


def assert_only_these_slices_are_taken(cluster, *names):
    def taken():
        return {each["name"] for each in cluster.slicepack.slices() if each["state"] != "free"}

    until(lambda: taken() == set(names), f"only {names} to be taken")


def start_leader_first(cluster, app, members):
    pool = cluster.wait_whole(app, 1)
    cluster.add(operators.following(members[1:], pool))
    assert cluster.wait_whole(app, len(members)) == pool
    return pool


def test_a_job_set_restarts_while_its_old_pods_terminate(cluster):
    cluster.add(fleet.slices(3))
    cluster.start()
    old = cluster.add(operators.job_set("train", 2))
    until(lambda: len(cluster.bound()) == 8, "the first attempt to start")

    cluster.kubelet.hold("train-0", "train-1")
    cluster.delete(old)
    until(lambda: len(cluster.terminating()) == 8, "the old pods to be terminating")
    cluster.add(operators.job_set("train", 2, attempt=1))
    until(lambda: len(cluster.pods()) == 8, "the new pods to be created")
    cluster.stir()
    assert cluster.bound() == []

    cluster.kubelet.release()
    slices = cluster.wait_whole("train-0"), cluster.wait_whole("train-1")
    assert_only_these_slices_are_taken(cluster, *slices)


def test_a_restarted_exclusive_leader_holds_nothing_until_its_predecessors_are_gone(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    old, new = (operators.exclusive_job("train", attempt=attempt) for attempt in (0, 1))
    cluster.add(old[0])
    start_leader_first(cluster, "train-0", old)

    cluster.kubelet.hold("train-0")
    cluster.delete(old)
    cluster.add(new[0])
    cluster.wait_gang("train-0", reason="still terminating")
    cluster.wait_pending("train-0", 1)
    cluster.add(w.gang("other"))
    assert cluster.wait_whole("other") == "pool-1"

    cluster.kubelet.release()
    assert start_leader_first(cluster, "train-0", new) == "pool-0"


def test_a_leader_worker_group_is_recreated_under_the_same_key(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    members = operators.leader_worker_group("serve", exclusive=True)
    cluster.add(members[0])
    start_leader_first(cluster, "serve-0", members)

    # The new leader appears as soon as the old one has gone, while the workers still terminate.
    cluster.kubelet.hold("serve-0")
    cluster.delete(members)
    until(lambda: len(cluster.terminating()) == 4, "the group to be terminating")
    cluster.api.delete(next(p.raw for p in cluster.terminating() if p.name == "serve-0"), grace=0)
    cluster.add(members[0])
    cluster.wait_gang("serve-0", reason="still terminating")

    # The old slice broke, which is why the group was recreated.
    cluster.set_ready("pool-0-3", False)
    cluster.stir()
    cluster.kubelet.release()
    until(lambda: not cluster.terminating(), "the old workers to go")
    assert start_leader_first(cluster, "serve-0", members) == "pool-1"
    cluster.set_ready("pool-0-3", True)
    assert_only_these_slices_are_taken(cluster, "pool-1")


@pytest.mark.parametrize("suffix", ["abcde", None], ids=["KubeRay", "older KubeRay"])
def test_one_replaced_ray_worker_takes_the_vacant_host(cluster, suffix):
    cluster.add(fleet.slices(3))
    cluster.start()
    replicas = [operators.ray_replica("ray", index, suffix) for index in (0, 1)]
    cluster.add(*replicas)
    homes = cluster.wait_whole("ray-0"), cluster.wait_whole("ray-1")

    cluster.kubelet.hold("ray-1")
    cluster.delete(replicas[1][2])
    cluster.add(w.merged(replicas[1][2], {"metadata": {"name": "replacement"}}))
    cluster.stir()
    cluster.kubelet.release()
    until(lambda: "replacement" in cluster.ever_bound(), "the replacement to be bound")
    assert cluster.wait_whole("ray-1") == homes[1]
    assert_only_these_slices_are_taken(cluster, *homes)


def test_a_whole_ray_replica_is_replaced_under_a_new_name(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    old = cluster.add(operators.ray_replica("ray"))
    cluster.wait_whole("ray-0")
    cluster.kubelet.hold("ray-0")
    cluster.delete(old)
    cluster.add(operators.ray_replica("ray", suffix="fghij"))
    cluster.stir()
    assert cluster.bound("ray-0") == []
    cluster.kubelet.release()
    assert cluster.wait_whole("ray-0") == "pool-0"


@pytest.mark.parametrize("names", ["pool-0-{}", "recreated-{}"], ids=["same names", "new names"])
def test_a_pool_is_recreated_with_new_node_objects(cluster, names):
    hosts = cluster.add(fleet.slices(1))
    cluster.start()
    cluster.add(w.stateful_set("serve", podManagementPolicy="Parallel"))
    old = cluster.wait_bound("serve")

    # As the pod garbage collector does once a pod's node has gone.
    cluster.delete(hosts)
    for pod in old:
        cluster.api.delete(pod.raw, grace=0)
    cluster.wait_pending("serve")

    for index, host in enumerate(fleet.slices(1)):
        host["metadata"]["name"] = host["metadata"]["labels"][fleet.HOSTNAME] = names.format(index)
        cluster.add(host)
    assert cluster.wait_whole("serve") == "pool-0"
    cluster.wait_gang("serve", "running")
