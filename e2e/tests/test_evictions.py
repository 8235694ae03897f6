"""An eviction that cannot be completed is not begun, and one that stalls is worked around."""

import pytest

from harness import admission, fleet
from harness import workloads as w
from harness.cluster import Cluster
from harness.wait import next_second, until

pytestmark = pytest.mark.both_paths


@pytest.fixture(autouse=True)
def priority_class(cluster):
    cluster.add(w.priority_class("high", 100))


def urgent(**spec):
    return w.gang("urgent", w.tpu(priorityClassName="high", **spec))


def run(cluster, name, template=None):
    cluster.add(w.gang(name, template))
    cluster.wait_whole(name)
    next_second()


def test_a_gang_with_a_pod_that_cannot_be_deleted_is_untouched(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    run(cluster, "old")
    run(cluster, "guarded")
    admission.forbid_deleting(cluster, cluster.pods("guarded")[2], "it is precious")
    cluster.add(urgent())
    cluster.wait_whole("urgent")
    assert cluster.evicted() == {"old": 4}

    cluster.add(w.gang("next", w.tpu(priorityClassName="high")))
    cluster.wait_gang("next", "waiting", r"refuses to evict pod \S+/guarded-2 .*it is precious")
    assert cluster.evicted() == {"old": 4}


def test_a_gang_that_cannot_be_bound_evicts_nobody_and_holds_nothing(cluster: Cluster) -> None:
    cluster.add(fleet.slices(1))
    cluster.start({"gangs": {"starvationTimeout": "0s"}})
    cluster.add(w.gang("running"))
    cluster.wait_whole("running")
    admission.forbid_binding(cluster, "urgent", "its image is not signed")
    cluster.add(urgent())
    cluster.wait_gang("urgent", reason="refuses to bind pod urgent-.*its image is not signed")
    cluster.add(w.gang("next"))
    cluster.wait_gang("next", "waiting")
    cluster.stir()
    assert cluster.evicted() == {}

    cluster.finish("running")
    cluster.wait_whole("next")
    cluster.stir()
    assert cluster.evicted() == {}
    assert cluster.ever_bound("urgent") == set()


def test_the_trial_of_a_preemptors_bindings_binds_nothing(cluster: Cluster) -> None:
    cluster.add(fleet.slices(1))
    cluster.start(flags=["--log-level=debug"])
    cluster.add(w.gang("victim"))
    cluster.wait_whole("victim")
    cluster.kubelet.hold("victim")
    cluster.add(urgent())
    until(lambda: len(cluster.terminating("victim")) == 4, "the victim to be deleted")
    assert "/urgent-0/binding?dryRun=All" in cluster.slicepack.log()
    assert cluster.ever_bound("urgent") == set()
    cluster.kubelet.release()
    cluster.wait_whole("urgent")


def test_a_preemptor_gets_past_a_victim_that_never_ends(cluster):
    cluster.add(fleet.slices(3))
    cluster.start()
    for name in ("oldest", "old", "stuck"):
        run(cluster, name, w.tpu(terminationGracePeriodSeconds=1))
    cluster.kubelet.hold("stuck")
    cluster.add(urgent())
    cluster.wait_whole("urgent")
    cluster.wait_event("Preempting", r"pod \S+/stuck-\d on \S+ is still terminating")
    assert cluster.evicted() == {"stuck": 4, "old": 4}


@pytest.mark.parametrize("preempt_others", [False, True])
def test_another_schedulers_pod_is_named_or_evicted(cluster, preempt_others):
    hosts = fleet.slices(1)
    cluster.add(hosts)
    cluster.start({"gangs": {"preemptOthers": preempt_others}})
    cores = int(hosts[0]["status"]["allocatable"]["cpu"])
    hog = w.cpu(cores - 1, schedulerName="default-scheduler", nodeName="pool-0-1")
    cluster.add(w.pod("hog", hog))
    members = urgent()
    for member in members:
        member["spec"]["containers"][0]["resources"]["requests"] = {"cpu": "2"}
    cluster.add(members)
    if preempt_others:
        cluster.wait_whole("urgent")
        assert cluster.evicted() == {"hog": 1}
    else:
        cluster.wait_gang("urgent", "waiting", r"pod \S+/hog on pool-0-1 is in the way; gangs\.")
        assert cluster.evicted() == {}


def test_a_pending_member_goes_with_its_gang(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    *members, last = w.gang("victim", w.asking(w.tpu(), start="as-created"))
    cluster.add(members)
    cluster.wait_whole("victim", 3)
    cluster.add(w.with_missing_volume(last))
    cluster.wait_gang("victim", "degraded", "missing")
    cluster.add(urgent())
    cluster.wait_whole("urgent")
    cluster.wait_gone("victim")


def test_the_youngest_victim_is_the_last_to_start(cluster):
    cluster.add(fleet.tpu_pool("first"))
    cluster.start()
    cluster.add(w.gang("queued", w.tpu(nodeSelector={fleet.POOL: "second"})))
    next_second()
    run(cluster, "running")
    until(lambda: all(pod.phase == "Running" for pod in cluster.pods("running")), "it to run")
    next_second()
    cluster.add(fleet.tpu_pool("second"))
    cluster.wait_whole("queued")
    cluster.start()
    cluster.add(urgent())
    cluster.wait_whole("urgent")
    assert cluster.evicted() == {"queued": 4}
