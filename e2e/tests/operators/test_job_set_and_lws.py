"""Under the real JobSet and LeaderWorkerSet controllers."""

import pytest

from harness import custom, fleet, operators, played
from harness import workloads as w
from harness.commands import as_admin, run
from harness.wait import until

OPERATORS = ("jobset", "lws")
GPUS = w.cpu(gpus=8)


def urgent():
    return w.gang("urgent", w.tpu(priorityClassName="high"))


def start(cluster, slices, config=None):
    cluster.add(fleet.slices(slices), fleet.cpu_pool("cpu", 1), w.priority_class("high", 100))
    cluster.start(config)


def assert_counts_nothing(cluster, job_set):
    status = cluster.read(job_set)["status"]
    assert (status.get("restarts", 0), status.get("terminalState")) == (0, None)
    for job in cluster.api.list("Job", cluster.namespace):
        assert (job["status"].get("failed"), job["status"].get("succeeded")) == (None, None)


@pytest.mark.both_paths
def test_an_elastic_job_set_gives_up_one_job_and_grows_back(cluster):
    start(cluster, 3)
    workers = custom.part("slice", w.asking(w.tpu(), gang_set_min=2), replicas=4)
    (job_set,) = cluster.add(custom.job_set("train", custom.part("head", w.cpu()), workers))
    cluster.wait_bound("train-slice", 12)
    cluster.add(urgent())
    cluster.wait_whole("urgent")
    assert cluster.evicted() == {"train-slice": 4}

    cluster.finish("urgent")
    cluster.wait_bound("train-slice", 12)
    assert_counts_nothing(cluster, job_set)


@pytest.mark.both_paths
@pytest.mark.parametrize("exclusive", [False, True])
def test_a_job_set_without_restarts_is_evicted_whole_and_comes_back(cluster, exclusive):
    start(cluster, 2)
    slices = custom.part("slice", replicas=2)
    if exclusive:
        slices = w.merged(
            slices, {"template": {"metadata": {"annotations": custom.EXCLUSIVE_JOBS}}}
        )
    (job_set,) = cluster.add(custom.job_set("train", custom.part("head", w.cpu()), slices))
    cluster.wait_bound("train-slice", 8)
    cluster.wait_bound("train-head", 1)
    cluster.add(urgent())
    cluster.wait_whole("urgent")
    cluster.wait_gang("train-head", "waiting", "needs 2 whole")
    assert cluster.evicted() == {"train-head": 1, "train-slice": 8}

    cluster.finish("urgent")
    cluster.wait_bound("train-slice", 8)
    cluster.wait_bound("train-head", 1)
    assert_counts_nothing(cluster, job_set)


def test_one_gang_of_a_sweep_is_evicted_and_comes_back(cluster):
    start(cluster, 2)
    trials = custom.part("trial", w.asking(w.tpu(), gang_set_size="1"), replicas=2)
    (job_set,) = cluster.add(custom.job_set("sweep", trials))
    cluster.wait_bound("sweep-trial", 8)
    cluster.add(urgent())
    cluster.wait_whole("urgent")
    cluster.finish("urgent")
    cluster.wait_bound("sweep-trial", 8)
    assert cluster.evicted() == {"sweep-trial": 4}
    assert_counts_nothing(cluster, job_set)


def test_a_drained_job_set_comes_back_elsewhere(cluster):
    start(cluster, 2)
    (job_set,) = cluster.add(custom.job_set("train", custom.part("slice"), exclusive=True))
    assert cluster.wait_whole("train-slice") == "pool-0"
    run("drain", "pool-0", *as_admin(cluster))
    until(lambda: cluster.slices_of(cluster.bound("train-slice")) == {"pool-1"}, "it to move")
    cluster.wait_whole("train-slice")
    assert_counts_nothing(cluster, job_set)


def test_a_guaranteed_job_set_is_still_guaranteed_after_a_restart(cluster):
    def team(name):
        return {"namespaces": [f"{cluster.namespace}{name}"], "guaranteed": {fleet.V6E: 16}}

    start(cluster, 3, {"teams": {"red": team(""), "blue": team("-blue")}})
    cluster.add(custom.job_set("train", custom.part("slice"), failurePolicy={"maxRestarts": 1}))
    old = cluster.wait_bound("train-slice")
    for name in ("first", "second"):
        cluster.add(w.gang(name))
        cluster.wait_whole(name)
    cluster.kubelet.set_phase(old[0], "Failed")
    until(lambda: len(cluster.ever_bound("train-slice")) == 8, "the JobSet to restart")

    cluster.add_namespace(blue := f"{cluster.namespace}-blue")
    cluster.add(w.merged(pod, {"metadata": {"namespace": blue}}) for pod in w.gang("owner"))
    cluster.wait_whole("owner")
    assert len(cluster.bound("train-slice")) == 4
    assert len(cluster.bound("first", "second")) == 4


@pytest.mark.parametrize("order", ["dependsOn", "InOrder"])
def test_of_two_job_sets_with_an_actor_and_a_learner_one_runs_whole(cluster, order):
    start(cluster, 2)
    learner = custom.part("learner", dependsOn=custom.after("actor"))
    spec = {}
    if order == "InOrder":
        learner, spec = custom.part("learner"), {"startupPolicy": {"startupPolicyOrder": order}}
    names = ("first", "second")
    cluster.add(custom.job_set(name, custom.part("actor"), learner, **spec) for name in names)
    (runs,) = until(lambda: [n for n in names if len(cluster.bound(f"{n}-learner")) == 4], "one")
    (waits,) = set(names) - {runs}
    assert cluster.ever_bound(f"{waits}-actor") == set()

    for part in ("actor", "learner"):
        cluster.finish(f"{runs}-{part}")
    cluster.wait_whole(f"{waits}-learner")


def test_a_part_that_follows_a_completion_takes_the_same_slice(cluster):
    start(cluster, 1)
    later = custom.part("eval", dependsOn=custom.after("train", "Complete"))
    cluster.add(custom.job_set("flow", custom.part("head", w.cpu()), custom.part("train"), later))
    cluster.wait_whole("flow-train")
    cluster.finish("flow-train")
    cluster.wait_whole("flow-eval")


def test_an_exclusive_job_set_leaves_a_pool_that_it_has_lost(cluster):
    start(cluster, 2)
    part = w.merged(custom.part("slice"), {"template": {"spec": {"backoffLimitPerIndex": 9}}})
    del part["template"]["spec"]["backoffLimit"]
    cluster.add(custom.job_set("train", part, exclusive=True))
    leader, *followers = cluster.wait_bound("train-slice")
    assert cluster.slices_of([leader]) == {"pool-0"}
    for host in range(4):
        cluster.set_ready(f"pool-0-{host}", False)
    cluster.delete(followers)
    until(lambda: sum(not pod.node for pod in cluster.pods("train-slice")) == 3, "new followers")
    cluster.delete(leader)
    until(lambda: cluster.slices_of(cluster.bound("train-slice")) == {"pool-1"}, "a new leader")
    assert cluster.wait_whole("train-slice") == "pool-1"


def test_a_leader_preempts_for_the_workers_that_its_set_asks_for(cluster):
    start(cluster, 1)
    cluster.add(w.job("low"))
    cluster.wait_whole("low")
    template = w.tpu(priorityClassName="high")
    cluster.add(custom.leader_worker_set("serve", 4, template, exclusive=True))
    cluster.wait_whole("serve")


@pytest.mark.parametrize(
    "workload",
    [
        custom.job_set("train", custom.part("worker", GPUS, 2)),
        custom.leader_worker_set("train-worker", 2, GPUS),
    ],
    ids=lambda workload: workload["kind"],
)
def test_two_gpu_workers_do_not_start_on_one_node(cluster, workload):
    first, second = fleet.gpu_pool("gpu", 2)
    cluster.add(first)
    cluster.start()
    cluster.add(workload)
    cluster.wait_pending("train-worker", 2, "needs room for 2 pods")
    assert cluster.ever_bound("train-worker") == set()
    cluster.add(second)
    cluster.wait_bound("train-worker", 2)


def marks(pod, prefix):
    """The operator's labels and annotations, and whether the pod has rules or selects a pool."""
    metadata, spec = pod["metadata"], pod["spec"]
    keys = {(part, key) for part in ("labels", "annotations") for key in metadata.get(part, {})}
    return (
        {each for each in keys if prefix in each[1]},
        sorted(spec.get("affinity", {})),
        fleet.POOL in spec["nodeSelector"],
    )


def test_the_played_operators_make_pods_like_the_real_ones(cluster):
    start(cluster, 2)
    job_set, group = cluster.add(
        custom.job_set("train", custom.part("slice"), exclusive=True),
        custom.leader_worker_set("serve", exclusive=True),
    )
    for app, prefix, (leader, *followers), of_object in [
        (
            "train-slice",
            operators.JOBSET,
            operators.exclusive_job("train"),
            played.child_jobs(job_set)[0]["spec"]["template"],
        ),
        (
            "serve",
            operators.LWS,
            operators.leader_worker_group("serve", exclusive=True),
            played.group_pods(group)[0],
        ),
    ]:
        real = [marks(pod.raw, prefix) for pod in cluster.wait_bound(app)]
        ours = [marks(pod, prefix) for pod in [leader, *operators.following(followers, "any")]]
        assert ours == real
        assert marks(of_object, prefix)[0] <= real[0][0]
