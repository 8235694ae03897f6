"""Hosts that fail pods, maintenance, and elastic sets."""

import json
import time
from datetime import UTC, datetime

import pytest

from harness import fleet, operators
from harness import workloads as w
from harness.commands import as_admin, run
from harness.wait import until

SCHEDULED = "cloud.google.com/scheduled-maintenance-time"
ACTIVE = "cloud.google.com/active-node-maintenance"


def label(cluster, pool, key, value):
    for index in range(4):
        cluster.patch_node(f"{pool}-{index}", {"metadata": {"labels": {key: value}}})


def slices_table(cluster):
    return run("slices", f"--server={cluster.slicepack.url}").stdout


@pytest.mark.both_paths
def test_a_job_set_leaves_a_host_that_fails_every_pod(cluster):
    cluster.add(fleet.slices(3))
    cluster.start()
    for attempt, expected in enumerate(["pool-0", "pool-0", "pool-1"]):
        jobs = cluster.add(operators.job_set("train", attempt=attempt))
        assert cluster.wait_whole("train-0") == expected
        if expected == "pool-0":
            (unlucky,) = [pod for pod in cluster.bound("train-0") if pod.node == "pool-0-2"]
            cluster.kubelet.set_phase(unlucky, "Failed")
            cluster.delete(jobs)
            cluster.wait_gone("train-0")

    cluster.add(w.gang("next"))
    assert cluster.wait_whole("next") == "pool-2"
    cluster.add(w.gang("last"))
    assert cluster.wait_whole("last") == "pool-0"


def test_a_suspect_host_is_named_through_a_restart_until_its_machine_is_replaced(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    for _ in range(2):
        cluster.set_ready("pool-0-1", False)
        until(lambda: "pool-0-1: not ready" in slices_table(cluster), "the outage to show")
        cluster.set_ready("pool-0-1", True)
        until(lambda: "not ready" not in slices_table(cluster), "the host to return")
    assert "pool-0-1: suspect, after 2 outages" in slices_table(cluster)
    until(lambda: "suspect" in run("slices", *as_admin(cluster)).stdout, "the record to be stored")

    cluster.slicepack.stop()
    cluster.slicepack.start()
    until(lambda: cluster.slicepack.metric("suspect_hosts") == 1, "the record to be read")
    cluster.add(w.gang("train"))
    assert cluster.wait_whole("train") == "pool-1"

    cluster.api.delete(cluster.nodes()["pool-0-1"])
    until(lambda: "lacks 1 host" in slices_table(cluster), "the node to go")
    cluster.add(fleet.tpu_pool("pool-0")[1])
    until(lambda: "lacks" not in slices_table(cluster), "the new node")
    assert "suspect" not in slices_table(cluster)


@pytest.mark.both_paths
def test_a_job_avoids_maintenance_is_warned_of_it_and_gets_new_room(cluster):
    cluster.add(fleet.slices(3))
    soon = int(time.time()) + 600
    date = datetime.fromtimestamp(soon, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    label(cluster, "pool-0", SCHEDULED, str(soon))
    cluster.start({"gangs": {"restartGrace": "10m"}})
    jobs = cluster.add(operators.job_set("train"))
    assert cluster.wait_whole("train-0") == "pool-1"
    assert date in slices_table(cluster)
    assert date in run("slices", *as_admin(cluster)).stdout

    label(cluster, "pool-0", ACTIVE, "ONGOING")
    label(cluster, "pool-1", SCHEDULED, str(soon))
    assert date in cluster.wait_event("MaintenanceScheduled")["message"]
    label(cluster, "pool-1", ACTIVE, "ONGOING")
    until(lambda: "pool-1-0: in maintenance" in slices_table(cluster), "maintenance to begin")
    cluster.finish("train-0", "Failed")
    cluster.delete(jobs)
    cluster.wait_gone("train-0")
    cluster.add(w.gang("newcomer"))
    cluster.wait_gang("newcomer", "waiting")
    cluster.add(operators.job_set("train", attempt=1))
    assert cluster.wait_whole("train-0") == "pool-2"
    assert cluster.bound("newcomer") == []


@pytest.mark.parametrize(("now", "pool"), [("2031-03-01", "pool-1"), ("2031-01-01", "pool-0")])
def test_simulate_judges_maintenance_as_at_a_given_time(tmp_path, now, pool):
    nodes = fleet.slices(2)
    for node in nodes[:4]:
        end = {"node.gke.io/machine-termination-datetime": "2031-03-01T09:00:00Z"}
        node["metadata"]["annotations"] = end
    path = tmp_path / "input.json"
    path.write_text(json.dumps({"kind": "List", "items": [*nodes, w.job("train")]}))
    done = run("simulate", "-f", str(path), "-o", "json", f"--now={now}T08:00:00Z")
    assert {pod["slice"] for pod in json.loads(done.stdout)["pods"]} == {pool}
    assert "due to go down at 2031-03-01T09:00:00Z: pool-0" in done.stderr
    assert "is not a time" in run("simulate", "-f", str(path), "--now=soon", code=2).stderr


def test_a_stateful_set_names_the_pod_that_its_dead_kubelet_never_ends(cluster):
    cluster.add(fleet.slices(2))
    cluster.start({"gangs": {"relocateAfter": "1s"}})
    template = w.tpu(terminationGracePeriodSeconds=1)
    cluster.add(w.stateful_set("serve", template, podManagementPolicy="Parallel"))
    old = cluster.wait_bound("serve")
    cluster.kubelet.hold("serve")
    cluster.set_ready(old[2].node, False)
    until(lambda: len(cluster.terminating("serve")) == 4, "the gang to be evicted")
    for pod in old[:2] + old[3:]:
        cluster.api.delete(pod.raw, grace=0)
    until(lambda: len(cluster.pods("serve")) == 3, "three new pods")
    stuck = f"serve-2 on {old[2].node} cannot finish terminating.*--force"
    until(lambda: "cannot finish" in cluster.gang("serve")["reason"], "the pod to be named")
    cluster.wait_gang("serve", cluster.gang("serve")["state"], stuck)

    cluster.api.delete(old[2].raw, grace=0)
    assert cluster.wait_whole("serve") == "pool-1"


@pytest.mark.both_paths
def test_an_elastic_set_starts_small_grows_and_gives_up_one_gang(cluster):
    cluster.add(fleet.slices(2), w.priority_class("high", 100))
    cluster.start()
    cluster.may_be_partial.add("set-2")
    cluster.add(w.gang_set("set", 3, w.asking(w.tpu(), gang_set_min=2)))
    cluster.wait_whole("set-0")
    cluster.wait_whole("set-1")
    cluster.wait_gang("set-2", "waiting", "in use")

    cluster.add(fleet.tpu_pool("pool-2"))
    assert cluster.wait_whole("set-2") == "pool-2"
    until(lambda: cluster.gang("set-2")["spare"], "the third gang to be spare")
    cluster.add(w.gang("urgent", w.tpu(priorityClassName="high")))
    assert cluster.wait_whole("urgent") == "pool-2"
    assert cluster.evicted() == {"set-2": 4}
