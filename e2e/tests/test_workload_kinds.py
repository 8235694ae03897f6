"""Each kind of workload, changed only by schedulerName.

Job, StatefulSet and Deployment run on their real controllers, as do a JobSet's child Jobs without
exclusive placement. For the rest, harness/operators.py stands in.
"""

from collections import Counter

import pytest

from harness import fleet, operators
from harness import workloads as w
from harness.pods import GANG
from harness.wait import stays, until


def per_slice(pods):
    return sorted(Counter(pod.annotations["slicepack.io/assigned-slice"] for pod in pods).values())


def custom(name):
    template = operators.owned(w.labelled(w.tpu(), {GANG: name}), "example.com/v1", "Trainer", name)
    return w.pods(name, 4, template)


KINDS = {
    "Job": lambda name: [w.job(name)],
    "Job without indexes": lambda name: [w.job(name, completionMode="NonIndexed")],
    "StatefulSet": lambda name: [w.stateful_set(name)],
    "parallel StatefulSet": lambda name: [w.stateful_set(name, podManagementPolicy="Parallel")],
    "Deployment": lambda name: [w.deployment(name)],
    "JobSet": lambda name: operators.job_set(name[0]),
    "LeaderWorkerSet": lambda name: operators.leader_worker_group("lws", group=ord(name[0])),
    "KubeRay": lambda name: operators.ray_replica(name[0]),
    "older KubeRay": lambda name: operators.ray_replica(name[0], suffix=None),
    "Kubeflow": operators.jax_job,
    "any other controller": custom,
}


@pytest.mark.parametrize("kind", KINDS)
def test_three_workloads_on_two_slices_run_two_whole_and_then_the_third(cluster, kind):
    cluster.add(fleet.slices(2), fleet.tpu_pool("broken", hosts=3))
    cluster.start()
    workloads = [KINDS[kind](f"{letter}-0") for letter in "abc"]
    # Interleaved, as when several controllers work at once.
    for objects in zip(*workloads, strict=True):
        cluster.add(objects)

    def apps(bound):
        return sorted({pod.app for pod in cluster.pods() if bool(pod.node) == bound})

    until(lambda: len(cluster.bound()) == 8 and apps(False), "two to run and one to wait")
    running, [waiter] = apps(True), apps(False)
    assert {cluster.wait_whole(app) for app in running} == {"pool-0", "pool-1"}
    cluster.wait_gang(waiter, "waiting", "2 are in use")

    freed = cluster.wait_whole(running[0])
    cluster.delete(next(each for each in workloads if f"'{running[0]}'" in str(each)))
    assert cluster.wait_whole(waiter) == freed


def test_a_job_of_twice_the_size_forms_two_gangs_by_rank(cluster):
    cluster.add(fleet.slices(3))
    cluster.start()
    cluster.add(w.job("train", count=8))
    pods = cluster.wait_bound("train", 8)
    assert len(cluster.slices_of(pods[:4])) == len(cluster.slices_of(pods[4:])) == 1
    assert per_slice(pods) == [4, 4]


def test_a_deployment_scales_slice_by_slice(cluster):
    cluster.add(fleet.slices(3))
    cluster.start()
    [deployment] = cluster.add(w.deployment("serve", count=8))
    assert per_slice(cluster.wait_bound("serve", 8)) == [4, 4]
    cluster.api.patch(deployment, {"spec": {"replicas": 12}})
    assert per_slice(cluster.wait_bound("serve", 12)) == [4, 4, 4]


def test_single_host_replicas_are_no_gang(cluster):
    cluster.add(fleet.tpu_pool("single", "2x2", hosts=2))
    cluster.start()
    cluster.add(w.deployment("serve", w.tpu("2x2"), 3))
    assert {pod.node for pod in cluster.wait_bound("serve", 2)} == {"single-0", "single-1"}


def test_a_gated_kueue_group_holds_nothing_until_it_is_admitted(cluster):
    cluster.add(fleet.slices(2), fleet.cpu_pool("cpu", 1))
    cluster.start()
    group = cluster.add(operators.kueue_group("group", [w.tpu()] * 8 + [w.cpu()]))
    cluster.add(w.gang("rival"))
    assert cluster.wait_whole("rival") == "pool-0"
    assert not any(pod.nominated for pod in cluster.history("group"))

    cluster.finish("rival")
    for pod in group:
        cluster.api.patch(pod, {"spec": {"schedulingGates": None}})
    *workers, driver = cluster.wait_bound("group", 9)
    assert per_slice(workers) == [4, 4]
    assert len(cluster.slices_of(workers[:4])) == 1
    assert driver.node == "cpu-0"


def test_pods_that_kueue_pins_on_admission_go_to_their_hosts(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    hosts = ["pool-1-3", "pool-1-1", "pool-1-0", "pool-1-2"]
    group = cluster.add(operators.kueue_group("group", [w.tpu()] * 4))
    for pod, host in zip(group, hosts, strict=True):
        admitted = {"schedulingGates": None, "nodeSelector": {fleet.HOSTNAME: host}}
        cluster.api.patch(pod, {"spec": admitted})
    assert [pod.node for pod in cluster.wait_bound("group")] == hosts


LEADER_FIRST = {
    "JobSet": lambda: operators.exclusive_job("train"),
    "LeaderWorkerSet": lambda: operators.leader_worker_group("train", exclusive=True),
    "LeaderWorkerSet with a CPU leader": lambda: operators.leader_worker_group(
        "train", 5, leader=w.tpu(chips=0, tolerations=w.TOLERATE_ALL), exclusive=True
    ),
}


@pytest.mark.parametrize("kind", LEADER_FIRST)
def test_a_leader_takes_the_whole_slice_and_keeps_it_for_late_followers(cluster, kind):
    cluster.add(fleet.tpu_pool("a-broken", hosts=3), fleet.slices(1), fleet.cpu_pool("cpu", 1))
    cluster.start({"gangs": {"assembleTimeout": "1s"}})
    leader, *followers = LEADER_FIRST[kind]()
    cluster.add(leader)
    assert cluster.wait_whole("train-0", 1) == "pool-0"

    # Three hosts look free, and this rival needs only two.
    cluster.add(w.gang("rival", size=2))
    cluster.wait_pending("rival", 2)
    stays(lambda: not cluster.ever_bound("rival"), "the rival stays out", seconds=1.5)

    cluster.add(operators.following(followers, "pool-0"))
    assert cluster.wait_whole("train-0", 1 + len(followers)) == "pool-0"


def test_a_leader_with_no_tpu_selector_is_an_ordinary_pod(cluster):
    cluster.add(fleet.slices(1), fleet.cpu_pool("cpu", 1))
    cluster.start()
    leader = w.cpu(tolerations=w.TOLERATE_ALL)
    cluster.add(operators.leader_worker_group("serve", 5, leader=leader))
    leader, *workers = cluster.wait_bound("serve-0", 5)
    assert leader.node == "cpu-0"
    assert cluster.slices_of(workers) == {"pool-0"}


@pytest.mark.parametrize(
    ("size", "leader", "excluded", "counts"),
    [
        (8, None, False, [4, 4]),
        (9, w.tpu(chips=0, tolerations=w.TOLERATE_ALL), False, [4, 5]),
        (9, w.cpu(), True, [4, 4]),
    ],
    ids=["TPU leader", "leader left over", "leader excluded"],
)
def test_subgroups_get_a_slice_each_or_none(cluster, size, leader, excluded, counts):
    cluster.add(fleet.tpu_pool("pool-0"), fleet.cpu_pool("cpu", 1))
    cluster.start()
    cluster.add(
        operators.leader_worker_group(
            "serve", size, leader=leader, subgroup_size=4, leader_excluded=excluded
        )
    )
    until(lambda: sum(pod.unschedulable for pod in cluster.pods()) == sum(counts), "them to wait")
    assert cluster.ever_bound() <= ({"serve-0"} if excluded else set())

    cluster.add(fleet.tpu_pool("pool-1"))
    on_tpu = [pod for pod in cluster.wait_bound("serve-0", size) if pod.node != "cpu-0"]
    assert per_slice(on_tpu) == counts


def test_a_job_with_more_completions_than_hosts_runs_in_whole_waves(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    cluster.add(w.job("train", completions=8))
    first = cluster.wait_bound("train")
    cluster.finish("train")
    until(lambda: len(cluster.ever_bound("train")) == 8, "the second wave")
    assert not {pod.uid for pod in first} & {pod.uid for pod in cluster.wait_bound("train")}


def test_a_suspended_job_frees_its_slice_and_resumes_whole_elsewhere(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    [job] = cluster.add(w.job("train"))
    assert cluster.wait_whole("train") == "pool-0"
    cluster.api.patch(job, {"spec": {"suspend": True}})
    cluster.wait_gone("train")
    cluster.add(w.gang("other"))
    assert cluster.wait_whole("other") == "pool-0"
    cluster.api.patch(job, {"spec": {"suspend": False}})
    assert cluster.wait_whole("train") == "pool-1"
