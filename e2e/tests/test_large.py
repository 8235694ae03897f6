"""Fleets in which kube-scheduler offers slicepack only a sample of the nodes, and large gangs."""

import pytest

from harness import fleet
from harness import workloads as w
from harness.wait import TIMEOUT, until

pytestmark = pytest.mark.large

TOLERANT = w.cpu(1, tolerations=w.TOLERATE_ALL)


@pytest.mark.parametrize(
    ("config", "scheduler"),
    [({}, {}), ({"nominate": False}, {"percentageOfNodesToScore": 100})],
    ids=["default sampling", "no nomination"],
)
def test_gangs_are_whole_on_1200_nodes(cluster, config, scheduler):
    cluster.kubelet.starts_pods = False
    cluster.add_large_fleet(fleet.slices(75, "8x8"))
    cluster.start(config, scheduler=scheduler)
    jobs = [f"job-{i}" for i in range(6)]
    cluster.add([w.job(name, w.tpu("8x8")) for name in jobs])
    until(lambda: len(cluster.bound()) == 96, "every pod to be bound")
    assert len({cluster.wait_whole(name, 16) for name in jobs}) == 6
    assert any(pod.nominated for pod in cluster.history()) == config.get("nominate", True)


def test_single_pods_reach_the_few_nodes_that_a_sample_hides(cluster):
    cluster.kubelet.starts_pods = False
    hosts = fleet.slices(75, "8x8")
    hosts[777]["metadata"]["labels"]["example.com/disk"] = "ssd"
    cluster.add(hosts, fleet.cpu_pool("cpu", 3))
    cluster.start()

    cluster.add(w.pods("web", 24, TOLERANT))
    assert {pod.node for pod in cluster.wait_bound("web", 24)} == {"cpu-0", "cpu-1", "cpu-2"}

    cluster.add(w.pods("picky", 6, w.asking(TOLERANT, label_selector={"example.com/disk": "ssd"})))
    assert {pod.node for pod in cluster.wait_bound("picky", 6)} == {hosts[777]["metadata"]["name"]}


def test_a_gang_of_512_passes_the_barrier_while_other_pods_are_scheduled(cluster):
    cluster.kubelet.starts_pods = False
    cluster.add(fleet.tpu_pool("pod", "8x16x16", accelerator=fleet.V5P), fleet.cpu_pool("cpu", 2))
    cluster.start()
    *most, last = w.gang("huge", w.tpu("8x16x16", accelerator=fleet.V5P))
    cluster.add(most)
    cluster.wait_reserved("huge", 511)

    # kube-scheduler takes pods in order, so these come after 511 bind calls that are held open.
    cluster.add(w.pods("web", 8))
    cluster.wait_bound("web", 8)
    assert cluster.ever_bound("huge") == set()

    cluster.add(last)
    assert cluster.wait_whole("huge", 512, 2 * TIMEOUT) == "pod"
