"""The status page, in Chromium, served by a real slicepack."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

from harness import commands, fleet
from harness import workloads as w
from harness.browser import Browser, find_chromium
from harness.fault_proxy import EVERYTHING, POD_LISTS, Hold, Refuse
from harness.wait import until

pytestmark = pytest.mark.skipif(not find_chromium(), reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with Browser(find_chromium()) as browser:
        yield browser


def show(browser, cluster, **size):
    browser.open(cluster.slicepack.url + "/", **size)
    until(lambda: browser.texts("#fleet .slice"), "the page to draw the fleet")


def tile(name):
    return f'[data-slice="{name}"]'


def close_dialog(browser):
    browser.click("dialog button")
    until(lambda: not browser.texts("dialog h2"), "the dialog to close")


def test_the_page_shows_suspect_hosts_and_maintenance_dates(cluster, browser):
    cluster.add(fleet.slices(2))
    cluster.start()
    for ready in (False, True, False, True):
        cluster.set_ready("pool-0-1", ready)
    date = {"cloud.google.com/scheduled-maintenance-time": "1930122000"}
    cluster.patch_node("pool-1-0", {"metadata": {"labels": date}})
    show(browser, cluster)
    until(lambda: "goes down 2031-03-01T09:00:00Z" in browser.texts(tile("pool-1"))[0], "the date")
    assert "suspect" in browser.texts(tile("pool-0"))[0]
    browser.click(tile("pool-0"))
    until(lambda: "suspect, after 2 outages" in browser.texts("dialog")[0], "the host to be named")


def test_the_page_shows_bookings(cluster, browser):
    cluster.add(fleet.slices(1))
    launch = {"team": "default", "accelerator": fleet.V6E, "topology": "4x4", "slices": 2}
    cluster.start({"teams": {"default": {}}, "bookings": {"launch": launch}})
    show(browser, cluster)
    until(lambda: "booked by launch" in browser.texts(tile("pool-0"))[0], "the slice's booking")
    [bookings] = browser.texts("#bookings")
    assert "0 of 2 slices in use" in bookings
    assert "and the fleet has 1" in bookings


def test_the_page_agrees_with_top_while_room_is_held(cluster, browser):
    cluster.add(fleet.slices(2))
    quota = {"guaranteed": {fleet.V6E: 16}, "limit": {fleet.V6E: 48}}
    teams = {"ours": {"namespaces": [cluster.namespace], **quota}}
    cluster.start({"teams": teams, "gangs": {"starvationTimeout": "1s"}})
    cluster.add(w.gang("runner"))
    cluster.wait_whole("runner")
    cluster.add(w.gang_set("holder", 2))
    cluster.wait_gang("holder-0", "waiting", "keeping room")

    show(browser, cluster, width=375)
    top = ["top", f"--server={cluster.slicepack.url}"]
    row = commands.run(*top).stdout.splitlines()[-1].split()
    assert row == ["ours", fleet.V6E, "16", "48", "16", "0", "0", "0", "32", "2"]
    assert browser.texts("#teams td:nth-child(-n+2), #teams b") == row
    [usage] = json.loads(commands.run(*top, "-o", "json").stdout)["usage"]
    assert browser.texts("#chips-reserved b, #chips-held b") == [str(usage["reserved"]), "16"]
    assert f"held for {cluster.namespace}/holder" in browser.texts("#fleet .caption")


def test_two_revisions_of_a_deployment_have_a_dialog_each(cluster, browser):
    cluster.add(fleet.slices(1))
    cluster.start()
    surging = {"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}}
    cluster.add(w.merged(w.deployment("serve"), {"spec": {"strategy": surging}}))
    cluster.wait_whole("serve")
    cluster.kubectl("rollout", "restart", "deployment/serve")
    show(browser, cluster)
    until(lambda: len(browser.texts("[data-id]")) == 2, "both revisions")
    for section, bound in ((":first-child", "no"), (":last-child", "yes")):
        browser.click(f"#queue > {section} .card")
        assert set(browser.texts("dialog[open] td:nth-child(2)")) == {bound}
        close_dialog(browser)
    cluster.kubectl("delete", "deployment", "serve", "--cascade=foreground")


def test_the_page_shows_the_fleet_and_the_queue(cluster, browser):
    """With SLICEPACK_SCREENSHOT=docs/status-page.png, this also makes the README's picture."""
    cluster.namespace = "research"
    cluster.add_namespace(cluster.namespace)
    cluster.add(
        fleet.tpu_pool("serving", "2x2", hosts=12),
        fleet.slices(3, prefix="small"),
        fleet.tpu_pool("small-3", hosts=3),
        fleet.slices(3, "8x8", prefix="medium"),
        fleet.tpu_pool("cube", "4x4x8", accelerator=fleet.V5P),
    )
    research = {"namespaces": ["research"], "guaranteed": {fleet.V6E: 128, fleet.V5P: 128}}
    serving = {"namespaces": ["serving"], "guaranteed": {fleet.V6E: 48}, "limit": {fleet.V6E: 96}}
    cluster.add_namespace("serving")
    cluster.start({"teams": {"research": research, "serving": serving}})
    running = {"finetune": "4x4", "distill": "4x4", "reward": "4x4", "vision": "8x8", "llm": "8x8"}
    cluster.add([w.job(name, w.tpu(shape)) for name, shape in running.items()])
    cluster.add(w.job("pretrain", w.tpu("4x4x8", accelerator=fleet.V5P)))
    chat = w.deployment("chat", w.tpu("2x2"), 7)
    cluster.add(w.merged(chat, {"metadata": {"namespace": "serving"}}))
    until(lambda: len(cluster.bound()) == 3 * 4 + 2 * 16 + 32 + 7, "the workloads to run")
    cluster.add(w.job("sweep"), w.job("scale-up", w.tpu("4x8")))
    cluster.wait_pending("sweep")
    cluster.wait_pending("scale-up", 8)
    reason = cluster.wait_gang("sweep", "waiting", "in use")["reason"]

    show(browser, cluster, height=860)
    if path := os.environ.get("SLICEPACK_SCREENSHOT"):
        Path(path).write_bytes(browser.screenshot())
    assert browser.texts("#summary b") == ["428", "332", "0", "84", "12"]
    assert browser.texts(tile("small-3") + " .caption") == ["broken3 of 4 hosts"]
    assert len(browser.texts(tile("small-3") + " .absent")) == 1
    assert browser.texts("#summary .badge") == ["1 broken slice"]
    assert reason in browser.texts("#queue .reason")
    assert browser.texts('[data-gang$="/sweep"] .place') == ["1st in line"]

    home = cluster.wait_whole("finetune")
    colours = browser.evaluate(f"""
        [...document.querySelectorAll('{tile(home)} .host, [data-gang$="/finetune"] .host')]
            .map((cell) => getComputedStyle(cell).backgroundColor)""")
    assert len(colours) == 5 and len(set(colours)) == 1

    browser.click(tile(home))
    assert browser.texts("dialog[open] td:first-child") == [f"{home}-{i}" for i in range(4)]
    browser.click("dialog a")
    until(lambda: browser.texts("dialog[open] h2") == ["research/finetune"], "the gang's dialog")
    close_dialog(browser)
    browser.click('[data-state="broken"]')
    assert browser.texts("#fleet .name") == ["small-3"]
    browser.click('[data-state="broken"]')

    # It follows the cluster by itself, and says so when it no longer can.
    cluster.finish("finetune")
    until(lambda: "sweep" in browser.texts(tile(home))[0], "the page to show the next gang")
    assert browser.errors == []
    assert all(url.startswith((cluster.slicepack.url, "data:")) for url in browser.requests)
    cluster.wait_whole("sweep")
    cluster.slicepack.stop()
    until(lambda: "Cannot reach" in browser.texts("#banner")[0], "a warning")
    assert browser.texts(tile(home))


def test_the_banner_tells_a_syncing_standby_or_stale_replica(cluster, proxy, browser):
    def wait_banner(text):
        def shown():
            browser.evaluate("globalThis.refresh?.()")
            banners = browser.texts("#banner:not([hidden])")
            return text in "".join(banners) if text else not banners

        until(shown, f"the banner to be {text!r}")

    def held_by(holder):
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return {"spec": {"holderIdentity": holder, "leaseDurationSeconds": 3600, "renewTime": now}}

    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "l"}}
    lease, *_ = cluster.add(lease | held_by("other_1"), fleet.slices(1))
    listing = proxy.inject(POD_LISTS, Hold())
    flags = [f"--lease={cluster.namespace}/l", "--lease-identity=me", "--stale-after=3"]
    cluster.slicepack.configure(flags=flags, kubeconfig=proxy.kubeconfig())
    cluster.slicepack.restart(wait=False)
    until(lambda: cluster.slicepack.call("/").status == 200, "slicepack to listen")

    browser.open(cluster.slicepack.url + "/")
    wait_banner("still reading the cluster")
    assert "no TPU nodes" not in browser.texts("#fleet")[0]
    listing.lift()
    wait_banner("is the standby")
    cluster.api.patch(lease, held_by("me_1"))
    wait_banner(None)

    outage = proxy.inject(EVERYTHING, Refuse(503))
    proxy.cut_watches()
    wait_banner("cannot reach the API server")
    assert browser.texts(tile("pool-0"))
    outage.lift()
    wait_banner(None)
    assert browser.errors == []


def test_names_and_annotations_stay_text(cluster, browser):
    markup = "<img src=x onerror=window.hit=1><b id=hit>"
    cluster.add(fleet.slices(1))
    cluster.start()
    owner = {"apiVersion": "x/v1", "kind": "X", "name": markup, "uid": "1", "controller": True}
    owned = w.merged(w.tpu("8x8"), {"metadata": {"ownerReferences": [owner]}})
    cluster.add(w.pod("owned", owned), w.pod("odd", w.asking(w.cpu(), gang="g", start=markup)))
    until(lambda: cluster.slicepack.call("/api/v1/gangs").text.count("<img") > 1, "both to wait")

    show(browser, cluster)
    assert f"{cluster.namespace}/{markup}" in browser.texts("#queue .name")
    assert any(markup in reason for reason in browser.texts("#queue .reason"))
    browser.click("[data-gang]")
    assert markup in browser.texts("dialog[open] h2")[0]
    close_dialog(browser)
    browser.type("#search", markup)
    until(lambda: browser.texts("#fleet") == ["No slice matches."], "the search")
    assert browser.texts("img, #hit") == [] and browser.evaluate("window.hit") is None
    assert browser.errors == []

    # Should the page ever try to parse markup, its policy forbids that.
    with pytest.raises(AssertionError, match="TrustedHTML"):
        browser.evaluate("document.body.innerHTML = '<b>'")


@pytest.mark.large
def test_five_thousand_nodes_can_be_searched(cluster, browser):
    cluster.add_large_fleet(fleet.slices(1000) + fleet.tpu_pool("single", "2x2", hosts=1000))
    cluster.start()
    cluster.add(w.gang("needle"))
    home = cluster.wait_whole("needle")

    show(browser, cluster)
    assert browser.evaluate("document.querySelectorAll('#fleet .host').length") == 5000
    assert browser.texts("#fleet button .name")[:3] == ["pool-0", "pool-1", "pool-2"]
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")

    # A refresh leaves alone what has not changed, so focus and selection last.
    browser.evaluate(f"window.kept = document.querySelector('{tile('pool-999')}'); refresh()")
    assert browser.evaluate("window.kept.isConnected")

    browser.type("#search", "needle")
    until(lambda: browser.texts("#fleet .name") == [home], "the gang's slice alone")
    browser.type("#search", "single-777")
    until(lambda: len(browser.texts("#fleet .host")) == 1, "one host alone")
    assert browser.errors == []
