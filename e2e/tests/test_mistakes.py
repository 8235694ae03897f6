"""A mistake gets a reason that names the fix, and harms no other workload."""

import re

import pytest

from harness import fleet, operators
from harness import workloads as w
from harness.wait import until


def disagreeing(name):
    return w.gang(name, size=4)[:2] + w.gang(name, size=3)[2:]


MISTAKES = {
    "parallelism 3 on 4 hosts": (
        lambda name: w.job(name, count=3),
        "3 of its 4 pods; set .*parallelism and completions to 4",
    ),
    "4 chips on an 8-chip host": (
        lambda name: w.job(name, w.tpu("2x4")),
        "requests 4 chips, but .* have 8 .*request google.com/tpu: 8",
    ),
    "a topology that no node has": (
        lambda name: w.job(name, w.tpu("4x8")),
        "no node is in a .*4x8 slice at present; the nearest: .*4x4.*autoscaler",
    ),
    "members that disagree on size": (disagreeing, "disagree on .*size.*give them all the same"),
    "no owner and no group": (
        lambda name: w.pod(name, w.tpu()),
        "no controller and no group; run it as a Job",
    ),
    "a LeaderWorkerSet of the wrong size": (
        lambda name: operators.leader_worker_group("wrong", 3),
        "set the LeaderWorkerSet's size to 4",
    ),
    "a bad expression": (
        lambda name: w.job(name, w.asking(w.tpu(), label_selector='{"disk": "in(ssd"}')),
        "invalid annotation slicepack.io/label-selector: .*disk",
    ),
    "a mistyped annotation": (
        lambda name: w.pod(name, w.asking(w.cpu(), gang_sise=2)),
        "invalid annotation slicepack.io/gang-sise: .*gang-size",
    ),
}


def reasons(cluster):
    """What slicepack has told users in events of its own."""
    return [event["message"] for event in cluster.events() if event["reason"] != "FailedScheduling"]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_reason_names_the_fix(cluster, mistake):
    build, reason = MISTAKES[mistake]
    cluster.add(fleet.slices(1), fleet.tpu_pool("big", "2x4", chips=8), fleet.cpu_pool("cpu", 1))
    cluster.start({"gangs": {"assembleTimeout": "1s"}})
    cluster.add(build("wrong-0"))
    until(lambda: any(re.search(reason, text) for text in reasons(cluster)), f"an event /{reason}/")
    cluster.add(w.gang("sound"))
    assert cluster.wait_whole("sound") == "pool-0"
    assert cluster.ever_bound("wrong-0") == set()


def test_mending_an_annotation_starts_the_pod(cluster):
    cluster.add(fleet.cpu_pool("cpu", 2))
    cluster.start()
    [pod] = cluster.add(w.pod("web", w.asking(w.cpu(), label_selector="[]")))
    cluster.wait_pending("web", 1, "invalid annotation slicepack.io/label-selector")
    cluster.api.patch(pod, w.asking({}, label_selector="ray.io/node-id: cpu-1"))
    assert cluster.wait_bound("web", 1)[0].node == "cpu-1"


def test_a_partial_rollout_of_a_multi_host_deployment_names_the_way_out(cluster):
    cluster.add(fleet.slices(2))
    cluster.start({"gangs": {"assembleTimeout": "1s"}})
    rolling = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    [deployment] = cluster.add(w.deployment("serve", strategy=rolling))
    cluster.wait_whole("serve")

    cluster.may_be_partial.add("serve")
    cluster.api.patch(deployment, {"spec": {"template": w.labelled({}, {"revision": 2})}})
    until(lambda: any("maxSurge: 100%" in text for text in reasons(cluster)), "the advice")
    assert cluster.wait_whole("serve") == "pool-0"

    cluster.api.patch(deployment, {"spec": {"strategy": {"rollingUpdate": {"maxSurge": "100%"}}}})
    until(lambda: [pod.labels.get("revision") for pod in cluster.bound()] == ["2"] * 4, "a rollout")
    assert cluster.wait_whole("serve") == "pool-1"
