"""Sharing the work with kube-scheduler: counting as it does, and heeding its rules."""

import pytest

from harness import fleet, rules
from harness import workloads as w
from harness.pods import APP

ZONE = "topology.kubernetes.io/zone"


def container(name, cores, **fields):
    resources = {"requests": {"cpu": cores}}
    return {"name": name, "image": "example.invalid/main", "resources": resources, **fields}


THREE_CORES = {
    "millicores": {"containers": [container("a", "2500m"), container("b", "5e-1")]},
    "an init container": {"initContainers": [container("init", "3")]},
    "a sidecar": {"initContainers": [container("side", "2", restartPolicy="Always")]},
    "a sidecar, then an init container": {
        "initContainers": [container("side", "1", restartPolicy="Always"), container("init", "2")]
    },
}


@pytest.mark.parametrize("spelling", THREE_CORES)
def test_a_pod_is_counted_as_kube_scheduler_counts_it(cluster, spelling):
    cluster.add(fleet.node("exact", cpu=6), fleet.node("short", cpu=5.999))
    cluster.start()
    template = w.cpu(1, **THREE_CORES[spelling])
    for node in ("short", "exact"):
        cluster.add(w.gang(node, w.asking(template, label_selector={fleet.HOSTNAME: node}), 2))
    cluster.wait_bound("exact", 2)
    cluster.wait_gang("short", "infeasible")


def test_a_slice_with_a_tainted_or_cordoned_host_is_passed_over(cluster):
    hosts = fleet.slices(3)
    hosts[1]["spec"]["taints"].append({"key": "example.com/repair", "effect": "NoSchedule"})
    hosts[6]["spec"]["unschedulable"] = True
    cluster.add(hosts)
    cluster.start()
    cluster.add(w.gang("first"), w.gang("second"))
    assert cluster.wait_whole("first") == "pool-2"
    cluster.wait_pending("second")
    cluster.patch_node("pool-1-2", {"spec": {"unschedulable": False}})
    assert cluster.wait_whole("second") == "pool-1"


def test_a_topology_may_come_from_required_node_affinity(cluster):
    shapes = {"key": fleet.TOPOLOGY, "operator": "In", "values": ["2x4x4", "2x2x8"]}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [shapes]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    cluster.add(*(fleet.tpu_pool(f"p{s}", s, accelerator=fleet.V5P) for s in ("2x2x4", "2x2x8")))
    cluster.start()
    cluster.add(w.job("train", w.tpu(None, accelerator=fleet.V5P, affinity=affinity), 8))
    assert cluster.wait_whole("train", 8) == "p2x2x8"


def test_a_gang_finds_the_one_slice_in_its_volumes_zone_once_the_claim_exists(cluster):
    for i in range(12):
        cluster.add(fleet.tpu_pool(f"pool-{i:02}", labels={ZONE: "b" if i == 10 else "a"}))
    cluster.start()
    cluster.add([w.with_missing_volume(pod) for pod in w.gang("train")])
    cluster.wait_pending("train", reason="persistentvolumeclaim")
    cluster.add(rules.bound_claim("missing", "b"))
    assert cluster.wait_whole("train") == "pool-10"


def test_a_gang_whose_members_repel_each_other_gets_a_node_each(cluster):
    term = {"topologyKey": fleet.HOSTNAME, "labelSelector": {"matchLabels": {APP: "gang"}}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    cluster.add(fleet.cpu_pool("cpu", 8))
    cluster.start()
    cluster.add(w.gang("gang", w.cpu(1, affinity=affinity), 8))
    assert len({pod.node for pod in cluster.wait_bound("gang", 8)}) == 8


def test_a_single_pod_takes_what_is_offered_when_the_cpu_nodes_are_refused(cluster):
    term = {"topologyKey": fleet.HOSTNAME, "labelSelector": {"matchLabels": {APP: "web"}}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    cluster.add(fleet.cpu_pool("cpu", 2), fleet.slices(1))
    cluster.start()
    cluster.add(w.pods("web", 4, w.cpu(1, affinity=affinity, tolerations=w.TOLERATE_ALL)))
    nodes = sorted(pod.node for pod in cluster.wait_bound("web", 4))
    assert nodes[:2] == ["cpu-0", "cpu-1"]


def test_without_nomination_waiters_are_still_woken_and_gangs_still_preempt(cluster):
    cluster.add(fleet.tpu_pool("pool-0", hosts=3), w.priority_class("high", 100))
    cluster.start({"nominate": False}, scheduler={"percentageOfNodesToScore": 100})
    cluster.add(w.gang("first"), w.gang("second"))
    cluster.wait_pending("second")
    cluster.add(fleet.tpu_pool("pool-0")[3])
    cluster.wait_whole("first")
    cluster.finish("first")
    cluster.wait_whole("second")
    cluster.add(w.gang("urgent", w.tpu(priorityClassName="high")))
    cluster.wait_whole("urgent")
    assert cluster.evicted() == {"second": 4}
    assert not any(pod.nominated for pod in cluster.history())
