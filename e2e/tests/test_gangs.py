"""A gang's life: whole on one slice or not at all, and in its turn."""

import pytest

from harness import admission, fleet
from harness import workloads as w
from harness.wait import next_second, until

pytestmark = pytest.mark.both_paths

QUICK = {"gangs": {"assembleTimeout": "2s"}}


@pytest.mark.smoke
def test_eight_jobs_on_six_free_slices_and_a_broken_one(cluster):
    cluster.add(fleet.slices(6), fleet.tpu_pool("broken", hosts=3))
    cluster.start()
    jobs = [f"job-{i}" for i in range(8)]
    cluster.add([w.job(name) for name in jobs])

    until(lambda: len(cluster.bound()) == 24, "six jobs to start")
    running = [name for name in jobs if cluster.bound(name)]
    waiting = [name for name in jobs if name not in running]
    assert {cluster.wait_whole(name) for name in running} == {f"pool-{i}" for i in range(6)}
    for name in waiting:
        # The same cause is in the filter reply, the status API and an event.
        cause = r"of 7, 6 are in use.* 1 lacks a host \(broken has 3 of 4"
        cluster.wait_pending(name, reason=cause)
        cluster.wait_gang(name, "waiting", cause)
        cluster.wait_event("GangWaiting", cause, on=cluster.pods(name)[0].name)
    assert cluster.ever_bound(*waiting) == set()

    # kube-scheduler's own retry comes after 5 minutes, far beyond the time that a wait allows.
    freed = cluster.wait_whole(running[0])
    cluster.finish(running[0])
    first = until(lambda: cluster.bound(*waiting), "a waiter to start")[0].app
    assert cluster.wait_whole(first) == freed
    waiting.remove(first)
    cluster.wait_pending(waiting[0])


def test_the_binding_records_the_gang_and_slice(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    forged = w.asking(w.tpu(), assigned_gang="other", assigned_slice="pool-1")
    cluster.add(w.gang("train", forged))
    assert cluster.wait_whole("train") == "pool-0"
    for pod in cluster.pods("train"):
        assert pod.annotations["slicepack.io/assigned-slice"] == "pool-0"
        assert pod.annotations["slicepack.io/assigned-gang"].startswith("train")


def test_the_two_kinds_of_2x4_each_get_their_own_hosts(cluster):
    cluster.add(fleet.tpu_pool("pair", "2x4"), fleet.tpu_pool("big", "2x4", chips=8, hosts=2))
    cluster.start()
    cluster.add(w.job("two-hosts", w.tpu("2x4")), w.job("one-host", w.tpu("2x4", chips=8), 2))
    assert cluster.wait_whole("two-hosts", 2) == "pair"
    assert {pod.node for pod in cluster.wait_bound("one-host", 2)} == {"big-0", "big-1"}


def test_a_member_with_a_missing_volume_binds_none_and_frees_the_slice(cluster, path):
    cluster.add(fleet.slices(1))
    cluster.start(QUICK)
    stuck = w.gang("stuck")
    stuck[2] = w.with_missing_volume(stuck[2])
    cluster.add(stuck)
    cluster.wait_gang("stuck")
    cluster.add(w.gang("then"))
    assert cluster.wait_whole("then") == "pool-0"
    assert cluster.ever_bound("stuck") == set()
    cluster.wait_gang("stuck", reason="stuck-2" if path == "extender" else "claim")


def test_a_gang_with_a_member_missing_lets_go_and_starts_once_complete(cluster):
    cluster.add(fleet.slices(1))
    cluster.start(QUICK)
    *present, late = w.gang("short")
    cluster.add(present)
    cluster.wait_reserved("short", 3)
    cluster.add(w.gang("then"))
    assert cluster.wait_whole("then") == "pool-0"
    cluster.wait_gang("short", "incomplete", "3 of its 4 pods")
    assert cluster.ever_bound("short") == set()

    cluster.finish("then")
    cluster.add(late)
    assert cluster.wait_whole("short") == "pool-0"


def test_none_is_bound_until_the_last_member_arrives(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    *early, last = w.gang("train")
    cluster.add(early)
    cluster.wait_reserved("train", 3)
    cluster.stir()
    assert cluster.ever_bound("train") == set()
    cluster.add(last)
    cluster.wait_whole("train")


def test_a_gang_moves_on_when_kube_scheduler_refuses_a_planned_host(cluster):
    # Two pods on a node may not write to one iSCSI disk, which slicepack does not model.
    target = {
        "targetPortal": "example.invalid",
        "iqn": "iqn.2025-01.invalid.example:disk",
        "lun": 0,
    }
    disk = [{"name": "data", "iscsi": target}]
    cluster.add(fleet.slices(2), w.pod("agent", w.cpu(0.1, nodeName="pool-0-2", volumes=disk)))
    cluster.start()
    cluster.add(w.gang("train", w.tpu(volumes=disk)))
    assert cluster.wait_whole("train", timeout=45) == "pool-1"
    assert any(pod.nominated == "pool-0-2" for pod in cluster.history("train"))


def test_scale_from_zero_stays_unschedulable_until_the_last_host_is_usable(cluster):
    cluster.add(fleet.cpu_pool("cpu", 1))
    cluster.start()
    cluster.add(w.job("train"))
    cluster.wait_pending("train")
    cluster.wait_gang("train", "infeasible", "no node is in a .*4x4 slice")

    # A new host is Ready before its device plugin has reported the chips.
    hosts = fleet.tpu_pool("new")
    hosts[3]["status"]["allocatable"][fleet.TPU] = "0"
    for count, host in enumerate(hosts, start=1):
        cluster.add(host)
        cluster.wait_gang("train", reason=f"new has {min(count, 3)} of 4")
        cluster.stir()
        cluster.wait_pending("train")
    for pod in cluster.history("train"):
        assert not pod.nominated
        assert pod.unschedulable or not pod.condition("PodScheduled")

    cluster.patch_node("new-3", {"status": {"allocatable": {fleet.TPU: "4"}}}, "status")
    assert cluster.wait_whole("train") == "new"


def test_waiters_are_served_by_priority_then_age(cluster):
    cluster.add(fleet.slices(1), w.priority_class("high", 100, preempts=False))
    cluster.start()
    cluster.add(w.gang("running"))
    cluster.wait_whole("running")
    # The names sort against the right order.
    cluster.add(w.gang("b-old"))
    next_second()
    cluster.add(w.gang("a-young"), w.gang("c-urgent", w.tpu(priorityClassName="high")))
    line = ["c-urgent", "b-old", "a-young"]
    for name in line:
        cluster.wait_pending(name)
    assert [cluster.gang(name)["placeInLine"] for name in line] == [1, 2, 3]

    for leaving, entering in zip(["running", *line], line, strict=False):
        cluster.finish(leaving)
        cluster.wait_whole(entering)


def test_a_replacement_pod_returns_to_its_slice_past_a_waiter(cluster):
    cluster.add(fleet.tpu_pool("pool-1"))
    cluster.start()
    members = w.gang("train")
    cluster.add(members)
    cluster.wait_whole("train")
    rival = cluster.add(w.gang("rival", size=2))
    cluster.delete(members[2:])
    until(lambda: len(cluster.pods("train")) == 2 and not cluster.terminating(), "the pods to go")
    cluster.wait_gang("train", "degraded")
    cluster.stir()
    assert cluster.ever_bound("rival") == set()

    cluster.delete(rival)
    cluster.add(fleet.tpu_pool("pool-0"), members[2:])
    assert cluster.wait_whole("train") == "pool-1"


@pytest.mark.smoke
def test_after_a_restart_bound_pods_restore_their_claims(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    members = w.gang("train", w.asking(w.tpu(), start="as-created"))
    cluster.add(members[0])
    home = cluster.wait_whole("train", 1)

    cluster.slicepack.kill()
    cluster.add(w.gang("rival-a"), w.gang("rival-b"))
    cluster.slicepack.start()
    assert cluster.wait_whole("rival-a") != home
    cluster.wait_gang("rival-b", "waiting")
    cluster.add(members[1:])
    assert cluster.wait_whole("train") == home


@pytest.mark.extender_only
def test_start_up_clears_a_nomination_that_no_plan_backs(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    # With kube-scheduler away, nobody but slicepack sets or clears a nomination.
    cluster.scheduler.kill()
    cluster.add(w.gang("short")[:3])
    until(lambda: sum(bool(pod.nominated) for pod in cluster.pods()) == 3, "the nominations")
    cluster.slicepack.kill()
    cluster.set_ready("pool-0-3", False)
    cluster.slicepack.start()
    until(lambda: not any(pod.nominated for pod in cluster.pods()), "the nominations to go")
    assert cluster.ever_bound("short") == set()


def test_another_schedulers_pod_is_counted_and_left_alone(cluster):
    foreign = w.tpu(schedulerName="other")
    cluster.add(fleet.slices(2), w.pods("foreign", 2, foreign))
    cluster.api.bind(cluster.api.list("Pod")[0], "pool-0-1")
    cluster.start()
    cluster.add(w.gang("first"))
    assert cluster.wait_whole("first") == "pool-1"
    cluster.add(w.gang("second"))
    cluster.wait_pending("second")
    assert len([pod for pod in cluster.history("foreign") if pod.name == "foreign-1"]) == 1

    cluster.finish("foreign")
    assert cluster.wait_whole("second") == "pool-0"


def test_gangs_of_the_same_name_in_two_namespaces_stay_apart(cluster):
    cluster.add(fleet.slices(2))
    cluster.add_namespace(other := f"{cluster.namespace}-other")
    cluster.start()
    cluster.add(
        w.gang("train"), w.gang("train", w.merged(w.tpu(), {"metadata": {"namespace": other}}))
    )
    pods = cluster.wait_bound("train", 8)
    assert len({(pod.namespace, *cluster.slices_of([pod])) for pod in pods}) == 2


def test_a_waiting_gang_is_not_retried_in_a_hot_loop(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    cluster.add(w.gang("running"))
    cluster.wait_whole("running")
    cluster.add(w.gang("waiter"))
    cluster.wait_pending("waiter")
    cluster.stir()
    next_second()
    next_second()
    # Each new text is a write, and each write wakes the pod again.
    assert len(cluster.history("waiter")) <= 4 * 5


def test_no_single_pod_takes_room_that_a_reservation_needs(cluster):
    hungry = w.asking(w.tpu(), start="as-created")
    hungry["spec"]["containers"][0]["resources"]["requests"] = {"cpu": "170"}
    first, *rest = w.gang("train", hungry)
    cluster.add(fleet.slices(1))
    cluster.start()
    cluster.add(first)
    cluster.wait_bound("train", 1)

    cluster.add(w.pod("large", w.cpu(11, tolerations=w.TOLERATE_ALL)))
    cluster.add(w.pod("small", w.cpu(10, tolerations=w.TOLERATE_ALL)))
    cluster.add(w.pod("lone", w.asking(w.tpu(), gang_size=1)))
    cluster.wait_bound("small", 1)
    cluster.wait_pending("large", 1)
    cluster.wait_pending("lone", 1)
    cluster.add(rest)
    cluster.wait_whole("train")


def test_a_started_gang_that_stays_incomplete_keeps_its_slice_and_says_so(cluster):
    cluster.add(fleet.slices(1))
    cluster.start(QUICK)
    admission.forbid_creating(cluster, "serve-3")
    cluster.add(w.stateful_set("serve"))
    cluster.wait_whole("serve", 3)
    cluster.wait_event("GangIncomplete", "3 of its 4 pods", on="serve-0")
    assert cluster.slicepack.slices()[0]["state"] == "used"


def test_the_gang_may_be_named_by_a_label(cluster):
    cluster.add(fleet.tpu_pool("broken", hosts=3), fleet.slices(1))
    cluster.start()
    cluster.add(w.pods("train", 4, w.labelled(w.tpu(), {"slicepack.io/gang": "train"})))
    assert cluster.wait_whole("train") == "pool-0"
