"""Keeping pods that need no accelerator away from the nodes that have them."""

from collections import Counter

from harness import fleet
from harness import workloads as w


def tolerant(cores=1, **spec):
    return w.cpu(cores, tolerations=w.TOLERATE_ALL, **spec)


def test_cpu_pods_fill_the_cpu_nodes_to_the_last_core_before_a_tpu_host(cluster):
    cluster.add(fleet.slices(2), fleet.cpu_pool("cpu", 2))
    cluster.start()
    cluster.add(w.pods("web", 16, tolerant()))
    assert Counter(pod.node for pod in cluster.wait_bound("web", 16)) == {"cpu-0": 8, "cpu-1": 8}
    cluster.slicepack.wait_metric("scarce_node_placements_total", 0)

    cluster.add(w.pod("overflow", tolerant()))
    assert cluster.wait_bound("overflow", 1)[0].node.startswith("pool-")
    cluster.slicepack.wait_metric("scarce_node_placements_total", 1, resource=fleet.TPU)


def test_avoidance_outweighs_a_preference_for_tpu_hosts(cluster):
    prefer = {"matchExpressions": [{"key": fleet.ACCELERATOR, "operator": "Exists"}]}
    terms = {
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": prefer}]
    }
    cluster.add(fleet.slices(1), fleet.cpu_pool("cpu", 1))
    cluster.start()
    cluster.add(w.pod("web", tolerant(8, affinity={"nodeAffinity": terms})))
    assert cluster.wait_bound("web", 1)[0].node == "cpu-0"


def test_the_lighter_scarce_resource_is_given_up_first(cluster):
    cluster.add(fleet.slices(1), fleet.gpu_pool("gpu", 1, cpu=4))
    cluster.start({"scarceResources": {fleet.TPU: {"weight": 4}, fleet.GPU: {"weight": 1}}})
    cluster.add(w.pods("web", 4, tolerant()))
    assert {pod.node for pod in cluster.wait_bound("web", 4)} == {"gpu-0"}


def test_a_gang_that_needs_no_scarce_resource_avoids_it_too(cluster):
    # One TPU host could take them all, which is what PACK alone would choose.
    cluster.add(fleet.slices(1), fleet.cpu_pool("cpu", 2))
    cluster.start()
    cluster.add(w.gang("etl", tolerant(4), size=4))
    assert {pod.node for pod in cluster.wait_bound("etl")} == {"cpu-0", "cpu-1"}


def test_reserve_per_unit_keeps_cores_for_each_idle_gpu(cluster):
    cluster.add(fleet.gpu_pool("gpu", 1, gpus=2, cpu=12))
    cluster.start({"scarceResources": {fleet.GPU: {"reservePerUnit": {"cpu": 4}}}})
    # 12 cores, less 4 for each of 2 idle GPUs, leaves exactly 4.
    cluster.add(w.pod("fits", tolerant(4)))
    cluster.wait_bound("fits", 1)
    cluster.add(w.pod("excess", tolerant(1)))
    cluster.wait_pending("excess", 1, "reservePerUnit")

    # This takes a GPU and only 3 of its 4 cores.
    cluster.add(w.pod("trainer", w.cpu(3, gpus=1)))
    cluster.wait_bound("trainer", 1)
    cluster.wait_bound("excess", 1)


def test_fit_with_a_wildcard_packs_gpu_pods(cluster):
    cluster.add(fleet.gpu_pool("gpu", 3))
    resources = {"nvidia.com/*": {"strategy": "MostAllocated"}}
    cluster.start({"scoring": {"fitWeight": 4, "fit": {"resources": resources}}})
    for i in range(4):
        cluster.add(w.pod(f"infer-{i}", w.cpu(8, gpus=2), "infer"))
        pods = cluster.wait_bound("infer", i + 1)
    assert len({pod.node for pod in pods}) == 1
