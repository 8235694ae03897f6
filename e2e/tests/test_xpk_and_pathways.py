"""JobSets of the shapes that xpk and Pathways write, which name no scheduler.

The chart's admission policy hands their pods to slicepack. The tests play JobSet's controller.
"""

from collections import Counter

import pytest

from harness import custom, fleet, operators, played
from harness import workloads as w
from harness.api import path_of
from harness.helm import CHART, helm
from harness.wait import until

MEDIUM = 500
HEAD_POOL = "cpu-np"


@pytest.fixture(autouse=True)
def policy(cluster):
    """The release's own pods never run. The harness's slicepack stands in for them."""
    custom.define(cluster, "JobSet")
    cluster.add(w.priority_class("medium", MEDIUM))
    cluster.add_namespace(system := f"{cluster.namespace}-system")
    values = {"admissionPolicy": {"enabled": True, "namespaces": [cluster.namespace]}}
    kubeconfig = cluster.plane.kubeconfig
    helm("install", "slicepack", CHART, "-n", system, kubeconfig=kubeconfig, values=values)

    def scheduler_of_a_new_pod():
        path = path_of("Pod", cluster.namespace) + "?dryRun=All"
        pod = cluster.api.request("POST", path, w.pod("probe", unnamed(w.cpu())))
        return pod["spec"]["schedulerName"]

    until(lambda: scheduler_of_a_new_pod() == "slicepack", "the policy to take effect")


def listening(*ports):
    return {"ports": [{"containerPort": port} for port in ports]}


def unnamed(template, *ports):
    """On the host's network, and without a schedulerName."""
    result = w.merged(template, {"spec": {"hostNetwork": True}})
    del result["spec"]["schedulerName"]
    result["spec"]["containers"][0] |= listening(*ports)
    return result


def xpk(name, part, exclusive):
    on_codes = {"containerName": "main", "operator": "NotIn", "values": [42, 137, 143]}
    failing = {"podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": on_codes}]}}
    rule = {"action": "FailJobSet", "onJobFailureReasons": ["PodFailurePolicy"]}
    job_set = custom.job_set(
        name,
        w.merged(part, {"template": {"spec": failing}}),
        exclusive=exclusive,
        failurePolicy={"maxRestarts": 0, "rules": [rule]},
    )
    return in_queue(job_set)


def in_queue(job_set):
    return w.labelled(job_set, {"kueue.x-k8s.io/queue-name": "multislice-queue"})


def pathways(name):
    def sidecar(name, port, cores):
        resources = {"limits": {"cpu": str(cores), "memory": "4G"}}
        fields = {"image": "example.invalid/side", "restartPolicy": "Always"}
        return {"name": name, "resources": resources} | fields | listening(port)

    sidecars = [sidecar("proxy", 29000, 16), sidecar("rm", 29001, 8)]
    head = unnamed(w.cpu(0, nodeSelector={fleet.POOL: HEAD_POOL}, initContainers=sidecars))
    alone = {"metadata": {"annotations": {operators.EXCLUSIVE: fleet.HOSTNAME}}}
    worker = unnamed(w.tpu(priorityClassName="medium"), 29005, 8471)
    retrying = {"backoffLimit": 16, "template": {"spec": {"restartPolicy": "OnFailure"}}}
    workers = custom.part("worker", w.annotated(worker, custom.EXCLUSIVE_JOBS), replicas=2)
    job_set = custom.job_set(
        name,
        w.merged(custom.part("pathways-head", head), {"template": alone}),
        w.merged(workers, {"template": {"spec": retrying}}),
        coordinator={"replicatedJob": "pathways-head"},
        startupPolicy={"startupPolicyOrder": "InOrder"},
        successPolicy={"operator": "All", "targetReplicatedJobs": ["pathways-head"]},
    )
    return in_queue(job_set)


def add_leaders(cluster, job_set, part, priority=0):
    """Returns the followers of each leader, by its name."""
    jobs = cluster.add(played.exclusive_jobs(job_set, part))
    groups = [played.exclusive_pods(job, priority) for job in jobs]
    cluster.add(leader for leader, *_ in groups)
    return {leader["metadata"]["name"]: followers for leader, *followers in groups}


def assert_both_slices_or_none(cluster, job_set, part):
    """The fleet has two whole slices, of which another gang takes one at first."""
    app = f"{job_set['metadata']['name']}-{part}"
    cluster.add(w.gang("earlier", w.tpu(priorityClassName="medium")))
    cluster.wait_whole("earlier")
    followers = add_leaders(cluster, job_set, part, MEDIUM)
    cluster.wait_pending(app, 2)
    cluster.wait_gang(app, "waiting", "needs 2 whole .* 1 is free")
    cluster.stir()
    assert cluster.ever_bound(app) == set()

    cluster.finish("earlier")
    leaders = cluster.wait_bound(app, 2)
    assert cluster.slices_of(leaders) == {"pool-0", "pool-1"}
    for leader in leaders:
        [pool] = cluster.slices_of([leader])
        cluster.add(operators.following(followers[leader.name], pool))
    pods = cluster.wait_bound(app, 8)
    assigned = Counter(pod.annotations["slicepack.io/assigned-slice"] for pod in pods)
    assert assigned == {"pool-0": 4, "pool-1": 4}
    assert cluster.evicted() == {}


def test_xpks_multislice_job_set_gets_both_its_slices_or_none(cluster):
    cluster.add(fleet.slices(2), fleet.tpu_pool("a-short", hosts=3))
    cluster.start({"directBinding": True})
    template = unnamed(w.tpu(priorityClassName="medium"), 8471, 8080)
    [job_set] = cluster.add(xpk("train", custom.part("slice-job", template, replicas=2), True))
    assert_both_slices_or_none(cluster, job_set, "slice-job")


def test_xpks_gpu_job_set_gets_all_its_nodes_or_none(cluster):
    first, second = fleet.gpu_pool("gpu", 2)
    cluster.add(first)
    cluster.start({"directBinding": True})
    template = unnamed(w.cpu(gpus=8, priorityClassName="medium"))
    [job_set] = cluster.add(xpk("train", custom.part("slice-job", template, 2), False))
    cluster.add(played.child_jobs(job_set))
    cluster.wait_pending("train-slice-job", 2, "needs room for 2 pods")
    assert cluster.ever_bound("train-slice-job") == set()

    cluster.add(second)
    cluster.wait_bound("train-slice-job", 2)


@pytest.mark.both_paths
def test_pathways_starts_its_head_and_then_both_its_slices_or_none(cluster):
    cluster.add(fleet.slices(2), fleet.tpu_pool("a-short", hosts=3))
    cluster.add(fleet.cpu_pool(HEAD_POOL, 1, cpu=64))
    cluster.start()
    [job_set] = cluster.add(pathways("train"))
    add_leaders(cluster, job_set, "pathways-head")
    [head] = cluster.wait_bound("train-pathways-head", 1)
    assert (head.node, head.raw["spec"]["schedulerName"]) == (f"{HEAD_POOL}-0", "slicepack")
    assert_both_slices_or_none(cluster, job_set, "worker")
