"""Gangs are evicted whole, and only when that frees everything the preemptor needs."""

import pytest

from harness import custom, fleet, operators
from harness import workloads as w
from harness.wait import next_second, stays, until

pytestmark = pytest.mark.both_paths


@pytest.fixture(autouse=True)
def priority_classes(cluster):
    classes = {"low": -10, "high": 100, "top": 200}
    cluster.add([w.priority_class(name, value) for name, value in classes.items()])
    cluster.add(w.priority_class("polite", 100, preempts=False))


def at(priority, topology="4x4", **spec):
    return w.tpu(topology, priorityClassName=priority, **spec)


def run(cluster, *gangs):
    """Starts the gangs one after another."""
    for members in gangs:
        total = len(cluster.bound()) + len(members)
        cluster.add(members)
        until(lambda n=total: len(cluster.bound()) == n, "the gang to start")


def assert_evicts_nothing(cluster, app, count=4):
    cluster.wait_pending(app, count)
    cluster.stir()
    assert cluster.evicted() == {}


@pytest.mark.smoke
def test_an_urgent_gang_evicts_exactly_one_of_three_and_then_nothing_more(cluster):
    cluster.add(fleet.slices(3))
    cluster.start()
    cluster.add([w.deployment(name) for name in "abc"])
    homes = {name: cluster.wait_whole(name) for name in "abc"}

    cluster.add(w.job("urgent", at("high")))
    taken = cluster.wait_whole("urgent")
    [victim] = [name for name in homes if homes[name] == taken]
    # Its controller has recreated it, and it waits.
    cluster.wait_pending(victim)
    for _ in range(3):
        cluster.stir()
    assert cluster.evicted() == {victim: 4}
    until(lambda: cluster.slicepack.metric("evictions_total") > 0, "the metric")

    first_ends = {pod.uid: pod for pod in reversed(cluster.history(victim)) if pod.terminating}
    for pod in first_ends.values():
        mark = pod.condition("DisruptionTarget")
        assert (mark["status"], mark["reason"]) == ("True", "PreemptionByScheduler")
        assert pod.raw["metadata"]["deletionGracePeriodSeconds"] == 30
    until(lambda: len(cluster.events("Preempted")) == 4, "an event on each victim")
    for event in cluster.events("Preempted"):
        assert event["involvedObject"]["uid"] in first_ends
        assert "urgent" in event["message"]


def test_the_lowest_priority_goes_first_and_then_the_youngest(cluster):
    cluster.add(fleet.slices(4))
    cluster.start()
    run(cluster, w.gang("old-a"), w.gang("lowest", at("low")))
    next_second()
    run(cluster, w.gang("young"), w.gang("peer", at("high")))
    expected = {}
    for number, victim in enumerate(["lowest", "young", "old-a"]):
        cluster.add(w.gang(f"urgent-{number}", at("high")))
        cluster.wait_whole(f"urgent-{number}")
        expected[victim] = 4
        assert cluster.evicted() == expected

    cluster.add(w.gang("one-too-many", at("high")))
    cluster.wait_pending("one-too-many")
    cluster.stir()
    assert cluster.evicted() == expected


def test_a_disruption_budget_outranks_priority(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    run(cluster, w.gang("guarded", at("low")), w.gang("plain"))
    cluster.add(w.disruption_budget("guarded", 4))

    def counted():
        budget = cluster.api.get("PodDisruptionBudget", "guarded", cluster.namespace)
        return budget["status"]["currentHealthy"] == 4

    until(counted, "the disruption controller")
    cluster.stir()
    cluster.add(w.gang("urgent", at("high")))
    cluster.wait_whole("urgent")
    assert cluster.evicted() == {"plain": 4}


def test_fewer_chips_go_before_a_younger_set(cluster):
    cluster.add(fleet.slices(3))
    cluster.start()
    run(cluster, w.gang("small"))
    next_second()
    run(cluster, w.gang_set("wide", 2))
    cluster.add(w.gang("urgent", at("high")))
    cluster.wait_whole("urgent")
    assert cluster.evicted() == {"small": 4}


def test_evicting_one_gang_of_a_set_evicts_the_set(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    run(cluster, w.gang_set("wide", 2))
    cluster.add(w.gang("urgent", at("high")))
    cluster.wait_whole("urgent")
    cluster.wait_gone("wide-0", "wide-1")
    assert cluster.evicted() == {"wide-0": 4, "wide-1": 4}


def test_a_set_evicts_only_once_that_frees_all_its_slices(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    run(cluster, w.gang("cheap"), w.gang("dear", at("top")))
    cluster.add(w.gang_set("urgent", 2, at("high")))
    assert_evicts_nothing(cluster, "urgent-0")

    cluster.finish("dear")
    assert cluster.wait_whole("urgent-0") != cluster.wait_whole("urgent-1")
    assert cluster.evicted() == {"cheap": 4}


def test_a_reservation_that_has_not_started_is_taken_first(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    run(cluster, w.gang("running", at("low")))
    cluster.add(w.gang("assembling")[:3])
    cluster.wait_reserved("assembling", 3)
    cluster.add(w.gang("urgent", at("high")))
    assert cluster.wait_whole("urgent") == "pool-1"
    assert_evicts_nothing(cluster, "assembling", 3)


@pytest.mark.parametrize("restart", [False, True], ids=["steady", "restarted"])
def test_while_victims_drain_the_slice_is_held_and_nothing_more_is_evicted(cluster, restart):
    cluster.add(fleet.slices(3))
    cluster.start({"gangs": {"assembleTimeout": "1s"}})
    run(cluster, *(w.gang(name) for name in "abc"))
    cluster.add(w.gang("waiter"))
    cluster.kubelet.hold(*"abc")
    cluster.add(w.gang("urgent", at("high")))
    until(lambda: len(cluster.terminating()) == 4, "one gang to be terminating")
    [freed] = cluster.slices_of(cluster.terminating())

    if restart:
        cluster.slicepack.restart()
    cluster.wait_gang("urgent", reason="waits for pods to terminate")
    cluster.stir()
    stays(lambda: len(cluster.evicted()) == 1, "one victim, past assembleTimeout", seconds=1.5)
    assert cluster.ever_bound("urgent", "waiter") == set()

    cluster.kubelet.release()
    assert cluster.wait_whole("urgent") == freed
    assert list(cluster.evicted().values()) == [4]
    assert cluster.ever_bound("waiter") == set()


def refused_member():
    members = w.gang("urgent", at("high"))
    return [*members[:3], w.with_missing_volume(members[3])]


CANNOT_RUN = {
    "a member is missing": lambda: w.gang("urgent", at("high"))[:3],
    "a member's volume is missing": refused_member,
    "it is larger than any slice": lambda: w.gang("urgent", at("high"), size=5),
    "its selector matches no node": lambda: w.gang(
        "urgent", w.asking(at("high"), label_selector={"example.com/disk": "ssd"})
    ),
    "its preemptionPolicy is Never": lambda: w.gang("urgent", at("polite")),
}


@pytest.mark.parametrize("why", CANNOT_RUN)
def test_a_high_priority_gang_that_cannot_run_evicts_nothing(cluster, why):
    cluster.add(fleet.slices(3))
    cluster.start()
    run(cluster, *(w.gang(name) for name in "abc"))
    members = cluster.add(CANNOT_RUN[why]())
    assert_evicts_nothing(cluster, "urgent", len(members))


def test_nothing_is_evicted_from_a_broken_slice(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    run(cluster, w.gang("running"))
    cluster.patch_node("pool-0-1", {"spec": {"unschedulable": True}})
    cluster.stir()
    cluster.add(w.gang("urgent", at("high")))
    assert_evicts_nothing(cluster, "urgent")


def test_preemption_can_be_turned_off(cluster):
    cluster.add(fleet.slices(1))
    cluster.start({"gangs": {"preemption": False}})
    run(cluster, w.gang("running"))
    cluster.add(w.gang("urgent", at("high")))
    assert_evicts_nothing(cluster, "urgent")


def test_a_gang_that_is_created_in_sequence_preempts_with_its_leader_alone(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    run(cluster, w.gang("running"))
    cluster.add(w.stateful_set("urgent", at("high")))
    assert cluster.wait_whole("urgent") == "pool-0"
    assert cluster.evicted() == {"running": 4}


def test_our_single_pods_are_victims_of_size_one(cluster):
    cluster.add(fleet.cpu_pool("cpu", 3))
    cluster.start()
    run(cluster, w.pods("filler", 3, w.cpu(8)))
    cluster.add(w.gang("urgent", w.cpu(8, priorityClassName="high"), 2))
    cluster.wait_bound("urgent", 2)
    assert cluster.evicted() == {"filler": 2}


def test_another_schedulers_pod_is_never_a_victim(cluster):
    cluster.add(
        fleet.slices(1), w.pod("foreign", w.tpu(schedulerName="other", nodeName="pool-0-0"))
    )
    cluster.start()
    cluster.add(w.gang("urgent", at("high")))
    assert_evicts_nothing(cluster, "urgent")


def test_a_single_pod_preempts_a_single_pod_but_never_a_gangs_member(cluster):
    cluster.add(fleet.cpu_pool("cpu", 3))
    cluster.start()
    run(
        cluster, w.gang("gang", w.cpu(8, priorityClassName="low"), 2), w.pods("single", 1, w.cpu(8))
    )
    cluster.add(w.pod("urgent", w.cpu(8, priorityClassName="high")))
    cluster.wait_bound("urgent", 1)
    cluster.add(w.pod("second", w.cpu(8, priorityClassName="high")))
    cluster.wait_pending("second", 1)
    assert cluster.evicted() == {"single": 1}


def test_a_gang_for_a_whole_pool_evicts_every_sub_slice_and_a_small_one_only_one(cluster):
    cluster.add(fleet.with_sub_slices(fleet.tpu_pool("big", "4x8"), "4x4"))
    cluster.start()
    run(cluster, *(w.gang(name, w.tpu("4x8", sub_slice="4x4")) for name in "ab"))
    cluster.add(w.gang("half", at("high", "4x8", sub_slice="4x4")))
    cluster.wait_whole("half")
    assert list(cluster.evicted().values()) == [4]
    cluster.add(w.gang("whole", at("top", "4x8")))
    cluster.wait_whole("whole", 8)
    assert cluster.evicted() == {"a": 4, "b": 4, "half": 4}


def test_the_freed_slice_goes_to_others_if_the_preemptor_is_deleted(cluster):
    cluster.add(fleet.slices(1))
    cluster.start()
    run(cluster, w.gang("victim"))
    cluster.kubelet.hold("victim")
    urgent = cluster.add(w.gang("urgent", at("high")))
    cluster.add(w.gang("waiter"))
    until(lambda: len(cluster.terminating("victim")) == 4, "the eviction")
    cluster.delete(urgent)
    cluster.kubelet.release()
    cluster.wait_whole("waiter")


def test_an_exclusive_leader_preempts_a_gang_that_its_anti_affinity_repels(cluster):
    custom.define(cluster, "LeaderWorkerSet")
    cluster.add(fleet.slices(1), custom.leader_worker_set("new", exclusive=True))
    cluster.start()
    run(cluster, operators.leader_worker_group("old", exclusive=True))
    members = operators.leader_worker_group("new", exclusive=True)
    leader, *workers = (w.merged(pod, {"spec": {"priorityClassName": "high"}}) for pod in members)
    cluster.add(leader)
    cluster.add(operators.following(workers, cluster.wait_whole("new-0", 1)))
    cluster.wait_whole("new-0")
    assert cluster.evicted() == {"old-0": 4}
