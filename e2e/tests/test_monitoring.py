"""The shipped dashboard and alerts, on a real Prometheus that scrapes a real run."""

import json
import math
import re

import yaml

from harness import fleet
from harness import workloads as w
from harness.helm import CHART
from harness.prometheus import Prometheus
from harness.schedulers import Slicepack
from harness.stored_state import StoredState, packed, too_large
from harness.tools import ROOT
from harness.wait import until

ALERTS = CHART / "files/alerts.yaml"
PANELS = json.loads((CHART / "files/dashboard.json").read_text())["panels"]
VARIABLES = {"$cluster": ".*", "$namespace": "s", "$__rate_interval": "5m"}


def start_prometheus(cluster, folder, replicas, rule_file):
    prometheus = cluster.adopt(Prometheus(folder, [r.metrics_port for r in replicas], rule_file))
    prometheus.start()
    return prometheus


def panel_values(prometheus, panel):
    """What Grafana would draw: the value under each legend."""
    values = {}
    for target in panel["targets"]:
        series = prometheus.query(re.sub(r"\$\w+", lambda name: VARIABLES[name[0]], target["expr"]))
        assert any(math.isfinite(value) for _, value in series), f"no data for {target['expr']}"
        for labels, value in series:
            legend = target.get("legendFormat", "").replace("{{", "{").replace("}}", "}")
            values[legend.format(**labels)] = value
    return values


def booking(topology):
    return {"team": "default", "accelerator": fleet.V6E, "topology": topology, "slices": 1}


def standby_of(cluster, config):
    """A second replica, whose Lease nobody holds."""
    standby = cluster.adopt(Slicepack(cluster.plane, "standby"))
    standby.configure(config, flags=[f"--lease={cluster.namespace}/unheld"])
    standby.start()
    return standby


def test_every_dashboard_query_shows_what_happened(cluster, tmp_path):
    cluster.add(fleet.slices(2), fleet.tpu_pool("short", hosts=3), fleet.tpu_pool("big", "8x8"))
    cluster.add(fleet.gpu_pool("gpu", 2), w.priority_class("high", 100))
    config = {"teams": {"default": {"guaranteed": {fleet.V6E: 16}}}}
    config["bookings"] = {"big": booking("8x8")}
    cluster.start(config)
    prometheus = start_prometheus(
        cluster, tmp_path, [cluster.slicepack, standby_of(cluster, config)], ALERTS
    )
    assert len(prometheus.rules()) == 14

    # rate() needs to have seen each series before it grows.
    cluster.add(w.gang("first"))
    cluster.wait_whole("first")
    until(lambda: prometheus.query("slicepack_gang_wait_seconds_count == 1"), "the first scrape")
    cluster.add(w.gang("second"))
    cluster.wait_whole("second")
    cluster.add(w.gang("urgent", w.tpu(priorityClassName="high")))
    cluster.wait_whole("urgent")
    cluster.add(w.gang("waiter"), w.gang("too-big", w.tpu("4x8")))
    on_gpu = w.cpu(nodeSelector={fleet.POOL: "gpu"}, tolerations=w.TOLERATE_ALL)
    cluster.add(w.pod("beside-gpus", on_gpu))
    cluster.wait_bound("beside-gpus", 1)
    reasons = [
        cluster.wait_gang(app, state)["reasonCode"]
        for app, state in (("waiter", "waiting"), ("too-big", "infeasible"))
    ]

    # The standby exports the same gauges; none may be counted twice.
    ours = f"default {fleet.V6E}"
    exact = {
        "Leaders": {"": 1},
        "Synced replicas": {"": 2},
        "Chips in use": {"": 32 / 108},
        "Stranded chips": {"": 12},
        "Gangs not started": {"": 2},
        "Slices by state": {"used": 2, "broken": 1, "free": 1},
        "Slices by shape": {
            "tpu-v6e-slice 4x4 used": 2,
            "tpu-v6e-slice 4x4 broken": 1,
            "tpu-v6e-slice 8x8 free": 1,
        },
        "Chips by state": {"used": 32, "stranded": 12, "free": 64},
        "Gangs by state": {"running": 2, "waiting": 1, "infeasible": 1},
        "Why gangs wait": {reason: reasons.count(reason) for reason in reasons},
        "Stranded chips by accelerator": {fleet.V6E: 12},
        "Teams: guaranteed chips in use": {ours: 16, f"{ours} guarantee": 16},
        "Teams: borrowed chips": {ours: 16},
        "Teams: chips waited for": {ours: 48},
        "Bookings": {"big booked": 1, "big chosen": 1},
    }
    # Rates are extrapolated, so the counters behind them are compared instead.
    rising = {
        "Pods evicted": "preemption",
        "Chip-hours by team": ours,
        "Pods placed on scarce nodes": fleet.GPU,
        "Decisions": "bind bound bound",
        "API requests": "create 201",
    }
    counters = {
        "slicepack_evictions_total": 4,
        "slicepack_scarce_node_placements_total": 1,
        "slicepack_gang_wait_seconds_count": 3,
        'slicepack_decisions_total{verb="bind", outcome="bound"}': 13,
    }

    def dashboard_is_right():
        shown = {panel["title"]: panel_values(prometheus, panel) for panel in PANELS}
        for title, values in exact.items():
            assert {key: value for key, value in shown[title].items() if value} == values, title
        for title, legend in rising.items():
            assert shown[title].get(legend, 0) > 0, (title, shown[title])
        for series, count in counters.items():
            assert prometheus.query(f"sum({series})") == [({}, count)], series
        return True

    until(dashboard_is_right, "the dashboard to show the run")


def test_each_alert_fires_for_its_cause_alone(cluster, tmp_path):
    # The shipped expressions, without the minutes of waiting.
    rules = yaml.safe_load(ALERTS.read_text().replace("> 1800", "> 1").replace("> 900", "> 1"))
    [group] = rules["groups"]
    del group["interval"]
    for rule in group["rules"]:
        del rule["for"]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))

    slicepack = cluster.slicepack
    prometheus = start_prometheus(cluster, tmp_path, [slicepack], tmp_path / "rules.yaml")

    def expect(*names):
        def firing():
            rules = prometheus.rules()
            assert all(rule["health"] == "ok" for rule in rules), rules
            alerts = [alert for rule in rules for alert in rule["alerts"]]
            assert sorted(a["labels"]["alertname"] for a in alerts) == sorted(names)
            assert not any("error" in alert["annotations"]["summary"] for alert in alerts), alerts
            return True

        until(firing, f"exactly {names} to fire")

    def restart(*flags, kubeconfig=None):
        slicepack.configure(flags=flags, kubeconfig=kubeconfig)
        slicepack.restart(wait=False)

    expect("SlicepackNoLeader")
    cluster.add(fleet.slices(1))
    cluster.start(flags=[f"--kube-scheduler-version={cluster.plane.version}"])
    cluster.add(w.gang("first"))
    cluster.wait_whole("first")
    cluster.add(w.gang("waiter"))
    until(lambda: prometheus.query("slicepack_oldest_waiting_gang_seconds > 2"), "a long wait")
    expect()

    [flaky] = cluster.add(fleet.gpu_pool("flaky", 1))
    for ready in (False, True, False, True):
        cluster.set_ready(flaky["metadata"]["name"], ready)
    expect("SlicepackSuspectHost")
    cluster.delete(flaky)

    [spare] = cluster.add(fleet.tpu_pool("spare", "2x2"))
    expect("SlicepackLongWaitBesideFreeSlices")
    cluster.delete(spare)

    first_pod = w.asking(w.tpu("2x4"), gang="half", start="as-created")
    half = cluster.add(fleet.tpu_pool("pair", "2x4"), w.pod("half", first_pod))
    cluster.wait_bound("half", 1)
    behind = cluster.add(w.gang("behind", w.tpu("2x4")))
    expect("SlicepackIncompleteGangKeepsRoom")
    cluster.delete(behind, half)

    slicepack.reload({"teams": {"default": {}}, "bookings": {"big": booking("16x16")}})
    expect("SlicepackBookingAtRisk")
    slicepack.reload({"teams": {"default": {}}})
    expect()

    slicepack.config_path.write_text("teams: [")
    expect("SlicepackConfigRejected")
    slicepack.reload({"nominate": False})
    expect("SlicepackConfigAwaitsRestart")

    restart(f"--kube-scheduler-version=v1.{cluster.plane.minor_version - 1}.0")
    expect("SlicepackKubeSchedulerOutdated")
    restart(f"--kube-scheduler-version=v1.{cluster.plane.minor_version + 1}.0")
    expect("SlicepackKubeSchedulerAhead")

    stored = StoredState(cluster.api)
    for alert, data, version in [
        ("SlicepackStateLost", b"damaged", 1),
        ("SlicepackStateTooLarge", packed(too_large()), 1),
        ("SlicepackStateNotStored", b"newer", 999),
    ]:
        slicepack.kill()
        stored.write(data, version)
        restart()
        expect(alert)

    restart(f"--lease={cluster.namespace}/unheld")
    until(lambda: prometheus.query("slicepack_leader == 0"), "a replica that does not lead")
    expect("SlicepackNoLeader")

    stranger = cluster.plane.credentials.kubeconfig("stranger", cluster.plane.url, {"token": "no"})
    restart(kubeconfig=stranger)
    expect("SlicepackApiErrors", "SlicepackCacheStale")


def test_each_alert_has_a_runbook_entry():
    headings = re.findall(r"^## (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    [group] = yaml.safe_load(ALERTS.read_text())["groups"]
    assert [rule["alert"] for rule in group["rules"]] == headings
    for rule in group["rules"]:
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{rule['alert'].lower()}"
