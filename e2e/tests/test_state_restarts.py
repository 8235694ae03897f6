"""After kill -9, or under a new leader, slicepack decides as the old process would have."""

import pytest

from harness import admission, fleet
from harness import workloads as w
from harness.fault_proxy import Refuse
from harness.lease import Lease
from harness.schedulers import Slicepack
from harness.stored_state import StoredState
from harness.wait import next_second, until

# Longer than any test waits, so that no room is freed by the clock.
PATIENT = {"gangs": {"restartGrace": "1h"}}


@pytest.fixture
def path():
    return "direct"


@pytest.fixture
def stored(cluster):
    return StoredState(cluster.api)


def server_and_rival(cluster, stored):
    cluster.add(fleet.slices(1), w.stateful_set("serve", podManagementPolicy="Parallel"))
    pods = cluster.wait_bound("serve")
    cluster.add(w.gang("rival"))
    stored.wait_running("serve")
    cluster.kubelet.hold("serve")
    next_second()
    return pods


def assert_the_server_gets_its_slice_back(cluster):
    cluster.wait_gang("rival", "waiting", "which is restarting")
    cluster.kubelet.release()
    cluster.wait_whole("serve")
    assert cluster.ever_bound("rival") == set()


@pytest.mark.parametrize("pods_end", ["before", "meanwhile"])
def test_a_restarting_workload_keeps_its_slice(cluster, stored, pods_end):
    cluster.start(PATIENT)
    pods = server_and_rival(cluster, stored)
    if pods_end == "before":
        cluster.delete(pods)
        stored.wait("the restart", lambda state: state.get("restarts"))
    cluster.slicepack.kill()
    if pods_end == "meanwhile":
        cluster.delete(pods)
    cluster.slicepack.start()
    assert_the_server_gets_its_slice_back(cluster)


@pytest.mark.smoke
def test_a_standby_takes_over_with_what_the_leader_stored_last(cluster):
    lease = Lease(cluster)
    stored = StoredState(cluster.api, cluster.namespace)
    lease.give("old_1")
    leader = cluster.adopt(Slicepack(cluster.plane, "leader"))
    leader.configure(PATIENT, lease.flags("old"))
    leader.start()
    cluster.start(PATIENT, flags=lease.flags("new"))
    cluster.delete(server_and_rival(cluster, stored))
    stored.wait("the restart", lambda state: state.get("restarts"))

    leader.kill()
    lease.give("new_1")
    until(lambda: "read the stored state" in cluster.slicepack.log(), "the standby to take over")
    assert_the_server_gets_its_slice_back(cluster)


def test_a_relocated_gang_keeps_its_new_slice(cluster):
    cluster.add(fleet.slices(2))
    cluster.start({"gangs": {"relocateAfter": "0s"}})
    template = w.tpu(terminationGracePeriodSeconds=600)
    cluster.add(w.stateful_set("serve", template, podManagementPolicy="Parallel"))
    assert cluster.wait_whole("serve") == "pool-0"
    cluster.kubelet.hold("serve")
    cluster.set_ready("pool-0-2", False)
    # The new room is stored before the eviction begins.
    until(lambda: cluster.terminating("serve"), "the eviction to begin")
    cluster.slicepack.restart()

    cluster.add(w.gang("later"))
    cluster.wait_gang("later", "waiting")
    until(lambda: len(cluster.terminating("serve")) == 4, "the eviction to be finished")
    cluster.kubelet.release()
    assert cluster.wait_whole("serve") == "pool-1"
    assert cluster.ever_bound("later") == set()


def test_a_moved_gang_keeps_its_new_room_and_is_not_moved_again(cluster):
    def half(pool):
        return w.tpu(sub_slice="2x4", nodeSelector={fleet.POOL: pool})

    def run(name, pool):
        cluster.add(w.gang(name, half(pool)))
        cluster.wait_bound(name, 2)

    cluster.add(fleet.with_sub_slices(fleet.tpu_pool("a"), "2x4"))
    cluster.start({"gangs": {"starvationTimeout": "1s"}})
    willing = w.asking(w.tpu(sub_slice="2x4"), interruptible="true")
    cluster.add(w.stateful_set("mover", willing, podManagementPolicy="Parallel"))
    cluster.wait_bound("mover", 2)
    cluster.add(fleet.with_sub_slices(fleet.tpu_pool("b"), "2x4"))
    run("fixed", "b")
    cluster.kubelet.hold("mover")
    cluster.add(w.gang("large"))
    until(lambda: cluster.terminating("mover"), "the move to begin")
    cluster.slicepack.restart()

    cluster.add(w.gang("later", half("b")))
    cluster.wait_gang("later", "waiting")
    until(lambda: len(cluster.terminating("mover")) == 2, "the eviction to be finished")
    cluster.kubelet.release()
    assert cluster.wait_whole("large") == "a"
    assert {pod.node[0] for pod in cluster.wait_bound("mover", 2)} == {"b"}
    assert cluster.ever_bound("later") == set()

    # The same again, with the slices' parts exchanged.
    cluster.delete(cluster.pods("later", "large", "fixed"))
    cluster.wait_gone("later", "large", "fixed")
    run("fixed-too", "a")
    cluster.slicepack.restart()
    cluster.add(w.gang("next"))
    cluster.wait_gang("next", "waiting", "keeping room")
    cluster.stir()
    assert cluster.evicted()["mover"] == 2


def test_a_guest_is_held_to_the_terms_that_it_started_with(cluster, stored):
    cluster.add(fleet.slices(2))
    cluster.start({"gangs": {"starvationTimeout": "1s"}})
    cluster.add(w.gang("blocker"))
    cluster.wait_whole("blocker")
    cluster.add(w.gang_set("holder", 2))
    cluster.wait_gang("holder-0", "waiting", "keeping room")
    cluster.add(w.gang("guest", w.asking(w.tpu(), interruptible="true")))
    for pod in cluster.wait_bound("guest"):
        unwilling = {"metadata": {"annotations": {"slicepack.io/interruptible": None}}}
        cluster.api.patch(pod.raw, unwilling)
    stored.wait_running("guest")
    cluster.slicepack.restart()

    cluster.finish("blocker")
    assert cluster.wait_whole("holder-0") != cluster.wait_whole("holder-1")
    assert cluster.evicted() == {"guest": 4}


def test_a_swap_of_places_outlasts_the_expedited_gangs_wait(cluster, stored):
    cluster.add(fleet.slices(1), w.gang("running"))
    cluster.start()
    cluster.wait_whole("running")
    for name in ("first", "second"):
        cluster.add(w.gang(name))
        next_second()
    cluster.add(w.gang("last", w.asking(w.tpu(), expedite="true")))
    cluster.wait_gang("last", reason="1st in line")
    cluster.finish("running")
    cluster.wait_whole("last")
    stored.wait_running("last")
    cluster.slicepack.restart()

    cluster.finish("last")
    cluster.wait_whole("second")
    assert cluster.ever_bound("first") == set()


def test_a_gang_that_was_evicted_for_lacking_pods_does_not_take_the_room_back(cluster):
    cluster.add(fleet.slices(1), w.priority_class("high", 100))
    cluster.start({"gangs": {"incompleteTimeout": "1s"}})
    admission.forbid_creating(cluster, "short-2", "short-3")
    cluster.add(w.stateful_set("short", w.tpu(priorityClassName="high")))
    cluster.wait_bound("short", 2)
    cluster.add(w.gang("waiter"))
    cluster.wait_whole("waiter")
    cluster.slicepack.restart()

    # The reason that it has once the pause of one timeout is over.
    cluster.wait_gang("short", "waiting", "1 is in use")
    cluster.stir()
    assert cluster.evicted() == {"short": 2}


def test_a_gang_that_has_evicted_in_vain_does_not_evict_again(cluster, stored, proxy):
    cluster.add(fleet.slices(1), w.priority_class("high", 100), w.gang("victim"))
    cluster.start(kubeconfig=proxy.kubeconfig())
    cluster.wait_whole("victim")
    # Its dry runs pass.
    proxy.inject(r"^POST \S+/urgent-\d/binding ", Refuse(403))
    cluster.add(w.gang("urgent", w.tpu(priorityClassName="high")))
    cluster.wait_gang("urgent", "backing_off")
    cluster.add(w.gang("next"))
    cluster.wait_whole("next")
    stored.wait_running("next")
    cluster.slicepack.restart()

    cluster.wait_gang("urgent", "waiting", "1 is in use")
    cluster.stir()
    assert cluster.evicted() == {"victim": 4}
