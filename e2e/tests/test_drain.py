"""slicepack drain."""

import pytest

from harness import fleet
from harness import workloads as w
from harness.commands import as_admin, as_user, run
from harness.wait import until

HOSTS = {f"pool-0-{i}" for i in range(4)}
IGNORE_EVICTIONS = {
    "rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]
}
READ = ("get,list", "nodes,pods,poddisruptionbudgets.policy")


def cordoned(cluster):
    return {name for name, node in cluster.nodes().items() if node["spec"].get("unschedulable")}


def drain(cluster, *flags, code=0):
    return run("drain", "pool-0", *flags, *as_admin(cluster), code=code)


@pytest.mark.both_paths
def test_a_gang_is_evicted_whole_and_comes_back_elsewhere(cluster):
    cluster.add(fleet.slices(2))
    rights = [("patch", "nodes"), ("create", "pods/eviction,events"), READ]
    user = as_user(cluster, *rights, everywhere=True)
    cluster.start()
    cluster.add(w.deployment("train"))
    assert cluster.wait_whole("train") == "pool-0"
    stranger = w.cpu(nodeName="pool-0-1", schedulerName="default-scheduler")
    cluster.add(w.pod("stranger", stranger))

    plan = run("drain", "pool-0", "--dry-run", user).stdout
    assert f"gang {cluster.namespace}/train: 4 pods" in plan
    assert f"`kubectl drain`: {cluster.namespace}/stranger" in plan
    cluster.stir()
    assert (cordoned(cluster), cluster.evicted()) == (set(), {})

    assert run("drain", "pool-0", user).stdout.startswith(plan.rsplit("This was", 1)[0])
    until(lambda: cluster.slices_of(cluster.bound("train")) == {"pool-1"}, "the gang to move")
    assert cluster.wait_whole("train") == "pool-1"
    assert (cordoned(cluster), cluster.evicted()) == (HOSTS, {"train": 4})
    assert all(p.condition("DisruptionTarget") for p in cluster.history("train") if p.terminating)
    story = run("explain", f"{cluster.namespace}/train", *as_admin(cluster)).stdout
    assert "to drain slice pool-0" in story

    run("drain", "pool-0", "--undo", user)
    assert cordoned(cluster) == set()


def test_a_job_with_the_documented_policy_counts_no_failure(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    cluster.add(w.job("train", backoffLimit=0, podFailurePolicy=IGNORE_EVICTIONS))
    evicted = {pod.uid for pod in cluster.wait_bound("train")}
    drain(cluster)
    # The Job's controller lets a pod go only once it has counted it.
    until(lambda: not evicted & {pod.uid for pod in cluster.kubelet.watch.current()}, "their end")
    status = cluster.api.get("Job", "train", cluster.namespace)["status"]
    assert not any(status.get(key) for key in ("failed", "uncountedTerminatedPods"))
    assert {each["type"] for each in status.get("conditions", [])} <= {"Suspended"}
    story = run("explain", "job/train", "-n", cluster.namespace, *as_admin(cluster)).stdout
    assert "Evicted to drain slice pool-0" in story


def test_a_budget_that_would_run_out_within_a_gang_stops_everything(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    _, budget = cluster.add(w.job("train"), w.disruption_budget("train", 1))
    cluster.wait_whole("train")

    def allows(count):
        status = cluster.api.get("PodDisruptionBudget", "train", cluster.namespace)["status"]
        return status["disruptionsAllowed"] == count

    until(lambda: allows(3), "the budget's status")
    for flags in (["--dry-run"], []):
        error = drain(cluster, *flags, code=1).stderr
        assert "train allows 3 disruptions, and this takes 4. Nothing was changed" in error
    cluster.stir()
    assert (cordoned(cluster), cluster.evicted()) == (set(), {})

    cluster.api.patch(budget, {"spec": {"minAvailable": 0}})
    until(lambda: allows(4), "the budget's new status")
    drain(cluster)
    until(lambda: cluster.evicted() == {"train": 4}, "the eviction")


def test_a_user_who_may_not_evict_changes_nothing(cluster):
    cluster.add(fleet.slices(1))
    user = as_user(cluster, ("patch", "nodes"), READ, everywhere=True)
    cluster.start()
    cluster.add(w.gang("train"))
    cluster.wait_whole("train")
    assert "pods/eviction" in run("drain", "pool-0", user, code=1).stderr
    assert 'no slice is named "pool-9"' in run("drain", "pool-9", user, code=1).stderr
    assert (cordoned(cluster), cluster.evicted()) == (set(), {})


def test_a_gang_set_goes_whole_and_its_neighbours_stay(cluster):
    cluster.add(fleet.slices(3))
    cluster.start()
    cluster.add(w.gang_set("multi", 2))
    assert {cluster.wait_whole(f"multi-{i}") for i in range(2)} == {"pool-0", "pool-1"}
    cluster.add(w.gang("other"))
    cluster.wait_whole("other")
    plan = drain(cluster).stdout
    assert "multi: 8 pods, 4 of them on other nodes; a pod without a controller" in plan
    cluster.wait_gone("multi-0", "multi-1")
    assert (cordoned(cluster), cluster.evicted()) == (HOSTS, {"multi-0": 4, "multi-1": 4})


def test_undo_leaves_other_peoples_cordons(cluster):
    cluster.add(fleet.slices(1))
    cluster.kubectl("cordon", "pool-0-0")
    drain(cluster)
    drain(cluster)
    cluster.kubectl("uncordon", "pool-0-1")
    cluster.kubectl("cordon", "pool-0-1")
    assert "Would uncordon 2 hosts" in drain(cluster, "--undo", "--dry-run").stdout
    assert cordoned(cluster) == HOSTS
    assert "Someone else has cordoned pool-0-0, pool-0-1" in drain(cluster, "--undo").stdout
    assert cordoned(cluster) == {"pool-0-0", "pool-0-1"}
