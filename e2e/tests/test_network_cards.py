"""Gangs whose pods claim their host's network cards, as GKE's DRANET publishes them."""

import re

import pytest

from harness import devices, fleet
from harness import workloads as w
from harness.control_plane import ControlPlane
from harness.schedulers import KubeScheduler, Slicepack

DRIVER = "dra.net"
CLASS = "netdev.google.com"
FAULT = {"key": "example.com/link", "value": "down", "effect": "NoSchedule"}


def cards(host, **first):
    """Two cards. Further keywords are fields of the first."""
    named = {name: {"attributes": {"ifName": {"string": name}}} for name in ("eth1", "eth2")}
    return devices.offer(host, DRIVER, w.merged(named, {"eth1": first}))


def carded(hosts):
    return [devices.device_class(CLASS, DRIVER), *hosts, *map(cards, hosts)]


def claiming(name, claim="cards", **spec):
    claims = [{"name": "cards", "resourceClaimTemplateName": claim}]
    template = w.tpu(resourceClaims=claims, **spec)
    template["spec"]["containers"][0]["resources"]["claims"] = [{"name": "cards"}]
    return w.gang(name, template)


def lend_the_only_slice(cluster, **request):
    """Its owner is the team of the test's namespace. The borrower holds every card."""
    other = {"metadata": {"namespace": f"{cluster.namespace}-other"}}
    cluster.add_namespace(other["metadata"]["namespace"])
    cluster.add(carded(fleet.slices(1)), devices.claim_template("cards", CLASS, **request))
    red = {"namespaces": [cluster.namespace], "guaranteed": {fleet.V6E: 16}}
    cluster.start({"teams": {"red": red}, "directBinding": True})
    borrower = [devices.claim_template("cards", CLASS), *claiming("borrower")]
    cluster.add(w.merged(each, other) for each in borrower)
    cluster.wait_whole("borrower")


either_request = pytest.mark.parametrize("asked", [{}, {"count": 2}], ids=["all", "count"])


@either_request
def test_an_urgent_gang_evicts_one_that_holds_the_cards(cluster, asked):
    cluster.add(carded(fleet.slices(2)), devices.claim_template("cards", CLASS, **asked))
    cluster.add(w.priority_class("low", -10), w.priority_class("high", 100))
    cluster.start()
    cluster.add(claiming("dear"), claiming("cheap", priorityClassName="low"))
    cluster.wait_whole("dear")
    freed = cluster.wait_whole("cheap")
    cluster.add(claiming("urgent", priorityClassName="high"))
    assert cluster.wait_whole("urgent") == freed
    assert cluster.evicted() == {"cheap": 4}


@either_request
def test_a_guarantee_is_taken_back_at_equal_priority(cluster, asked):
    lend_the_only_slice(cluster, **asked)
    cluster.add(claiming("owner"))
    cluster.wait_whole("owner")
    cluster.slicepack.wait_metric("evictions_total", 4, cause="reclaim")
    claims = cluster.api.list("ResourceClaim", cluster.namespace)
    assert [len(each["status"]["allocation"]["devices"]["results"]) for each in claims] == [2] * 4


def test_a_request_with_a_selector_evicts_nobody_and_the_reason_names_the_field(cluster):
    by_name = devices.selectors(f'device.attributes["{DRIVER}"].ifName == "eth1"')
    lend_the_only_slice(cluster, selectors=by_name)
    cluster.add(claiming("owner"))
    reason = cluster.wait_gang("owner", "waiting", "cannot take its team's guarantee back")[
        "reason"
    ]
    assert re.search(
        r'resourceclaimtemplate cards has "spec.devices.requests\S*.selectors"', reason
    )
    cluster.stir()
    assert cluster.evicted() == {}

    cluster.finish("borrower")
    cluster.wait_whole("owner")


class TestTaints:
    """On a control plane of their own, so that the other tests run without that feature."""

    @pytest.fixture(scope="class")
    @classmethod
    def plane(cls, plane):
        if plane.minor_version < 33:
            pytest.skip("devices have taints only from 1.33")
        with ControlPlane(device_taints=True) as own:
            yield own

    @pytest.fixture(scope="class")
    @classmethod
    def schedulers(cls, plane):
        scheduler = KubeScheduler(plane)
        yield Slicepack(plane), scheduler
        scheduler.kill()

    @pytest.mark.parametrize("by_rule", [False, True], ids=["by the driver", "by a rule"])
    def test_nobody_is_evicted_for_a_host_whose_card_is_tainted(self, cluster, by_rule):
        faulty, *rest = fleet.slices(2)
        cluster.add(carded(rest), faulty, devices.claim_template("cards", CLASS))
        if by_rule:
            rule = devices.taint_rule("down", FAULT, driver=DRIVER, pool="pool-0-0", device="eth1")
            cluster.add(cards(faulty), rule)
        else:
            cluster.add(cards(faulty, taints=[FAULT]))
        cluster.add(devices.claim_template("one", CLASS, count=1))
        cluster.add(w.priority_class("low", -10), w.priority_class("high", 100))
        cluster.start()
        cluster.add(claiming("dear"))
        assert cluster.wait_whole("dear") == "pool-1"
        cluster.add(claiming("cheap", "one", priorityClassName="low"))
        assert cluster.wait_whole("cheap") == "pool-0"

        cluster.add(claiming("urgent", priorityClassName="high"))
        assert cluster.wait_whole("urgent") == "pool-1"
        assert cluster.evicted() == {"dear": 4}
