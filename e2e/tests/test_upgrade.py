"""What earlier releases stored still opens, and an upgrade evicts nobody.

stored/v1alpha1 is as commit 0a71aab shipped it. stored/0.2.0 is a cluster that commit 1e59de3 ran,
with that chart's values and the configuration that it rendered. Each gang has two hosts.

| Team | Gang | Was |
|---|---|---|
| research | own (a Job), borrower, blocker | Running on pool-0, pool-1 and pool-2 |
| | holder, a set of three | Waiting, and holding room. pool-4 is idle, and kept from scale-down. |
| | guest | Running on pool-3, which the holder has lent |
| | older (a Job), newer | Waiting behind the holder |
| pretrain | multi, a set of two | Running on v5p-0 and v5p-1 |
| | dynamic | Running on a Slice that slicepack formed |
| | stranded | Waiting. broken-a and broken-b each lack a host, and the other is tainted. |
"""

import json
from pathlib import Path

import pytest
import yaml

from harness import fleet, operators, snapshot
from harness import workloads as w
from harness.commands import as_user, run
from harness.dynamic_slices import SliceController
from harness.helm import render
from harness.wait import until

STORED = Path(__file__).parent / "stored"
TAINT = "status-taint.cluster-autoscaler.kubernetes.io/slicepack-stranded"
KEPT = {"cluster-autoscaler.kubernetes.io/scale-down-disabled", "slicepack.io/kept-by"}
STANDINGS = {
    "own": "guaranteed",
    "borrower": "borrowed",
    "blocker": "borrowed",
    "guest": "borrowed",
    "multi-0": "guaranteed",
    "multi-1": "guaranteed",
    "dynamic": "guaranteed",
}
LINE = {"holder-0": 1, "holder-1": 1, "holder-2": 1, "older": 2, "newer": 3}

from_both_sources = pytest.mark.parametrize("source", ["file", "values"])


def stored(release, name):
    return yaml.safe_load((STORED / release / f"{name}.yaml").read_text())


def config_of(release, source="file"):
    if source == "file":
        return stored(release, "config")
    objects = render(stored(release, "values"))
    [config_map] = [each for each in objects if each["kind"] == "ConfigMap"]
    return yaml.safe_load(config_map["data"]["slicepack.yaml"])


def as_bound(pod, gang, node):
    """With all that the first release wrote on a pod."""
    notes = {"assigned-gang": gang, "assigned-slice": "pool-1", "wake": f"{node}/1767225600000-1"}
    pod = w.annotated(pod, {f"slicepack.io/{key}": value for key, value in notes.items()})
    return w.merged(pod, {"spec": {"nodeName": node}})


@from_both_sources
def test_a_gang_that_the_first_release_half_bound_is_completed_in_its_slice(cluster, source):
    members = operators.job_pods("train", w.tpu())
    gang = "Job:" + members[0]["metadata"]["ownerReferences"][0]["uid"]
    begun = [as_bound(pod, gang, f"pool-1-{rank}") for rank, pod in enumerate(members[:2])]
    cluster.add(fleet.slices(2), begun, members[2:])

    cluster.start(config_of("v1alpha1", source))

    assert cluster.wait_whole("train") == "pool-1"
    assert {pod.annotations["slicepack.io/assigned-gang"] for pod in cluster.pods()} == {gang}


@pytest.fixture
def gke(cluster):
    """Restores the cluster as 0.2.0 left it. The test's namespace is research."""
    items = [each for name in ("fleet", "workloads", "events") for each in stored("0.2.0", name)]
    with SliceController(cluster.api) as controller:
        controller.seen = {i["metadata"]["uid"]: i for i in items if i["kind"] == "Slice"}
        snapshot.restore(cluster, items)
        cluster.namespace = "research"
        count = sum(each["kind"] == "Pod" for each in items)
        until(lambda: len(cluster.pods()) == count, "the pods to be seen")
        yield controller
    assert controller.faults == []


def placements(cluster):
    """Each pod's node, and what slicepack wrote as it bound the pod."""
    keys = ("slicepack.io/assigned-gang", "slicepack.io/assigned-slice")
    return {(p.name, p.uid): [p.node, *map(p.annotations.get, keys)] for p in cluster.pods()}


def marks(cluster):
    found = {}
    for name, node in cluster.nodes().items():
        taints = {each["key"] for each in node["spec"].get("taints", [])} - {fleet.TPU}
        if keys := taints | set(node["metadata"].get("annotations", {})):
            found[name] = keys
    return found


def wait_marks(cluster, wanted):
    def probe():
        assert marks(cluster) == wanted
        return True

    until(probe, f"exactly {list(wanted)} to be marked")


@from_both_sources
def test_gangs_that_ran_waited_and_were_on_loan_under_0_2_0_go_on(cluster, gke, source):
    before = placements(cluster)
    cluster.start(config_of("0.2.0", source))
    cluster.wait_gang("holder-0", "waiting", "keeping room")
    cluster.stir()

    assert cluster.evicted() == {}
    assert placements(cluster) == before
    gangs = cluster.slicepack.gangs()
    assert {g["name"]: g["standing"] for g in gangs if g["state"] == "running"} == STANDINGS
    assert {g["name"]: g["placeInLine"] for g in gangs if g["state"] == "waiting"} == LINE
    hosts = [host for each in cluster.slicepack.slices() for host in each["hosts"]]
    lent = {(host["gang"], host["heldFor"]) for host in hosts if host["heldFor"]}
    assert lent == {("research/guest", "research/holder")}

    cluster.finish("blocker")
    taken = {cluster.wait_whole(f"holder-{i}", 2) for i in range(3)}
    assert taken == {"pool-2", "pool-3", "pool-4"}
    cluster.slicepack.wait_metric("evictions_total", 2, cause="backfill")
    assert cluster.ever_bound("older", "newer") == set()

    cluster.finish("borrower")
    assert cluster.wait_whole("older", 2) == "pool-1"
    assert cluster.ever_bound("newer") == set()
    cluster.finish("own")
    assert cluster.wait_whole("newer", 2) == "pool-0"
    assert cluster.evicted() == {"guest": 2}


@from_both_sources
def test_the_slice_and_the_marks_of_0_2_0_stay_for_as_long_as_they_are_needed(cluster, gke, source):
    nodes, formed = cluster.nodes(), gke.slices()
    stranded = {"broken-a-0": {TAINT}, "broken-b-0": {TAINT}}
    assert marks(cluster) == stranded | {"pool-4-0": KEPT}
    cluster.start(config_of("0.2.0", source))
    cluster.wait_gang("holder-0", "waiting", "keeping room")
    cluster.stir()
    assert gke.slices() == formed
    # With their versions, so that no mark was even taken off and put back.
    assert cluster.nodes() == nodes

    cluster.finish("dynamic")
    until(lambda: not gke.slices(), "the Slice to be deleted")

    cluster.finish("blocker")
    cluster.wait_whole("holder-0", 2)
    wait_marks(cluster, stranded)

    cluster.add(fleet.tpu_pool("broken-a", "2x4", accelerator="tpu-v5-lite-podslice")[1])
    wait_marks(cluster, {})
    assert cluster.wait_whole("stranded", 2) == "broken-a"
    assert cluster.evicted() == {"guest": 2}


def test_a_tenant_reads_the_events_of_0_2_0_and_then_the_new_ones(cluster, gke):
    user = as_user(cluster, ("get,list", "pods,events,jobs.batch"))

    def gangs(state):
        listed = json.loads(run("gangs", "-o", "json", user).stdout)["gangs"]
        return {gang["name"]: gang for gang in listed if gang["state"] == state}

    def line():
        return {name: gang["placeInLine"] for name, gang in gangs("waiting").items()}

    # No scheduler runs, so only the old events can tell.
    assert line() == LINE
    holder = gangs("waiting")["holder-0"]
    assert holder["team"] == "research" and "keeping room" in holder["reason"]
    assert "GangPlaced" in run("explain", "job/own", user).stdout

    cluster.start(config_of("0.2.0"))
    ours = {name: STANDINGS[name] for name in ("own", "borrower", "blocker", "guest")}
    until(lambda: {n: g["standing"] for n, g in gangs("running").items()} == ours, "the standings")
    cluster.finish("blocker")
    until(lambda: line() == {"older": 1, "newer": 2}, "the waiters to move up")


def test_room_that_was_held_under_0_2_0_goes_to_no_teammate_that_has_used_less(cluster, gke):
    cluster.add_namespace("research-b")
    place = {"metadata": {"namespace": "research-b"}}
    cluster.add([w.merged(pod, place) for pod in w.gang("mate", w.tpu("2x4"))])
    team = {"research": {"namespaces": ["research", "research-b"]}}
    cluster.start(w.merged(config_of("0.2.0"), {"teams": team}))
    cluster.wait_gang("holder-0", "waiting", "keeping room")
    cluster.stir()
    assert cluster.ever_bound("mate") == set()
