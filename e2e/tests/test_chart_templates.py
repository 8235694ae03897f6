"""What the chart renders. No cluster is needed."""

import re
import shutil
import subprocess

import pytest
import yaml

from harness.helm import CHART, HelmError, render
from harness.tools import ROOT


def only(objects, kind):
    [found] = [each for each in objects if each["kind"] == kind]
    return found


def pod_template(objects):
    return only(objects, "Deployment")["spec"]["template"]


def images(objects):
    return {each["name"]: each["image"] for each in pod_template(objects)["spec"]["containers"]}


def configuration(objects, name):
    return yaml.safe_load(only(objects, "ConfigMap")["data"][f"{name}.yaml"])


@pytest.mark.parametrize("version", ["v1.33.5-gke.1200000", "v1.33.5+k3s1", "1.33.5"])
def test_kube_scheduler_follows_the_clusters_version(version):
    objects = render(version=version)
    assert images(objects)["kube-scheduler"].endswith("/kube-scheduler:v1.33.5")
    arguments = pod_template(objects)["spec"]["containers"][0]["args"]
    assert "--kube-scheduler-version=v1.33.5" in arguments


OLD_KINDS = ["flowcontrol.apiserver.k8s.io/v1/FlowSchema", "networking.k8s.io/v1/ServiceCIDR"]
NEW_KINDS = [*OLD_KINDS, "resource.k8s.io/v1/ResourceClaim"]
DIGEST = {"digest": "sha256:" + "a" * 64}


@pytest.mark.parametrize(
    ("served", "values", "emulated", "reported"),
    [
        ([], {}, None, "v1.34.3"),
        (NEW_KINDS, {}, None, "v1.34.3"),
        (OLD_KINDS, {}, "1.33", "1.33"),
        (OLD_KINDS, {"emulatedVersion": None}, "1.33", "1.33"),
        (OLD_KINDS, {"emulatedVersion": "1.34"}, None, "v1.34.3"),
        ([], {"emulatedVersion": "1.33"}, "1.33", "1.33"),
        (OLD_KINDS, {"image": {"tag": "v1.34.1"}}, "1.33", "1.33"),
        (OLD_KINDS, {"image": {"tag": "v1.33.5"}}, None, "v1.33.5"),
        (OLD_KINDS, {"image": {"tag": "v1.32.9"}}, None, "v1.32.9"),
        (OLD_KINDS, {"image": DIGEST}, None, None),
        (OLD_KINDS, {"image": DIGEST, "emulatedVersion": "1.33"}, "1.33", "1.33"),
        (OLD_KINDS, {"extraArgs": ["--emulated-version=kube=1.32"]}, "kube=1.32", "1.32"),
    ],
)
def test_kube_scheduler_emulates_what_the_cluster_does(served, values, emulated, reported):
    objects = render({"kubeScheduler": values}, version="v1.34.3-gke.100", served=served)
    slicepack, scheduler = pod_template(objects)["spec"]["containers"]

    def given(container, flag):
        return [each.partition("=")[2] for each in container["args"] if each.startswith(flag)]

    assert given(scheduler, "--emulated-version") == ([emulated] if emulated else [])
    assert given(slicepack, "--kube-scheduler-version") == ([reported] if reported else [])


def test_images_can_be_pinned():
    digest = "sha256:" + "a" * 64
    values = {
        "image": {"repository": "example.test:5000/slicepack", "tag": 20260101},
        "kubeScheduler": {"image": {"repository": "mirror/ks", "tag": "v1", "digest": digest}},
    }
    assert images(render(values)) == {
        "slicepack": "example.test:5000/slicepack:20260101",
        "kube-scheduler": f"mirror/ks@{digest}",
    }


def test_versions_agree():
    version = re.search(r"project\(slicepack VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version[1]


@pytest.mark.parametrize(
    ("assemble", "http"),
    [("60s", "300s"), ("1h30m", "5640s"), ("1.5m", "330s"), ("500ms", "241s"), ("1d", "86640s")],
)
def test_http_timeout_outlasts_the_barrier(assemble, http):
    objects = render({"config": {"gangs": {"assembleTimeout": assemble}}})
    assert configuration(objects, "kube-scheduler")["extenders"][0]["httpTimeout"] == http


def test_without_nomination_every_node_is_scored():
    objects = render({"config": {"nominate": False}})
    assert configuration(objects, "slicepack")["nominate"] is False
    assert configuration(objects, "kube-scheduler")["percentageOfNodesToScore"] == 100
    assert "percentageOfNodesToScore" not in configuration(render(), "kube-scheduler")


@pytest.mark.parametrize(
    ("option", "resource", "verbs"),
    [
        ("formSlices", "slices", ["create", "delete"]),
        ("taintStranded", "nodes", ["get", "patch"]),
    ],
)
def test_a_right_comes_only_with_the_value_that_needs_it(option, resource, verbs):
    usual = only(render(), "ClusterRole")["rules"]
    more = only(render({"config": {"capacity": {option: True}}}), "ClusterRole")["rules"]
    added = [(rule["resources"], rule["verbs"]) for rule in more if rule not in usual]
    assert added == [([resource], verbs)]


@pytest.mark.parametrize("resource", ["csidrivers", "devicetaintrules", "slices"])
def test_by_default_these_kinds_may_be_read_and_no_more(resource):
    rules = only(render(), "ClusterRole")["rules"]
    granted = [rule["verbs"] for rule in rules if resource in rule.get("resources", [])]
    assert granted == [["list", "watch"]]


def test_the_right_to_the_state_follows_the_scheduler_name_and_the_chart_does_not_own_it():
    objects = render({"config": {"schedulerName": "tpu"}})
    [rule] = [each for each in only(objects, "Role")["rules"] if "configmaps" in each["resources"]]
    months = [f"tpu-state-usage-{month:02}" for month in range(14)]
    assert rule["resourceNames"] == ["tpu-state", *months]
    assert "tpu-state" not in [each["metadata"]["name"] for each in objects]
    with pytest.raises(HelmError, match="both the configuration and the stored state"):
        render(release="slicepack-state")


def test_a_change_to_what_is_reloaded_leaves_the_deployment_alone() -> None:
    times = ["starvationTimeout", "relocateAfter", "restartGrace", "incompleteTimeout"]
    times += ["minRunTime", "maxGracePeriod"]
    config = {
        "gangs": dict.fromkeys(times, "7m") | {"preemption": False, "preemptOthers": True},
        "capacity": {"strandedAfter": "7m"},
        "teams": {"red": {"namespaces": ["red"], "limit": {"tpu-v6e-slice": 16}}},
    }
    changed = render({"config": config})
    assert only(changed, "Deployment") == only(render(), "Deployment")
    assert configuration(changed, "slicepack")["teams"] == config["teams"]
    [mount] = pod_template(changed)["spec"]["containers"][0]["volumeMounts"]
    assert "subPath" not in mount


def test_any_other_change_to_either_configuration_rolls_the_pods():
    changes = [
        {},
        {"config": {"directBinding": False}},
        {"config": {"scoring": {"fitWeight": 1}}},
        {"config": {"gangs": {"assembleTimeout": "61s"}}},
        {"config": {"capacity": {"taintStranded": True}}},
        {"kubeScheduler": {"clientConnection": {"qps": 7}}},
    ]
    sums = {pod_template(render(c))["metadata"]["annotations"]["checksum/config"] for c in changes}
    assert len(sums) == len(changes)


def test_labels_become_text_and_cannot_break_the_selector():
    labels = {"build": 20260101, "spot": False, "app.kubernetes.io/name": "other"}
    objects = render({"podLabels": labels}, release="123")
    rendered = pod_template(objects)["metadata"]["labels"]
    assert (rendered["build"], rendered["spot"]) == ("20260101", "false")
    selector = only(objects, "Deployment")["spec"]["selector"]["matchLabels"]
    assert selector.items() <= rendered.items()


def test_long_release_names_stay_apart_and_fit_in_a_host_name():
    names = {only(render(release="x" * 52 + end), "Deployment")["metadata"]["name"] for end in "ab"}
    assert len(names) == 2
    assert all(len(f"{name}-0123456789-abcde") <= 63 for name in names)


def test_the_critical_priority_class_comes_with_a_quota_where_gke_needs_one():
    def has_quota(objects):
        return any(each["kind"] == "ResourceQuota" for each in objects)

    assert has_quota(render())
    assert not has_quota(render(namespace="kube-system"))
    assert not has_quota(render({"priorityClassName": "mine"}))


def test_monitoring_objects_select_the_pods_and_carry_the_shipped_files():
    options = ("podMonitor", "prometheusRule", "gkePodMonitoring", "gkeRules", "dashboard")
    objects = render({"monitoring": {option: {"enabled": True} for option in options}})
    template = pod_template(objects)
    [port] = template["spec"]["containers"][0]["ports"]
    for kind, key in (("PodMonitor", "podMetricsEndpoints"), ("PodMonitoring", "endpoints")):
        spec = only(objects, kind)["spec"]
        assert spec["selector"]["matchLabels"].items() <= template["metadata"]["labels"].items()
        assert spec[key][0]["port"] == port["name"]
    alerts = yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    assert only(objects, "PrometheusRule")["spec"] == only(objects, "Rules")["spec"] == alerts
    [dashboard] = [o for o in objects if "grafana_dashboard" in o["metadata"]["labels"]]
    assert dashboard["data"]["slicepack.json"] == (CHART / "files/dashboard.json").read_text()


def with_booking(**changes):
    booking = {"team": "red", "accelerator": "tpu-v6e-slice", "topology": "4x8", "slices": 1}
    booking |= {"start": "2027-03-01T09:00:00-08:00", "duration": "3d"} | changes
    return {"config": {"teams": {"red": {"namespaces": ["red"]}}, "bookings": {"launch": booking}}}


def test_a_booking_reaches_the_configuration():
    assert "2027-03-01T09:00:00-08:00" in str(render(with_booking()))
    assert "team: default" in str(render(with_booking(team="default")))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"nominate": False}, "nominate"),
        (with_booking(team="rde"), "launch.team: .* is not one of config.teams"),
        (with_booking(topology="8x4"), "launch.topology: tpu-v6e-slice has no 8x4"),
        (with_booking(accelerator="tpu7x"), "launch.topology: tpu7x needs three numbers"),
        (with_booking(start="2027-03-01T09:00:00"), "launch.start: .* with its zone"),
        (with_booking(start="2027-02-30T09:00:00Z"), "launch.start: .* no real date"),
        ({"config": {"gangs": {"assembleTimeOut": "5s"}}}, "assembleTimeOut"),
        ({"config": {"gangs": {"assembleTimeout": 60}}}, "assembleTimeout"),
        ({"config": {"nominate": "false"}}, "nominate"),
        ({"config": {"schedulerName": "default-scheduler"}}, "schedulerName"),
        ({"image": {"repository": "example.test/slicepack:1.0"}}, "repository"),
        ({"image": {"tag": 1.10}}, "tag"),
        ({"kubeScheduler": {"emulatedVersion": 1.33}}, "emulatedVersion"),
        ({"kubeScheduler": {"emulatedVersion": "1.33.5"}}, "emulatedVersion"),
        ({"kubeScheduler": {"emulatedVersion": "1.35"}}, "v1.34.3 cannot emulate 1.35"),
        (
            {
                "kubeScheduler": {
                    "emulatedVersion": "1.33",
                    "extraArgs": ["--feature-gates=DynamicResourceAllocation=true"],
                }
            },
            "would wait for resource.k8s.io/v1",
        ),
        ({"admissionPolicy": {"enabled": True}}, "admissionPolicy.namespaces"),
    ],
)
def test_mistakes_in_values_are_refused_by_name(values, cause):
    with pytest.raises(HelmError, match=cause):
        render(values)


def test_drift_from_the_chart_is_caught(tmp_path):
    for folder in ("charts", "config", "manifests/install", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    check = [tmp_path / "scripts/render.sh", "--check"]
    subprocess.run(check, check=True)

    for path in ("manifests/install/slicepack.yaml", "config/kube-scheduler.yaml"):
        file = tmp_path / path
        file.write_text(file.read_text().replace("weight: 200", "weight: 1"))
        done = subprocess.run(check, capture_output=True, text=True)
        assert done.returncode == 1 and path in done.stdout
