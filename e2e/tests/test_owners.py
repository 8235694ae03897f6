"""What a workload's own spec tells, which its pods do not."""

import pytest

from harness import custom, fleet, played
from harness import workloads as w
from harness.wait import until

GPUS = w.cpu(gpus=8)


def test_a_job_keeps_its_slice_for_as_long_as_it_backs_off(cluster):
    cluster.add(fleet.slices(1, "2x4"))
    # The controller waits 20 s after two failures.
    cluster.start({"gangs": {"restartGrace": "3s"}})
    cluster.add(w.job("train", w.tpu("2x4")))
    old = {pod.name for pod in cluster.wait_bound("train", 2)}
    cluster.add(w.gang("rival", w.tpu("2x4")))
    cluster.wait_gang("rival", "waiting")
    cluster.finish("train", "Failed")
    until(lambda: len(cluster.ever_bound("train") - old) == 2, "the new pods to be bound")
    assert cluster.ever_bound("rival") == set()


def test_one_replica_gets_nothing_for_a_set_of_two_slices(cluster):
    cluster.add(fleet.slices(2), w.priority_class("high", 100))
    cluster.start()
    cluster.add(w.job("low"))
    cluster.wait_whole("low")
    greedy = w.asking(w.tpu(priorityClassName="high"), gang_set_size=2)
    cluster.add(w.stateful_set("greedy", greedy, 1))
    cluster.wait_gang("greedy", "incomplete", "asks for too few pods")
    cluster.add(w.job("next"))
    cluster.wait_whole("next")
    assert (cluster.evicted(), cluster.ever_bound("greedy")) == ({}, set())


def test_jobs_that_are_too_small_hold_nobody_up(cluster):
    cluster.add(fleet.slices(1))
    cluster.start({"gangs": {"assembleTimeout": "1h"}})
    cluster.add(w.job(f"small-{i}", count=3) for i in range(10))
    for i in range(10):
        cluster.wait_gang(f"small-{i}", "incomplete", "parallelism and completions to 4")
    cluster.add(w.job("right"))
    cluster.wait_whole("right")


@pytest.mark.parametrize("mode", ["Indexed", "NonIndexed"])
@pytest.mark.parametrize("are_collected", [False, True])
def test_the_last_pod_of_a_job_runs(cluster, mode, are_collected):
    cluster.add(fleet.slices(1))
    cluster.start()
    (job,) = cluster.add(w.job("train", completions=5, completionMode=mode))
    first = cluster.wait_bound("train")
    if are_collected:
        cluster.slicepack.kill()
    for pod in first:
        cluster.kubelet.set_phase(pod, "Succeeded")
    until(lambda: cluster.read(job)["status"].get("succeeded") == 4, "four to be counted")
    if are_collected:
        cluster.delete(first)
        until(lambda: len(cluster.api.list("Pod", cluster.namespace)) == 1, "those pods to go")
        cluster.slicepack.start()
    until(lambda: len(cluster.ever_bound("train")) == 5, "the last pod to be bound")


def test_a_deployment_that_shrinks_loses_a_whole_gang(cluster):
    cluster.add(fleet.slices(3))
    cluster.start()
    (deployment,) = cluster.add(w.deployment("serve", count=12))
    cluster.wait_bound("serve", 12)
    until(lambda: cluster.read(deployment)["status"].get("readyReplicas") == 12, "all to be ready")
    cluster.api.patch(deployment, {"spec": {"replicas": 8}})
    assert len(cluster.slices_of(cluster.wait_bound("serve", 8))) == 2


def roll_out(cluster, **limits):
    strategy = {"rollingUpdate": limits}
    (deployment,) = cluster.add(w.deployment("serve", strategy=strategy))
    old = cluster.wait_bound("serve")
    change = {"metadata": {"labels": {"e2e.test/gang": None, "version": "2"}}}
    cluster.api.patch(deployment, {"spec": {"template": change}})
    return old


def test_the_advised_rollout_waits_for_a_spare_slice(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    old = roll_out(cluster, maxSurge="100%", maxUnavailable=0)
    until(lambda: len(cluster.pods("serve")) == 8, "the new pods")
    cluster.stir()
    assert {pod.name for pod in cluster.bound("serve")} == {pod.name for pod in old}
    assert cluster.events("RolloutBreaksGangs") == []

    cluster.add(fleet.tpu_pool("spare"))
    until(lambda: cluster.slices_of(cluster.pods("serve")) == {"spare"}, "the rollout to end")


def test_a_strategy_that_breaks_gangs_gets_a_warning(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    cluster.add(w.deployment("serve", strategy={"rollingUpdate": {"maxSurge": "100%"}}))
    event = cluster.wait_event("RolloutBreaksGangs", "maxUnavailable: 0", on="serve")
    assert (event["involvedObject"]["kind"], event["type"]) == ("Deployment", "Warning")


GPU_JOBS = {
    "JobSet": (custom.job_set("train", custom.part("worker", GPUS, 2)), played.child_jobs),
    "LeaderWorkerSet": (custom.leader_worker_set("train-worker", 2, GPUS), played.group_pods),
    "MPIJob": (custom.kubeflow_job("MPIJob", "train", {"Worker": (2, GPUS)}), played.kubeflow_pods),
}


@pytest.mark.both_paths
@pytest.mark.parametrize("kind", GPU_JOBS)
def test_gpu_workers_are_a_gang_though_their_kind_is_installed_later(cluster, kind):
    first, second = fleet.gpu_pool("gpu", 2)
    cluster.add(first)
    cluster.start()
    custom.define(cluster, kind)
    workload, play = GPU_JOBS[kind]
    cluster.add(play(*cluster.add(workload)))
    assert cluster.wait_gang("train-worker", reason="needs room for 2 pods")["size"] == 2
    assert cluster.ever_bound("train-worker") == set()
    cluster.add(second)
    cluster.wait_bound("train-worker", 2)


@pytest.mark.both_paths
def test_a_job_set_gets_room_for_all_its_parts_or_none(cluster):
    custom.define(cluster, "JobSet")
    cluster.add(fleet.slices(2), fleet.cpu_pool("cpu", 1))
    cluster.start()
    parts = [
        custom.part("head", w.cpu()),
        custom.part("actor"),
        custom.part("learner", dependsOn=custom.after("actor")),
    ]
    (first,) = cluster.add(custom.job_set("first", *parts))
    cluster.add(played.child_jobs(first))
    cluster.wait_whole("first-actor")
    cluster.wait_bound("first-head", 1)
    cluster.add(played.child_jobs(*cluster.add(custom.job_set("second", *parts))))
    cluster.wait_gang("second-head", "waiting", "needs 2 whole")

    cluster.add(played.child_jobs(first, "learner"))
    cluster.wait_whole("first-learner")
    assert cluster.ever_bound("second-head", "second-actor") == set()
