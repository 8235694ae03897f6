"""Pods that Kueue's topology-aware scheduling has pinned to hosts."""

import pytest

from harness import fleet, operators
from harness import workloads as w
from harness.api import Object
from harness.pods import GANG

KUEUE = "kueue.x-k8s.io/"


def pinned(pod: Object, host: str) -> Object:
    return w.merged(pod, {"spec": {"nodeSelector": {fleet.HOSTNAME: host}}})


def stateful_pods(name: str) -> list[Object]:
    template = operators.owned(w.tpu(), "apps/v1beta2", "StatefulSet", name)
    return w.pods(name, 4, w.labelled(template, {GANG: name}))


LEADER_FIRST = {
    "JobSet": operators.exclusive_job("train"),
    "LeaderWorkerSet": operators.leader_worker_group("train", exclusive=True),
    "StatefulSet": stateful_pods("train-0"),
}


@pytest.mark.parametrize("kind", LEADER_FIRST)
def test_a_pinned_leader_reserves_the_slice_for_followers_with_pins_of_their_own(cluster, kind):
    hosts = ["pool-1-2", "pool-1-3", "pool-1-0", "pool-1-1"]
    leader, *followers = map(pinned, LEADER_FIRST[kind], hosts)
    cluster.add(fleet.slices(2))
    cluster.start()
    cluster.add(leader)
    assert cluster.wait_whole("train-0", 1) == "pool-1"

    cluster.add(w.gang("first"), w.gang("second"))
    assert cluster.wait_whole("first") == "pool-0"
    cluster.wait_gang("second", "waiting")
    cluster.add(followers)
    assert [pod.node for pod in cluster.wait_bound("train-0")] == hosts


def test_unranked_pods_are_dealt_by_their_pins(cluster):
    hosts = [f"pool-{i % 2}-{i // 2}" for i in range(8)]
    template = w.labelled(w.tpu(), {KUEUE + "pod-group-name": "group"})
    template = w.annotated(template, {KUEUE + "pod-group-total-count": 8})
    cluster.add(fleet.slices(2))
    cluster.start()
    cluster.add(map(pinned, w.pods("group", 8, template), hosts))
    assert [pod.node for pod in cluster.wait_bound("group", 8)] == hosts
