"""TPUs through resource claims, with the real kube-scheduler and claim controller."""

import json
import subprocess

import pytest
import yaml

from harness import fleet, tpu_driver
from harness import workloads as w
from harness.tools import slicepack_program
from harness.wait import until


def gang(name, **spec):
    return w.gang(name, tpu_driver.template(**spec), size=4)


def allocations(cluster):
    """The hosts on which claims are allocated."""
    statuses = [claim["status"] for claim in cluster.api.list("ResourceClaim")]
    terms = [
        each["allocation"]["nodeSelector"]["nodeSelectorTerms"]
        for each in statuses
        if "allocation" in each
    ]
    return sorted(term[0]["matchFields"][0]["values"][0] for term in terms)


def at_the_barrier(cluster, name):
    """Starts a gang of which one pod does not exist yet. Returns that pod."""
    *first, last = gang(name)
    cluster.add(first)
    until(lambda: len(allocations(cluster)) == 3, "three claims to be allocated")
    return last


@pytest.mark.both_paths
@pytest.mark.parametrize("asked", [{}, {"count": 4}], ids=["all", "count"])
def test_jobs_are_placed_whole_and_count_for_their_team(cluster, asked):
    cluster.add(tpu_driver.install(**asked), tpu_driver.driven(fleet.slices(3)))
    cluster.start({"teams": {"default": {"limit": {fleet.V6E: 32}}}})
    for name in ("one", "two"):
        cluster.add(w.job(name, tpu_driver.template(), 4))
    assert cluster.wait_whole("one") != cluster.wait_whole("two")
    assert {pod.annotations["status.slicepack.io/path"] for pod in cluster.bound()} == {"extender"}

    cluster.add(w.job("three", tpu_driver.template(), 4))
    cluster.slicepack.restart()
    cluster.wait_gang("three", "waiting", "has 32 in use of its limit")
    cluster.finish("one")
    cluster.wait_whole("three")


def test_a_cpu_pod_stays_off_the_drivers_hosts(cluster):
    cluster.add(tpu_driver.install(), tpu_driver.driven(fleet.slices(1)), fleet.cpu_pool("cpu", 1))
    cluster.start()
    cluster.add(w.pods("web", 4, w.cpu(tolerations=w.TOLERATE_ALL)))
    assert {pod.node for pod in cluster.wait_bound("web")} == {"cpu-0"}


def test_an_urgent_gang_evicts_one_whole_gang(cluster):
    cluster.add(
        tpu_driver.install(), tpu_driver.driven(fleet.slices(2)), w.priority_class("high", 100)
    )
    cluster.start()
    cluster.add(gang("a"), gang("b"))
    cluster.wait_whole("a"), cluster.wait_whole("b")
    cluster.add(gang("urgent", priorityClassName="high"))
    cluster.wait_whole("urgent")
    assert list(cluster.evicted().values()) == [4]


def test_a_dropped_reservation_leaves_no_claim_allocated(cluster):
    cluster.add(tpu_driver.install(), tpu_driver.driven(fleet.slices(1)))
    cluster.start()
    last = at_the_barrier(cluster, "stalled")
    cluster.set_ready("pool-0-3", False)
    until(lambda: allocations(cluster) == [], "the claims to be released")

    cluster.add(tpu_driver.driven(fleet.tpu_pool("spare")), last)
    assert cluster.wait_whole("stalled") == "spare"


def test_claims_that_a_crash_left_reserved_pin_no_pod_and_hold_no_host(cluster):
    cluster.add(
        tpu_driver.install(), tpu_driver.driven(fleet.slices(1)), w.priority_class("high", 100)
    )
    cluster.start()
    last = at_the_barrier(cluster, "first")
    cluster.scheduler.kill()
    cluster.slicepack.kill()
    cluster.add(gang("urgent", priorityClassName="high"), last)
    cluster.start()
    assert cluster.wait_whole("urgent") == "pool-0"

    cluster.add(tpu_driver.driven(fleet.tpu_pool("spare")))
    assert cluster.wait_whole("first") == "spare"
    assert allocations(cluster) == sorted(pod.node for pod in cluster.bound())


def test_simulate_and_explain_read_claims(cluster, tmp_path):
    objects = [
        *tpu_driver.install(),
        *tpu_driver.driven(fleet.slices(1)),
        *fleet.cpu_pool("cpu", 4),
    ]
    jobs = [w.job(name, tpu_driver.template(), 4) for name in ("first", "second")]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(objects + jobs))

    def run(*words):
        return subprocess.run([slicepack_program(), *words], capture_output=True, text=True)

    done = run("simulate", "-f", tmp_path / "all.yaml", "-o", "json")
    assert done.returncode == 1
    assert [pod["slice"] for pod in json.loads(done.stdout)["pods"]] == ["pool-0"] * 4 + [None] * 4

    cluster.add(objects, jobs[0])
    cluster.start()
    cluster.wait_whole("first")
    cluster.add(jobs[1])
    cluster.wait_pending("second")
    said = run("explain", f"{cluster.namespace}/second", f"--kubeconfig={cluster.plane.kubeconfig}")
    assert "needs one whole v6e 4x4 slice; of 1, 1 is in use" in said.stdout
