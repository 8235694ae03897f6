"""The harness itself: a check that cannot fail would make every other test worthless."""

from harness import fleet, invariants
from harness import workloads as w
from harness.pods import Pod
from harness.schedulers import shipped_profile
from harness.stored_state import StoredState
from harness.wait import until

NODES = {node["metadata"]["name"]: node for node in fleet.slices(2)}


def placed(name, *nodes):
    pods = zip(w.gang(name), nodes, strict=False)
    return [Pod(w.merged(pod, {"spec": {"nodeName": node}})) for pod, node in pods]


def test_the_shared_check_passes_whole_and_waiting_gangs():
    pods = placed("a", "pool-0-0", "pool-0-1") + placed("b", "", "")
    assert invariants.violations(pods, NODES) == []


def test_the_shared_check_names_each_fault():
    def fault(pods):
        [only] = invariants.violations(pods, NODES)
        return only

    nominated = Pod(w.pod("p") | {"status": {"nominatedNodeName": "pool-0-0"}})
    assert "is split" in fault(placed("a", "pool-0-0", "pool-1-0"))
    assert "partly bound" in fault(placed("a", "pool-0-0", ""))
    assert "several gangs" in fault(placed("a", "pool-0-0") + placed("b", "pool-0-1"))
    assert "leaked" in fault([nominated])


def test_the_kubelet_runs_pods_and_holds_them_terminating(cluster):
    cluster.add(fleet.slices(1))
    cluster.run_scheduler(shipped_profile(None))
    [job] = cluster.add(w.job("train"))
    assert cluster.wait_whole("train") == "pool-0"
    until(lambda: {pod.phase for pod in cluster.pods()} == {"Running"}, "the pods to run")

    cluster.kubelet.hold("train")
    cluster.delete(job)
    until(lambda: len(cluster.terminating("train")) == 4, "the pods to be terminating")
    assert {pod.phase for pod in cluster.terminating()} == {"Running"}
    cluster.kubelet.release()
    until(lambda: not cluster.api.list("Pod"), "the pods to go")


def test_a_wipe_leaves_a_bare_cluster(cluster):
    cluster.add(fleet.slices(1), w.priority_class("high", 9), w.deployment("web"), w.job("train"))
    until(lambda: len(cluster.pods()) == 8, "the pods to be created")
    StoredState(cluster.api).write(b"")
    cluster.plane.wipe()
    assert StoredState(cluster.api).config_map() is None
    for kind in ("Pod", "Node", "Job", "Deployment"):
        assert cluster.api.list(kind) == []
    classes = {each["metadata"]["name"] for each in cluster.api.list("PriorityClass")}
    assert classes == {"system-cluster-critical", "system-node-critical"}


def test_etcd_reads_back_more_than_fits_in_one_reply(plane):
    entries = {f"/scratch/{i}": b"%4000d" % i for i in range(1100)}
    plane.etcd.write(entries.items())
    assert plane.etcd.read("/scratch/") == entries
    assert plane.etcd.delete_prefix("/scratch/") == len(entries)
