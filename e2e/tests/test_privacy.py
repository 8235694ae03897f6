"""Nothing that a tenant can read names another namespace's workload or pod."""

import json

import pytest

from harness import admission, fleet, rules
from harness import workloads as w
from harness.api import Object
from harness.cluster import Cluster
from harness.wait import until

HIDDEN = "<another namespace's>"


def as_rival(cluster: Cluster, items: list[Object]) -> list[Object]:
    return [w.merged(item, {"metadata": {"namespace": f"r{cluster.namespace}"}}) for item in items]


@pytest.fixture(autouse=True)
def rival(cluster: Cluster) -> None:
    cluster.add_namespace(f"r{cluster.namespace}")
    cluster.add(fleet.slices(1), w.priority_class("high", 100))


def assert_tenant_learns_no_name(cluster: Cluster) -> None:
    """In its events, or in any version that its pods have had."""
    pods = [pod.raw for pod in cluster.history() if pod.namespace == cluster.namespace]
    for item in pods + cluster.events():
        assert "secret" not in json.dumps(item)


def test_a_victim_learns_the_preemptors_priority_and_the_log_its_name(cluster: Cluster) -> None:
    cluster.start()
    cluster.add(w.job("victim"))
    cluster.wait_whole("victim")
    cluster.add(as_rival(cluster, w.gang("secret", w.tpu(priorityClassName="high"))))
    cluster.wait_whole("secret")

    words = f"by gang {HIDDEN} (priority 100)"
    for reason in ("Preempted", "GangEvicted"):
        assert words in cluster.wait_event(reason)["message"]
    marks = [pod.condition("DisruptionTarget") for pod in cluster.history("victim")]
    assert any(words in mark.get("message", "") for mark in marks)
    assert_tenant_learns_no_name(cluster)
    assert f"by gang r{cluster.namespace}/secret" in cluster.slicepack.log()


def test_a_waiter_learns_what_is_in_its_way_and_the_status_api_who(cluster: Cluster) -> None:
    cluster.start()
    cluster.add(as_rival(cluster, w.gang("secret")))
    cluster.wait_whole("secret")
    admission.forbid_deleting(cluster, cluster.pods("secret")[0], "it is precious")
    cluster.add(w.gang("waiter", w.tpu(priorityClassName="high")))
    cluster.wait_gang("waiter", "waiting", "refuses to evict pod .*/secret-0 .*it is precious")

    words = f"refuses to evict pod {HIDDEN} on pool-0-0"
    cluster.wait_event("GangWaiting", words)
    # With a free host to offer, kube-scheduler asks, and copies the reply into the pod's condition.
    cluster.add(fleet.tpu_pool("short", hosts=1))
    until(lambda: any(words in pod.message for pod in cluster.pods("waiter")), "the condition")
    assert_tenant_learns_no_name(cluster)


def test_a_rule_names_no_pod_of_another_namespace(cluster: Cluster) -> None:
    cluster.start()
    agent = w.cpu(nodeName="pool-0-1", schedulerName="default-scheduler")
    cluster.add(as_rival(cluster, [w.pod("secret", rules.with_host_port(agent, 8471))]))
    cluster.add(w.gang("waiter", rules.with_host_port(w.tpu(), 8471)))
    cluster.wait_event("GangWaiting", f"host port 8471/TCP is taken by pod {HIDDEN}")
    cluster.wait_pending("waiter")
    assert_tenant_learns_no_name(cluster)
