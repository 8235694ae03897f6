"""directBinding: modelled pods do not wait for kube-scheduler, and all others still do."""

import subprocess

import pytest

from harness import fleet, rules
from harness import workloads as w
from harness.process import child_environment
from harness.tools import slicepack_program
from harness.wait import until


@pytest.fixture
def path():
    return "direct"


def unmodelled(**spec):
    """Versions of kube-scheduler read such a namespaceSelector differently."""
    others = {"matchExpressions": [{"key": "team", "operator": "DoesNotExist"}]}
    return w.tpu(**rules.away_from("noisy", fleet.HOSTNAME, namespaceSelector=others), **spec)


def explain(cluster, name):
    command = [slicepack_program(), "explain", name, "-n", cluster.namespace]
    command.append(f"--kubeconfig={cluster.plane.kubeconfig}")
    return subprocess.run(command, capture_output=True, text=True, env=child_environment()).stdout


def scheduled(pod):
    return pod.condition("PodScheduled")["status"] == "True"


def test_a_freed_slice_is_handed_over_while_kube_scheduler_is_away(cluster):
    cluster.add(fleet.slices(1), fleet.cpu_pool("cpu", 1))
    cluster.start()
    cluster.add(w.gang("first"))
    cluster.wait_whole("first")
    cluster.add(w.gang("next"))
    cluster.wait_pending("next")
    cluster.scheduler.kill()

    cluster.finish("first")
    cluster.add(w.pod("web"))
    cluster.wait_whole("next")
    cluster.wait_bound("web", 1)
    for pod in cluster.pods("next", "web"):
        cluster.wait_event("Scheduled", f"assigned .*/{pod.name} to {pod.node}", on=pod.name)
        assert scheduled(pod)
    assert not any(pod.nominated for pod in cluster.history())
    cluster.slicepack.wait_metric("bindings_total", 9, path="direct")
    assert "Path: direct" in " ".join(explain(cluster, "next").split())


def test_a_gang_that_is_not_modelled_goes_through_kube_scheduler_and_says_why(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    cluster.add(w.gang("odd", unmodelled()))
    cluster.wait_whole("odd")

    metric = cluster.slicepack.metric
    until(lambda: metric("bindings_total", path="extender") == 4, "the metric")
    assert metric("unmodelled_pods_total", cause="namespace_selector") == 4
    text = " ".join(explain(cluster, "odd").split())
    assert "Path: extender" in text
    assert "Not modelled: odd-0: it has a namespaceSelector" in text


def test_such_a_gang_evicts_only_where_kube_scheduler_has_shown_that_it_fits(cluster):
    cluster.add(fleet.slices(2), w.priority_class("high", 100), w.priority_class("low", -10))
    cluster.start()
    cluster.add(w.gang("dear"), w.gang("cheap", w.tpu(priorityClassName="low")))
    home = cluster.wait_whole("dear")
    blocked = f"{cluster.wait_whole('cheap')}-1"
    cluster.add(w.pod("noisy", w.cpu(0.1, schedulerName="other", nodeName=blocked)))

    cluster.add(w.gang("urgent", unmodelled(priorityClassName="high")))
    assert cluster.wait_whole("urgent") == home
    assert cluster.evicted() == {"dear": 4}


def test_a_bound_pod_does_not_stay_marked_unschedulable(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    cluster.add(w.gang("train"))
    pod, *_ = cluster.wait_bound("train")
    late = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no"}
    cluster.api.patch(pod.raw, {"status": {"conditions": [late]}}, "status")

    until(lambda: any(p.node and p.message == "no" for p in cluster.history()), "the late report")
    until(lambda: all(map(scheduled, cluster.pods("train"))), "the condition to be repaired")
    assert "reason" not in cluster.pods("train")[0].condition("PodScheduled")


def test_racing_kube_scheduler_overfills_no_node(cluster):
    cluster.add(fleet.cpu_pool("cpu", 8), fleet.slices(8))
    cluster.start()
    template = rules.with_host_port(w.cpu(1, tolerations=w.TOLERATE_ALL), 8080)
    gangs = [pod for i in range(4) for pod in w.gang(f"g{i}", rules.with_host_port(w.tpu(), 8080))]
    cluster.add(gangs)
    until(lambda: len(cluster.bound()) == 16, "the gangs to start")
    cluster.add(w.pods("web", 40, template))

    cluster.wait_bound("web", 24)
    cluster.stir()
    assert len({pod.node for pod in cluster.bound()}) == len(cluster.bound()) == 40
    until(lambda: all(map(scheduled, cluster.bound())), "every bound pod to be marked scheduled")
