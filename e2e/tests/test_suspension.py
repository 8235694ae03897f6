"""An eviction is no failure: a Job is suspended, and resumed once its pods have gone."""

import pytest

from harness import admission, custom, fleet, played
from harness import workloads as w
from harness.commands import as_admin, as_user, run
from harness.pods import APP
from harness.stored_state import StoredState
from harness.wait import next_second, until

MARK = "status.slicepack.io/suspended-by"
IGNORE = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}


def urgent(topology="4x4"):
    return w.gang("urgent", w.tpu(topology, priorityClassName="high"))


def start_with(cluster, victim, config=None, topology="4x4"):
    cluster.add(fleet.slices(1, topology), w.priority_class("high", 100))
    cluster.start(config)
    (made,) = cluster.add(victim)
    cluster.wait_whole("train", fleet.chips_in(topology) // 4)
    return made


def suspension(cluster, item):
    """Whether it is suspended, and whether it has our mark."""
    now = cluster.read(item)
    spec = now["spec"].get("runPolicy", now["spec"])
    return spec.get("suspend", False), MARK in now["metadata"].get("annotations", {})


def wait_suspension(cluster, item, suspended, marked):
    until(lambda: suspension(cluster, item) == (suspended, marked), f"suspend={suspended}")


def assert_counts_nothing(cluster, job):
    status = cluster.read(job)["status"]
    assert (status.get("failed"), status.get("succeeded")) == (None, None)


def evict_slowly(cluster):
    """Leaves the Job suspended, with its pods terminating."""
    job = start_with(cluster, w.job("train", backoffLimit=0))
    cluster.kubelet.hold("train")
    cluster.add(urgent())
    until(lambda: len(cluster.terminating("train")) == 4, "the pods to be deleted")
    assert suspension(cluster, job) == (True, True)
    return job


@pytest.mark.both_paths
@pytest.mark.parametrize("phase", ["Failed", "Succeeded"])
def test_a_job_without_retries_comes_back_however_its_pods_exit(cluster, phase):
    cluster.kubelet.phase_when_deleted = phase
    job = start_with(cluster, w.job("train", backoffLimit=0))
    cluster.add(urgent())
    cluster.wait_whole("urgent")
    cluster.wait_gang("train", "waiting")
    cluster.wait_event("Preempted")
    assert all(p.condition("DisruptionTarget") for p in cluster.history("train") if p.terminating)

    cluster.finish("urgent")
    cluster.wait_whole("train")
    assert suspension(cluster, job) == (False, False)
    assert_counts_nothing(cluster, job)


def test_a_large_job_that_ignores_disruptions_meets_no_back_off(cluster):
    start_with(cluster, w.job("train", w.tpu("8x8"), podFailurePolicy=IGNORE), topology="8x8")
    cluster.add(urgent("8x8"))
    cluster.wait_whole("urgent", 16)
    cluster.finish("urgent")
    cluster.wait_whole("train", 16)


def test_a_victim_keeps_its_age(cluster):
    start_with(cluster, w.job("train"))
    next_second()
    cluster.add(w.job("later"))
    cluster.wait_gang("later", "waiting")
    next_second()
    cluster.add(urgent())
    cluster.wait_whole("urgent")
    cluster.wait_pending("train")
    cluster.finish("urgent")
    cluster.wait_whole("train")
    assert cluster.ever_bound("later") == set()


def test_a_crash_that_loses_the_state_leaves_nothing_suspended(cluster):
    job = evict_slowly(cluster)
    cluster.slicepack.kill()
    StoredState(cluster.api).delete()
    cluster.kubelet.release()
    cluster.slicepack.start()
    wait_suspension(cluster, job, False, False)
    cluster.wait_whole("urgent")
    assert_counts_nothing(cluster, job)


def test_a_slicepack_that_is_removed_leaves_nothing_suspended(cluster):
    job = evict_slowly(cluster)
    assert cluster.slicepack.stop() == 0
    assert suspension(cluster, job) == (False, False)


def test_resume_finishes_for_a_slicepack_that_was_killed(cluster):
    job = evict_slowly(cluster)
    [paused] = cluster.add(w.job("paused", suspend=True))
    cluster.slicepack.kill()
    for others in ("--scheduler-name=other", "--namespace=default"):
        assert run("resume", others, *as_admin(cluster)).stdout == "Resumed 0 workloads.\n"
    reader = as_user(cluster, ("get,list", "jobs"), everywhere=True)
    refusal = run("resume", reader, code=1).stderr
    assert f"cannot resume Job {cluster.namespace}/train" in refusal

    assert run("resume", *as_admin(cluster)).stdout == "Resumed 1 workload.\n"
    assert suspension(cluster, job) == (False, False)
    assert suspension(cluster, paused) == (True, False)


def test_a_users_own_suspension_is_never_undone(cluster):
    job = evict_slowly(cluster)
    cluster.slicepack.kill()
    for suspend in (False, True):
        cluster.api.patch(job, {"spec": {"suspend": suspend}})
    cluster.kubelet.release()
    cluster.slicepack.start()
    wait_suspension(cluster, job, True, False)
    cluster.wait_whole("urgent")


@pytest.mark.parametrize("why", ["turned off", "Kueue's", "refused"])
def test_otherwise_the_pods_are_deleted(cluster, why):
    job = start_with(cluster, w.job("train"), {"gangs": {"suspendVictims": why != "turned off"}})
    if why == "Kueue's":
        custom.define(cluster, "Workload")
        label = {"kueue.x-k8s.io/job-uid": job["metadata"]["uid"]}
        cluster.add(w.labelled(custom.workload("Workload", "job-train", {}), label))
    if why == "refused":
        admission.forbid_changing(cluster, job, "it is under version control")
    cluster.add(urgent())
    cluster.wait_whole("urgent")
    assert cluster.read(job)["metadata"]["generation"] == 1


def test_pods_that_outlast_the_suspension_are_deleted(cluster):
    custom.define(cluster, "JobSet")
    cluster.add(fleet.slices(1), w.priority_class("high", 100))
    cluster.start()
    (job_set,) = cluster.add(custom.job_set("train", custom.part("slice")))
    cluster.add(played.child_jobs(job_set))
    cluster.wait_whole("train-slice")
    cluster.add(urgent())
    wait_suspension(cluster, job_set, True, True)
    cluster.wait_whole("urgent")
    wait_suspension(cluster, job_set, False, False)


def start_sweep(cluster):
    custom.define(cluster, "JobSet")
    cluster.add(fleet.slices(2), w.priority_class("high", 100))
    cluster.start()
    trials = custom.part("trial", w.asking(w.tpu(), gang_set_size="1"), replicas=2)
    (job_set,) = cluster.add(custom.job_set("sweep", trials))
    cluster.add(played.child_jobs(job_set))
    cluster.wait_bound("sweep-trial", 8)
    return job_set


def test_one_gang_of_a_sweep_goes_with_its_job(cluster):
    job_set = start_sweep(cluster)
    cluster.add(urgent())
    cluster.wait_whole("urgent")
    until(lambda: len(cluster.api.list("Job", cluster.namespace)) == 1, "one Job to go")
    assert cluster.evicted() == {"sweep-trial": 4}
    assert suspension(cluster, job_set) == (False, False)


def test_a_kubeflow_job_is_suspended_with_its_launcher(cluster):
    custom.define(cluster, "MPIJob")
    cluster.add(fleet.slices(1), fleet.cpu_pool("cpu", 1), w.priority_class("high", 100))
    cluster.start()
    roles = {"Launcher": (1, w.cpu()), "Worker": (4, w.tpu())}
    (job,) = cluster.add(custom.kubeflow_job("MPIJob", "train", roles))
    cluster.add(played.kubeflow_pods(job))
    cluster.wait_whole("train-worker")
    cluster.wait_bound("train-launcher", 1)
    cluster.add(urgent())
    wait_suspension(cluster, job, True, True)
    cluster.delete(cluster.pods("train-worker", "train-launcher"))
    cluster.wait_whole("urgent")
    wait_suspension(cluster, job, False, False)


def test_a_drained_job_comes_back_elsewhere(cluster):
    job = start_with(cluster, w.job("train", backoffLimit=0))
    cluster.add(fleet.tpu_pool("spare"))
    run("drain", "pool-0", *as_admin(cluster))
    until(lambda: cluster.slices_of(cluster.bound("train")) == {"spare"}, "the Job to move")
    cluster.wait_whole("train")
    assert all(p.condition("DisruptionTarget") for p in cluster.history("train") if p.terminating)
    assert_counts_nothing(cluster, job)


def test_drain_suspends_no_job_set_that_a_job_only_names(cluster):
    custom.define(cluster, "JobSet")
    (job_set,) = cluster.add(custom.job_set("other", custom.part("slice")))
    copied = played.child_jobs(job_set)[0]["spec"]["template"]["metadata"]["labels"]
    start_with(cluster, w.job("train", w.labelled(w.tpu(), copied | {APP: "train"})))
    run("drain", "pool-0", *as_admin(cluster))
    until(lambda: not cluster.bound("train"), "the Job's pods to go")
    assert cluster.read(job_set)["metadata"]["generation"] == 1


def test_a_drained_job_of_a_sweep_does_not_wait_for_a_pod_on_a_lost_host(cluster):
    start_sweep(cluster)
    cluster.kubelet.hold("sweep-trial")
    cluster.set_ready("pool-0-1", False)
    run("drain", "pool-0", *as_admin(cluster))
    until(lambda: len(cluster.api.list("Job", cluster.namespace)) == 1, "one Job to go")


def test_a_relocated_job_starts_in_its_new_room(cluster):
    template = w.tpu("4x8")
    job = start_with(cluster, w.job("train", template), {"gangs": {"relocateAfter": "0s"}}, "4x8")
    cluster.add(fleet.tpu_pool("spare", "4x8"))
    cluster.set_ready("pool-0-1", False)
    until(lambda: cluster.slices_of(cluster.bound("train")) == {"spare"}, "the Job to move")
    cluster.wait_whole("train", 8)
    assert_counts_nothing(cluster, job)
