"""Operators whose pods show only in part what they wait for."""

from harness import fleet, operators
from harness import workloads as w


def test_mpi_workers_start_before_the_launcher_that_waits_for_them(cluster):
    launcher, *workers = operators.mpi_job("train")
    cluster.add(fleet.slices(2))
    cluster.start()
    cluster.add(workers)
    pool = cluster.wait_whole("train", 3)
    cluster.add(launcher)
    assert cluster.wait_whole("train") == pool


def test_the_replicas_of_a_multislice_ray_group_start_together(cluster):
    template = w.tpu()
    template["spec"]["containers"][0]["env"] = [
        {"name": "UNRELATED", "value": "x"},
        {"name": "MEGASCALE_NUM_SLICES", "value": "2"},
    ]
    containers = {"spec": {"containers": template["spec"]["containers"]}}
    cluster.add(fleet.slices(1))
    cluster.start()
    for index in (0, 1):
        cluster.add(w.merged(pod, containers) for pod in operators.ray_replica("ray", index))
    cluster.wait_gang("ray-1", "infeasible")
    cluster.stir()
    assert cluster.ever_bound("ray-0", "ray-1") == set()

    cluster.add(fleet.tpu_pool("pool-1"))
    assert {cluster.wait_whole("ray-0"), cluster.wait_whole("ray-1")} == {"pool-0", "pool-1"}
