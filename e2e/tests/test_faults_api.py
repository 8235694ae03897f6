"""A misbehaving API server, played by a proxy between it and slicepack."""

import itertools
import json

import pytest

from harness import fleet
from harness import workloads as w
from harness.fault_proxy import (
    BINDINGS,
    EVERYTHING,
    NOMINATIONS,
    POD_LISTS,
    POD_WATCHES,
    WRITES,
    Hold,
    LoseReply,
    Prepend,
    Refuse,
    Silence,
)
from harness.wait import until

pytestmark = pytest.mark.both_paths


def mode(cluster):
    return cluster.slicepack.call("/api/v1/gangs").json()["mode"]


def wait_written(cluster, path, count):
    """Until slicepack knows of this many successful bindings, and has answered their calls."""
    metric = cluster.slicepack.metric
    until(lambda: metric("bindings_total", path=path) == count, "every binding to succeed")
    if path == "extender":
        until(
            lambda: metric("decisions_total", verb="bind", outcome="bound") == count,
            "every bind call to succeed",
        )


def remove_at_once(cluster, app):
    for pod in cluster.pods(app):
        cluster.api.delete(pod.raw, grace=0)


@pytest.mark.smoke
def test_an_expired_watch_is_followed_by_a_list(cluster, proxy):
    cluster.add(fleet.slices(1))
    cluster.start(kubeconfig=proxy.kubeconfig())
    cluster.add(w.gang("old"))
    cluster.wait_whole("old")
    cluster.add(w.gang("new"))
    cluster.wait_pending("new")

    listing = proxy.inject(POD_LISTS, Hold())
    expired = {"type": "ERROR", "object": {"code": 410, "message": "too old resource version"}}
    proxy.inject(POD_WATCHES, Prepend(json.dumps(expired).encode() + b"\n"), times=1)
    proxy.cut_watches()
    until(lambda: listing.hits and mode(cluster) == "syncing", "a second list")
    # No watch will ever report these deletions.
    remove_at_once(cluster, "old")
    listing.lift()

    cluster.wait_whole("new")
    assert "410: too old resource version" in cluster.slicepack.log()


def test_a_silent_watch_is_resumed_without_a_list(cluster, proxy):
    cluster.add(fleet.slices(1))
    cluster.start(kubeconfig=proxy.kubeconfig(), flags=["--stale-after=11"])
    cluster.add(w.gang("old"))
    cluster.wait_whole("old")
    cluster.add(w.gang("new"))
    cluster.wait_pending("new")

    silence = proxy.inject(POD_WATCHES, Silence(), times=1)
    proxy.cut_watches()
    until(lambda: silence.hits, "a watch to go silent")
    remove_at_once(cluster, "old")

    cluster.wait_whole("new")
    assert len(proxy.seen(POD_LISTS)) == 1


@pytest.mark.parametrize(
    ("pattern", "fault"),
    [(EVERYTHING, Refuse(503)), (POD_WATCHES, Silence())],
    ids=["unreachable", "silent"],
)
def test_a_stale_cache_admits_nothing_and_says_so(cluster, proxy, pattern, fault):
    cluster.add(fleet.slices(1))
    cluster.start(kubeconfig=proxy.kubeconfig(), flags=["--stale-after=3"])
    outage = proxy.inject(pattern, fault)
    until(lambda: mode(cluster) == "stale", "the cache to go stale")
    assert not cluster.slicepack.is_ready()
    cluster.slicepack.wait_metric("cache_synced", 0)

    cluster.add(w.gang("train"))
    cluster.wait_pending("train", reason="slicepack: .*API server")

    outage.lift()
    cluster.wait_whole("train")
    cluster.slicepack.wait_metric("cache_synced", 1)


def test_nothing_is_admitted_before_the_first_list(cluster, proxy):
    cluster.add(fleet.slices(1))
    cluster.start()
    listing = proxy.inject(POD_LISTS, Hold())
    cluster.slicepack.configure(kubeconfig=proxy.kubeconfig())
    cluster.slicepack.restart(wait=False)
    until(lambda: listing.hits and mode(cluster) == "syncing", "the list to be asked for")

    cluster.add(w.gang("train"))
    cluster.wait_pending("train", reason="slicepack: ")
    assert not cluster.slicepack.is_ready()
    assert not proxy.seen(WRITES)

    listing.lift()
    cluster.wait_whole("train")


def test_retry_after_is_honoured(cluster, proxy):
    throttled = [POD_LISTS, POD_WATCHES, r"^POST \S+/train-0/binding ", r"^POST \S+/events "]
    for pattern in throttled:
        proxy.inject(pattern, Refuse(429, retry_after=2), times=1)
    cluster.add(fleet.slices(1))
    cluster.start(kubeconfig=proxy.kubeconfig())
    cluster.add(w.gang("train"), w.gang("waiter"))

    cluster.wait_whole("train")
    for pattern in throttled:
        refused, again, *_ = until(lambda p=pattern: proxy.seen(p)[1:] and proxy.seen(p), pattern)
        assert again.at - refused.at >= 2, pattern
    cluster.slicepack.wait_metric("api_requests_total", len(throttled), code="429")


@pytest.mark.parametrize("fault", [Refuse(500), Refuse(404), LoseReply()], ids=repr)
def test_failed_writes_are_repeated(cluster, proxy, fault, path):
    cluster.add(fleet.slices(2))
    cluster.start(kubeconfig=proxy.kubeconfig())
    proxy.inject(NOMINATIONS, fault, spare=1, times=5)
    bindings = proxy.inject(BINDINGS, fault, spare=1, times=6)

    cluster.add(w.gang("one"), w.gang("two"), w.gang("three"))

    assert cluster.wait_whole("one") != cluster.wait_whole("two")
    cluster.wait_pending("three")
    assert bindings.hits == 6
    wait_written(cluster, path, 8)


def test_a_conflict_with_our_own_earlier_binding_is_success(cluster, proxy, path):
    cluster.add(fleet.slices(1))
    cluster.start(kubeconfig=proxy.kubeconfig())
    # Without the watch, only the retry's reply can tell what became of the first attempt.
    blind = proxy.inject(POD_WATCHES, Hold())
    proxy.cut_watches()
    until(lambda: blind.hits, "the watch to be held")
    proxy.inject(BINDINGS, LoseReply(), times=4)

    cluster.add(w.gang("train"))

    wait_written(cluster, path, 4)
    cluster.slicepack.wait_metric("api_requests_total", 4, verb="create", code="409")
    blind.lift()
    cluster.wait_whole("train")


def test_no_victim_is_deleted_until_all_are_marked(cluster, proxy):
    cluster.add(fleet.slices(1), w.priority_class("high", 100))
    cluster.start(kubeconfig=proxy.kubeconfig())
    cluster.add(w.gang("low"))
    cluster.wait_whole("low")
    failing = proxy.inject(r"^PATCH \S+/low-3/status ", Refuse(500))

    cluster.add(w.gang("urgent", w.tpu(priorityClassName="high")))
    until(lambda: failing.hits >= 2, "the eviction to be repeated")
    assert proxy.seen("^DELETE ") == proxy.seen("^DELETE .*dryRun")

    # The marks alone must carry the eviction across a crash.
    cluster.slicepack.kill()
    failing.lift()
    cluster.slicepack.start()
    cluster.wait_whole("urgent")
    assert not cluster.pods("low")


def test_a_pending_victim_is_marked_only_after_the_bound_ones(cluster, proxy):
    cluster.add(fleet.slices(1), w.priority_class("high", 100))
    cluster.start(kubeconfig=proxy.kubeconfig())
    *members, last = w.gang("low", w.asking(w.tpu(), start="as-created"))
    cluster.add(members)
    cluster.wait_whole("low", 3)
    cluster.add(w.with_missing_volume(last))
    cluster.wait_gang("low", "degraded", "missing")
    failing = proxy.inject(r"^PATCH \S+/low-0/status ", Refuse(500))

    cluster.add(w.gang("urgent", w.tpu(priorityClassName="high")))
    until(lambda: failing.hits >= 2, "the eviction to be repeated")
    pending = cluster.api.request("GET", f"/api/v1/namespaces/{cluster.namespace}/pods/low-3")
    conditions = pending["status"].get("conditions", [])
    assert "DisruptionTarget" not in [each["type"] for each in conditions]

    failing.lift()
    cluster.wait_whole("urgent")
    cluster.wait_gone("low")


def test_unreadable_objects_stall_no_others(cluster, proxy):
    def added(name, **fields):
        item = {"metadata": {"name": name, "namespace": cluster.namespace, "uid": name}, **fields}
        return json.dumps({"type": "ADDED", "object": item}).encode()

    containers = [{"resources": {"requests": {"cpu": "lots"}}}]
    frames = [
        b"not json",
        b'{"type": "ADDED", "object": 7}',
        b"[" * 20_000 + b"]" * 20_000,
        added("huge", padding="x" * (17 << 20)),
        added("odd", spec={"schedulerName": "slicepack", "containers": containers}),
    ]
    proxy.inject(POD_WATCHES, Prepend(b"\n".join([*frames, b""])), times=1)
    cluster.add(fleet.slices(1))
    cluster.start(kubeconfig=proxy.kubeconfig())

    cluster.add(w.gang("train"))

    cluster.wait_whole("train")
    (odd,) = until(lambda: cluster.slicepack.call("/api/v1/gangs").json()["pods"], "the odd pod")
    assert '"lots" is not a quantity' in odd["reason"]
    assert len(proxy.seen(POD_LISTS)) == 1


def test_token_rotation(cluster, proxy, tmp_path):
    old, new = (cluster.plane.credentials.tokens[user] for user in ("slicepack", "slicepack-next"))
    token = tmp_path / "token"
    token.write_text(old)
    cluster.add(fleet.slices(1))
    cluster.start(kubeconfig=proxy.kubeconfig({"tokenFile": str(token)}))

    token.write_text(new + "\n")
    proxy.inject(f" {old}$", Refuse(401))
    proxy.cut_watches()
    cluster.add(w.gang("train"))

    cluster.wait_whole("train")
    assert len(proxy.seen(f"{BINDINGS}{new}$")) == 4


def test_disruption_budgets_are_optional(cluster, proxy):
    proxy.inject("poddisruptionbudgets", Refuse(403))
    cluster.add(fleet.slices(1))
    cluster.start(kubeconfig=proxy.kubeconfig())
    cluster.add(w.gang("train"))

    cluster.wait_whole("train")
    assert "going without" in cluster.slicepack.log()


def test_an_outage_is_met_with_growing_pauses(cluster, proxy):
    cluster.start(kubeconfig=proxy.kubeconfig())
    outage = proxy.inject(POD_WATCHES, Refuse(500))
    proxy.cut_watches()
    until(lambda: outage.hits >= 4, "four attempts")

    times = [each.at for each in proxy.seen(POD_WATCHES) if each.fault]
    pauses = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert all(pause >= 0.075 * 2**step for step, pause in enumerate(pauses)), pauses
