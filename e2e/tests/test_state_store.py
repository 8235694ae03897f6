"""The state's ConfigMap: where it is, who may write it, and what each fault in it costs."""

import base64
import json
import secrets

import pytest

from harness import fleet, operators
from harness import workloads as w
from harness.api import Api, ApiError, path_of
from harness.fault_proxy import STATE_READS, STATE_WRITES, Hold
from harness.helm import render
from harness.lease import Lease
from harness.schedulers import Slicepack
from harness.stored_state import KEY, StoredState, packed, too_large
from harness.wait import until
from harness.web import samples

# The leader then looks at its ConfigMap every 2 s.
WATCHFUL = ["--stale-after=6"]


@pytest.fixture
def path():
    return "direct"


@pytest.fixture
def stored(cluster):
    return StoredState(cluster.api)


def warnings(slicepack):
    """The cause of each warning about the state."""
    lines = map(json.loads, slicepack.log().splitlines())
    return [
        each["cause"] for each in lines if each["severity"] == "warning" and "configmap" in each
    ]


def wait_problems(slicepack, *causes):
    def probe():
        series = samples(slicepack.metrics(), "slicepack_state_problem")
        assert {labels["cause"] for labels, value in series if value} == set(causes)
        return True

    until(probe, f"the state's problems to be {causes}")


def run_low(cluster):
    cluster.add(fleet.slices(1), w.priority_class("high", 100), w.gang("low"))
    cluster.wait_whole("low")


def add_urgent(cluster):
    cluster.add(w.gang("urgent", w.tpu(priorityClassName="high")))


def assert_evictions_do_not_wait(cluster):
    run_low(cluster)
    add_urgent(cluster)
    # A write with an unknown result would hold the eviction back for longer.
    cluster.wait_whole("urgent", timeout=9)


def test_the_flag_or_else_the_scheduler_name_and_context_say_where_it_is(cluster):
    plane = cluster.plane
    elsewhere = plane.credentials.kubeconfig("slicepack", plane.url, namespace=cluster.namespace)
    for flags, name in [([], "tpu-state"), ([f"--state={cluster.namespace}/mine"], "mine")]:
        cluster.slicepack.configure({"schedulerName": "tpu"}, flags, elsewhere)
        cluster.slicepack.restart()
        until(StoredState(cluster.api, cluster.namespace, name).config_map, f"{name} to be made")
    assert StoredState(cluster.api).config_map() is None
    assert warnings(cluster.slicepack) == []


def test_sigterm_stores_the_last_changes(cluster, stored):
    cluster.start()
    run_low(cluster)
    assert cluster.slicepack.stop() == 0
    assert [group["run"]["name"] for group in stored.read()["groups"]] == [
        f"{cluster.namespace}/low"
    ]


def test_deleted_or_damaged_state_is_written_again(cluster, stored):
    stored.write(packed({"groups": [{"key": "not a number"}]}))
    cluster.start(flags=WATCHFUL)
    wait_problems(cluster.slicepack, "damaged")
    assert "state.groups.0.key" in cluster.slicepack.log()
    run_low(cluster)
    stored.wait_running("low")

    stored.delete()
    stored.wait_running("low")
    wait_problems(cluster.slicepack, "damaged", "missing")

    stored.write(base64.b64decode(stored.config_map()["binaryData"][KEY])[:-1])
    stored.wait_running("low")
    assert warnings(cluster.slicepack) == ["damaged", "missing", "damaged"]
    assert cluster.evicted() == {}


def test_state_that_was_moved_to_data_is_replaced(cluster, stored):
    cluster.start(flags=WATCHFUL)
    run_low(cluster)
    stored.wait_running("low")
    cluster.api.patch(stored.config_map(), {"data": {KEY: "text"}, "binaryData": {KEY: None}})
    until(lambda: KEY not in stored.config_map()["data"], "the key to go")
    stored.wait_running("low")
    wait_problems(cluster.slicepack, "damaged")


def test_a_standby_knows_that_state_is_missing_if_it_has_seen_it(cluster, stored, proxy):
    lease = Lease(cluster)
    stored.write(packed({}))
    flags = [*lease.flags("me"), "--state=default/slicepack-state"]
    cluster.start(flags=flags, kubeconfig=proxy.kubeconfig())
    until(lambda: "a leader has stored state" in cluster.slicepack.log(), "the standby to look")
    assert not proxy.seen(STATE_WRITES)
    stored.delete()
    lease.give("me_1")
    wait_problems(cluster.slicepack, "missing")
    until(stored.config_map, "the state to be written again")


def test_state_from_a_newer_release_is_left_alone(cluster, stored):
    newer = stored.write(b"of another form", version=999)
    cluster.start(flags=WATCHFUL)
    wait_problems(cluster.slicepack, "newer")
    assert_evictions_do_not_wait(cluster)
    assert stored.config_map() == newer

    stored.delete()
    stored.wait_running("urgent")
    wait_problems(cluster.slicepack)
    assert warnings(cluster.slicepack) == ["newer"]


def test_state_that_is_too_large_is_cut_down(cluster, stored):
    stored.write(packed(too_large()))
    cluster.start()
    wait_problems(cluster.slicepack, "too_large")
    assert 30_000 < len(stored.read()["movedAt"]) < 70_000
    assert until(lambda: cluster.slicepack.metric("state_bytes"), "the metric") <= 512 << 10
    assert_evictions_do_not_wait(cluster)
    assert warnings(cluster.slicepack) == ["too_large"]


def test_one_tenants_huge_owner_costs_no_other_its_history(cluster, stored):
    cluster.start()
    run_low(cluster)
    cluster.add(fleet.tpu_pool("other", "2x4"))
    uid = secrets.token_urlsafe(600_000)
    cluster.add(w.gang("huge", operators.owned(w.tpu("2x4"), "example.com/v1", "Thing", "t", uid)))
    stored.wait_running("huge")
    stored.wait_running("low")
    wait_problems(cluster.slicepack, "too_large")
    cluster.delete(cluster.pods("huge"))
    wait_problems(cluster.slicepack)


def test_without_the_right_it_runs_on_and_the_charts_role_is_enough(cluster):
    namespace = cluster.namespace
    objects = render(namespace=namespace)
    [role] = [each for each in objects if each["kind"] == "Role"]
    before = role | {"rules": [r for r in role["rules"] if r["resources"] != ["configmaps"]]}
    kinds = ("ServiceAccount", "ClusterRole", "ClusterRoleBinding", "RoleBinding")
    cluster.add(before, [each for each in objects if each["kind"] in kinds])
    request = path_of("ServiceAccount", namespace, "slicepack", "token")
    token = cluster.api.request("POST", request, {"spec": {}})["status"]["token"]
    keys = cluster.plane.credentials
    kubeconfig = keys.kubeconfig("chart", cluster.plane.url, {"token": token}, namespace)

    cluster.start(kubeconfig=kubeconfig, flags=WATCHFUL)
    wait_problems(cluster.slicepack, "forbidden")
    assert_evictions_do_not_wait(cluster)

    cluster.api.patch(role, {"rules": role["rules"]})
    StoredState(cluster.api, namespace).wait_running("urgent")
    wait_problems(cluster.slicepack)
    assert warnings(cluster.slicepack) == ["forbidden"]

    cluster.slicepack.kill()
    cluster.slicepack.clear_log()
    cluster.api.patch(role, {"rules": before["rules"]})
    account = Api(cluster.plane.port, keys.tls, token)

    def is_forbidden():
        try:
            account.get("ConfigMap", "slicepack-state", namespace)
        except ApiError as error:
            return error.status == 403
        return False

    until(is_forbidden, "the right to go")
    cluster.slicepack.start()
    wait_problems(cluster.slicepack, "forbidden")
    cluster.api.patch(role, {"rules": role["rules"]})
    wait_problems(cluster.slicepack, "unread")
    assert "no stored state" not in cluster.slicepack.log()

    other = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "other"}}
    for method, name in [("POST", ""), ("PATCH", "other?fieldManager=test"), ("GET", "other")]:
        with pytest.raises(ApiError, match=r"^403"):
            account.send(method, path_of("ConfigMap", namespace, name), other, "apply")
    account.close()


def test_state_that_gets_no_answer_holds_up_no_binding_but_an_eviction(cluster, stored, proxy):
    reads = proxy.inject(STATE_READS, Hold())
    writes = proxy.inject(STATE_WRITES, Hold())
    cluster.start(kubeconfig=proxy.kubeconfig(), flags=["--api-connections=2"])
    reads.lift()
    until(lambda: writes.hits, "a write to hang")
    assert "unread" in warnings(cluster.slicepack)
    run_low(cluster)

    add_urgent(cluster)
    until(lambda: proxy.seen(r"^DELETE \S+dryRun"), "the eviction to be tried")
    cluster.stir()
    assert cluster.evicted() == {}
    writes.lift()
    cluster.wait_whole("urgent")
    wait_problems(cluster.slicepack, "unread")


def test_a_deposed_leaders_write_fails(cluster, proxy):
    lease = Lease(cluster)
    stored = StoredState(cluster.api, cluster.namespace)
    lease.give("old_1")
    deposed = cluster.adopt(Slicepack(cluster.plane, "deposed"))
    deposed.configure(flags=lease.flags("old"), kubeconfig=proxy.kubeconfig())
    deposed.start()
    cluster.start(flags=lease.flags("new"))
    old = until(stored.config_map, "the first write")["data"]["writer"]

    blind = proxy.inject(r"^GET \S+/leases\?", Hold())
    proxy.cut_watches()
    until(lambda: blind.hits, "the old leader to lose sight of the Lease")
    lease.give("new_1")
    until(lambda: stored.config_map()["data"]["writer"] != old, "the new leader to write")
    new = stored.config_map()["data"]["writer"]
    cluster.add(w.gang("waiter"))
    until(lambda: "another process has written it" in deposed.log(), "the old leader to give way")
    deposed.wait_metric("api_requests_total", 1, verb="patch", code="409")
    assert stored.config_map()["data"]["writer"] == new
    assert warnings(cluster.slicepack) == []
