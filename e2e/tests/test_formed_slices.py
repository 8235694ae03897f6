"""Dynamic slices that someone else has formed: their health, and whom they are for."""

import json

import pytest

from harness import fleet
from harness import workloads as w
from harness.commands import as_admin, run
from harness.dynamic_slices import SliceController, cube, slice_object, template
from harness.wait import until

PAIR = template("2x2x2")
OF_TRAIN = w.annotated(PAIR, {"kueue.x-k8s.io/workload": "jobset-train"})


@pytest.fixture
def gke(cluster):
    with SliceController(cluster.api) as controller:
        yield controller
    assert controller.faults == []


@pytest.fixture(params=[False, True], ids=["only using", "forming"])
def config(request):
    return {"capacity": {"formSlices": request.param}}


def hosts():
    """Just enough for two slices of two, so that slicepack cannot form a third."""
    return cube("a0")[:4]


def form(cluster, gke, owned=None):
    """Forms the slices "one" and "two". The one that is `owned` is for the workload OF_TRAIN."""
    owner = "accelerator.gke.io/owner-workload-"
    marks = {owner + "name": "jobset-train", owner + "namespace": cluster.namespace}
    for number, name in enumerate(["one", "two"]):
        plain = slice_object(name, "2x2x2", f"a0-2x2x2-{number}")
        cluster.add(w.annotated(plain, marks) if name == owned else plain)
    gke.wait_formed("one", "two")


def wait_state(cluster, name, state):
    def probe():
        states = {each["name"]: each["state"] for each in cluster.slicepack.slices()}
        assert states.get(name) == state, states
        return True

    until(probe, f"slice {name} to be {state}")


def assert_only_the_second_is_used(cluster):
    """Leaves the gang "second" waiting. Returns its reason, on which the commands agree."""
    cluster.add(w.gang("first", PAIR))
    assert cluster.wait_whole("first", 2) == "two"
    cluster.add(w.gang("second", PAIR))
    cluster.wait_pending("second", 2)
    flags = [*as_admin(cluster), f"--config={cluster.slicepack.config_path}", "-o", "json"]

    def agreed():
        assert json.loads(run("slices", *flags).stdout)["slices"] == cluster.slicepack.slices()
        [told] = json.loads(run("explain", f"{cluster.namespace}/second", *flags).stdout)["gangs"]
        assert (told["state"], told["reason"]) == ("waiting", cluster.gang("second")["reason"])
        return told["reason"]

    return until(agreed, "a user with only a kubeconfig to be told the same")


def test_a_slice_is_not_used_while_its_partition_is_unhealthy(cluster, gke, config):
    cluster.add(hosts())
    form(cluster, gke)
    gke.report_partition("one", "UNHEALTHY")
    cluster.start(config)
    assert "a0-0 is in an unhealthy partition" in assert_only_the_second_is_used(cluster)

    gke.report_partition("one", "HEALTHY")
    assert cluster.wait_whole("second", 2) == "one"


def test_a_slice_is_not_used_while_it_has_failed(cluster, gke, config):
    cluster.add(hosts())
    form(cluster, gke)
    cluster.start(config)
    gke.report("one", "FAILED")
    wait_state(cluster, "one", "broken")
    assert_only_the_second_is_used(cluster)

    gke.report("one", "ACTIVE")
    assert cluster.wait_whole("second", 2) == "one"


def test_slices_are_followed_though_their_kind_is_defined_after_the_start(cluster):
    cluster.add(hosts())
    cluster.start()
    with SliceController(cluster.api) as gke:
        form(cluster, gke)
        gke.report("one", "FAILED")
        wait_state(cluster, "one", "broken")
        assert "a0-0 is in a Slice that has failed" in assert_only_the_second_is_used(cluster)

        gke.report("one", "ACTIVE")
        assert cluster.wait_whole("second", 2) == "one"


def test_a_gang_stays_if_its_slice_recovers_in_time_and_moves_if_not(cluster, gke, config):
    cluster.add(hosts())
    form(cluster, gke)
    cluster.start(config | {"gangs": {"relocateAfter": "10m"}})
    cluster.add(w.deployment("serve", PAIR))
    home = cluster.wait_whole("serve", 2)
    gke.report(home, "FAILED")
    cluster.wait_gang("serve", "degraded")
    gke.report(home, "ACTIVE")
    cluster.wait_gang("serve", "running")

    cluster.slicepack.reload(config | {"gangs": {"relocateAfter": "0s"}})
    cluster.stir()
    assert cluster.evicted() == {}

    gke.report(home, "FAILED")
    others = {"one", "two"} - {home}
    until(lambda: cluster.slices_of(cluster.bound("serve")) == others, "the gang to move")
    cluster.wait_whole("serve", 2)
    assert cluster.evicted() == {"serve": 2}


@pytest.mark.parametrize("doubt", ["False", "Unknown", "partition"])
def test_a_probe_without_an_answer_evicts_nobody(cluster, gke, config, doubt):
    cluster.add(hosts())
    form(cluster, gke)
    cluster.start(config | {"gangs": {"relocateAfter": "0s"}})
    cluster.add(w.deployment("serve", PAIR))
    home = cluster.wait_whole("serve", 2)
    if doubt == "partition":
        gke.report_partition(home, "UNKNOWN")
    else:
        gke.report(home, "SliceHealthProbeFailed", doubt)
    until(lambda: "health GKE cannot tell" in str(cluster.slicepack.slices()), "the doubt to show")
    cluster.stir()
    assert (cluster.gang("serve")["state"], cluster.evicted()) == ("running", {})


@pytest.mark.parametrize(
    "own",
    [OF_TRAIN, template("2x2x2", nodeSelector={fleet.DYNAMIC_SLICE: "one"})],
    ids=["by workload", "by selector"],
)
def test_a_controllers_slice_is_kept_for_its_workload_and_a_persons_is_for_anyone(
    cluster, gke, config, own
):
    cluster.add(hosts())
    form(cluster, gke, owned="one")
    cluster.start(config)
    assert_only_the_second_is_used(cluster)
    wait_state(cluster, "one", "reserved")

    cluster.add(w.gang("train", own))
    assert cluster.wait_whole("train", 2) == "one"
    assert cluster.ever_bound("second") == set()
    assert len(gke.seen) == 2


def test_a_workload_takes_its_own_slice_though_another_is_free(cluster, gke):
    cluster.add(hosts())
    form(cluster, gke, owned="two")
    cluster.start()
    cluster.add(w.gang("train", OF_TRAIN))
    assert cluster.wait_whole("train", 2) == "two"
