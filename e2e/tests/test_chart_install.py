"""The chart on the real API server, and its containers' own commands under its service account."""

import contextlib
import json
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from harness import custom, fleet, played
from harness import workloads as w
from harness.chart_pod import ChartPod, can_run_pods, run_to_completion
from harness.cluster import Cluster
from harness.control_plane import ControlPlane
from harness.helm import CHART, helm
from harness.schedulers import KubeScheduler, Slicepack
from harness.stored_state import StoredState
from harness.tools import ROOT, slicepack_program
from harness.wait import stays, until
from harness.web import fetch, total

needs_pods = pytest.mark.skipif(not can_run_pods(), reason="user namespaces are not allowed here")


class Release:
    def __init__(self, cluster, stack):
        self.cluster = cluster
        self.namespace = f"{cluster.namespace}-system"
        self.running = {}
        self._stack = stack
        # It admits only pods that meet the strictest of the Pod Security Standards.
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        cluster.add({"kind": "Namespace", "metadata": {"name": self.namespace, "labels": labels}})

    def helm(self, *arguments, values=None):
        kubeconfig = self.cluster.plane.kubeconfig
        return helm(*arguments, "-n", self.namespace, kubeconfig=kubeconfig, values=values)

    def run_new_pods(self, count):
        def new():
            pods = self.cluster.api.list("Pod", self.namespace)
            pods = [pod for pod in pods if pod["metadata"]["name"] not in self.running]
            return len(pods) == count and pods

        pods = [ChartPod(self.cluster, pod) for pod in until(new, f"{count} new pods")]
        for pod in pods:
            self.running[pod.name] = self._stack.enter_context(pod)
        for pod in pods:
            pod.wait_ready()
        return pods

    def holder(self):
        """The Lease's holder: a pod's name, and an ID of that run of kube-scheduler."""
        leases = self.cluster.api.list("Lease", self.namespace)
        return leases[0]["spec"].get("holderIdentity", "") if leases else ""

    def leader(self):
        pod = self.running.get(self.holder().partition("_")[0])
        return pod if pod and metric(pod, "leader") == 1 else None

    def leader_and_standby(self):
        leader = until(self.leader, "a leader")
        [standby] = [pod for pod in self.running.values() if pod is not leader]
        return leader, standby


def metric(pod, name, **labels):
    return total(fetch(pod.ports[9090], "/metrics").text, f"slicepack_{name}", **labels)


def leftovers(cluster):
    kinds = "deploy,job,cm,sa,pdb,quota,role,rolebinding,clusterrole,clusterrolebinding"
    kinds += ",validatingadmissionpolicy,validatingadmissionpolicybinding"
    return cluster.kubectl("get", kinds, "-A", "-l", "app.kubernetes.io/name=slicepack")


def from_the_guide(start):
    """The YAML block of docs/install.md that starts so."""
    return re.search(f"```yaml\n({start}.*?)```", (ROOT / "docs/install.md").read_text(), re.S)[1]


@pytest.fixture
def release(cluster):
    cluster.scheduler.kill()
    with contextlib.ExitStack() as stack:
        yield Release(cluster, stack)


@needs_pods
def test_install_schedule_upgrade_and_uninstall(cluster, release):
    cluster.add(fleet.slices(1))
    notes = release.helm("install", "slicepack", CHART)
    assert f"kube-scheduler is {cluster.plane.version}" in notes
    old = release.run_new_pods(2)
    leader, standby = release.leader_and_standby()

    # Between them, these use every permission: nominate, bind, announce, evict and suspend.
    cluster.add(w.gang("first"), w.priority_class("high", 100), w.priority_class("higher", 200))
    cluster.wait_whole("first")
    [job] = cluster.add(w.job("job", w.tpu(priorityClassName="high"), backoffLimit=0))
    cluster.wait_whole("job")
    cluster.add(w.gang("urgent", w.tpu(priorityClassName="higher")))
    cluster.wait_whole("urgent")
    cluster.wait_pending("job")
    cluster.delete(job)
    cluster.wait_gone("job")
    cluster.add(w.gang("second"))
    cluster.wait_event("GangWaiting")
    for pod in old:
        assert metric(pod, "api_requests_total", code="403") == 0
    assert "forbidden" not in leader.containers["kube-scheduler"].log()

    def standby_is_warm():
        [seen] = fetch(standby.ports[8888], "/api/v1/slices").json()["slices"]
        return seen["gangs"] == [f"{cluster.namespace}/urgent"]

    until(standby_is_warm, "the standby to follow the cluster")
    for verb in ("create", "patch", "delete"):
        assert metric(leader, "api_requests_total", verb=verb) > 0
        assert metric(standby, "api_requests_total", verb=verb) == 0

    stored = StoredState(cluster.api, release.namespace)
    stored.wait_running("urgent")
    uid = stored.config_map()["metadata"]["uid"]
    release.helm("upgrade", "slicepack", CHART, values={"config": {"nominate": False}})
    [new] = release.run_new_pods(1)
    for pod in (standby, leader):
        pod.terminate()
        assert pod.containers["slicepack"].exit_code == 0
    until(lambda: release.leader() is new, "the new pod to lead")
    cluster.finish("urgent")
    cluster.wait_whole("second")
    assert not any(pod.nominated for pod in cluster.history("second"))

    assert "read the stored state" in new.containers["slicepack"].log()
    assert metric(new, "state_problem") == 0

    new.terminate()
    last = stored.config_map()
    assert last["metadata"]["uid"] == uid
    release.helm("rollback", "slicepack")
    release.helm("uninstall", "slicepack")
    assert stored.config_map() == last
    assert leftovers(cluster) == ""
    assert len(cluster.bound("second")) == 4


@needs_pods
def test_uninstalling_in_the_middle_of_an_eviction_leaves_nothing_suspended(cluster, release):
    cluster.add(fleet.slices(1), w.priority_class("high", 100))
    heartbeat = {"kind": "Lease", "metadata": {"name": "node", "namespace": "kube-node-lease"}}
    [heartbeat] = cluster.add(heartbeat)
    values = {"replicaCount": 1}
    release.helm("install", "slicepack", CHART, values=values)
    cluster.delete(heartbeat)
    [server] = release.run_new_pods(1)
    [job] = cluster.add(w.job("train", backoffLimit=0))
    cluster.wait_whole("train")
    cluster.kubelet.hold("train")
    cluster.add(w.gang("urgent", w.tpu(priorityClassName="high")))
    until(lambda: len(cluster.terminating("train")) == 4, "the victim's pods to be deleted")

    def hook_pods():
        pods = cluster.api.list("Pod", release.namespace)
        return [pod for pod in pods if pod["metadata"]["name"].startswith("slicepack-resume")]

    with ThreadPoolExecutor() as pool:
        uninstall = pool.submit(release.helm, "uninstall", "slicepack", "--timeout=1m")
        [hook] = until(hook_pods, "the hook's pod")
        server.broken.add("slicepack")
        server.containers["slicepack"].kill()
        assert cluster.read(job)["spec"]["suspend"]
        assert run_to_completion(cluster, hook) == "Resumed 1 workload.\n"
        uninstall.result()
    assert not cluster.read(job)["spec"]["suspend"]
    assert leftovers(cluster) == ""


@needs_pods
def test_a_dead_slicepack_costs_its_kube_scheduler_the_lease(cluster, release):
    cluster.add(fleet.slices(1))
    release.helm("install", "slicepack", CHART, values={"kubeScheduler": {"startupSeconds": 8}})
    release.run_new_pods(2)
    sick, healthy = release.leader_and_standby()
    first_run = release.holder()

    # The worst case: the standby is too slow, and the restarted kube-scheduler wins the Lease back.
    healthy.containers["kube-scheduler"].send(signal.SIGSTOP)
    sick.broken.add("slicepack")
    sick.containers["slicepack"].kill()
    cluster.add(w.job("train"))
    until(lambda: release.holder() not in ("", first_run), "kube-scheduler to be restarted")
    assert release.holder().startswith(sick.name)
    assert not cluster.bound("train")
    healthy.containers["kube-scheduler"].send(signal.SIGCONT)

    until(lambda: release.leader() is healthy, "the healthy replica to lead")
    cluster.wait_whole("train")
    stays(lambda: release.leader() is healthy, "the healthy replica leads", 1)


@needs_pods
class TestTwoStepUpgrade:
    @pytest.fixture
    def cluster(self):
        """After the first step. It has a control plane of its own, with nothing newer in etcd."""
        with ControlPlane() as plane:
            if plane.minor_version < 33:
                pytest.skip("/version tells the emulated version only from 1.33")
            plane.emulate(plane.minor_version - 1)
            with Cluster(plane, Slicepack(plane), KubeScheduler(plane), "two-step") as cluster:
                yield cluster

    def test_the_chart_schedules_and_reports_the_skew_at_each_step(self, cluster, release):
        def schedules(name):
            cluster.add(w.gang(name))
            return cluster.wait_whole(name)

        def skew(pod):
            def reported():
                text = fetch(pod.ports[9090], "/metrics").text
                return re.search(r"^slicepack_kubernetes_version_skew (\S+)", text, re.MULTILINE)

            return int(until(reported, "the skew")[1])

        minor = cluster.plane.minor_version
        cluster.add(fleet.slices(3))
        # Through kube-scheduler, which is what has to work.
        values = {"replicaCount": 1, "config": {"directBinding": False}}
        notes = release.helm("install", "slicepack", CHART, values=values)
        assert f"kube-scheduler emulates 1.{minor - 1}." in notes
        [old] = release.run_new_pods(1)
        assert schedules("between-the-steps")
        assert skew(old) == 0

        # A new slicepack spares us the minutes until the old one would ask for the version again.
        cluster.plane.emulate(minor)
        old.containers["slicepack"].kill()
        assert skew(old) == 1
        assert schedules("one-behind")

        notes = release.helm("upgrade", "slicepack", CHART, "--reset-then-reuse-values")
        assert f"kube-scheduler is {cluster.plane.version}" in notes
        [new] = release.run_new_pods(1)
        old.terminate()
        assert "--emulated-version" not in " ".join(new.containers["kube-scheduler"].command)
        assert schedules("after-both")
        assert skew(new) == 0


def test_the_admission_policy_sets_the_scheduler_in_chosen_namespaces_only(cluster, release):
    values = {
        "admissionPolicy": {"enabled": True, "namespaces": [cluster.namespace, release.namespace]},
        "networkPolicy": {"enabled": True, "metricsFrom": [{"namespaceSelector": {}}]},
        "monitoring": {"dashboard": {"enabled": True}},
        "config": {"schedulerName": "tpu"},
    }
    release.helm("install", "slicepack", CHART, values=values)

    def scheduler_of(pod, namespace=cluster.namespace):
        path = f"/api/v1/namespaces/{namespace}/pods?dryRun=All"
        return cluster.api.request("POST", path, pod)["spec"]["schedulerName"]

    plain = w.pod("plain", w.cpu(schedulerName=None))
    until(lambda: scheduler_of(plain) == "tpu", "the policy to take effect")
    assert scheduler_of(plain, "default") == "default-scheduler"
    assert scheduler_of(w.pod("other", w.cpu(schedulerName="volcano"))) == "volcano"

    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "1"}
    daemon = w.merged(plain, {"metadata": {"ownerReferences": [owner]}})
    bound = w.merged(plain, {"spec": {"nodeName": "somewhere"}})
    template = cluster.api.get("Deployment", "slicepack", release.namespace)["spec"]["template"]
    itself = w.pod("itself", template)
    assert scheduler_of(daemon) == scheduler_of(bound) == "default-scheduler"
    assert scheduler_of(itself, release.namespace) == "default-scheduler"


def test_the_account_can_only_suspend_workloads_and_delete_a_job_sets_jobs(cluster, release):
    custom.define(cluster, "JobSet", "PyTorchJob")
    job_set, *_ = cluster.add(
        custom.job_set("set", custom.part("slice")),
        custom.kubeflow_job("PyTorchJob", "torch", {"Worker": (2, w.cpu(gpus=8))}),
        w.annotated(w.job("job"), {"owner": "one"}),
        w.deployment("serve"),
    )
    cluster.add(played.child_jobs(job_set))
    release.helm("install", "slicepack", CHART)
    account = f"--as=system:serviceaccount:{release.namespace}:slicepack"

    def refusal(*arguments):
        try:
            cluster.kubectl(account, "--dry-run=server", *arguments)
        except AssertionError as error:
            return str(error)
        return ""

    def patching(name, change):
        return refusal("patch", name, "--type=merge", "-p", json.dumps(change))

    until(lambda: "a JobSet controls" in refusal("delete", "job/job"), "the policy to take effect")
    assert refusal("delete", "job/set-slice-0") == ""
    mark = {"metadata": {"annotations": {"status.slicepack.io/suspended-by": "slicepack"}}}
    for name, suspension, other in [
        ("job/job", {"suspend": True}, {"backoffLimit": 99}),
        ("jobset/set", {"suspend": True}, {"replicatedJobs": None}),
        ("pytorchjob/torch", {"runPolicy": {"suspend": True}}, {"runPolicy": {"backoffLimit": 9}}),
    ]:
        assert patching(name, mark | {"spec": suspension}) == ""
        assert "but suspend" in patching(name, {"spec": other})
        assert "labels" in patching(name, {"metadata": {"labels": {"a": "b"}}})
        assert "finalizers" in patching(name, {"metadata": {"finalizers": ["example.com/keep"]}})
        assert "own annotations" in patching(name, {"metadata": {"annotations": {"owner": "two"}}})
    assert "own annotations" in patching("job/job", {"metadata": {"annotations": {"owner": None}}})
    assert "forbidden" in patching("deployment/serve", mark)
    assert "forbidden" in refusal("delete", "jobset/set")


def test_the_plain_manifests_apply_under_the_guides_overlay(cluster, tmp_path):
    (tmp_path / "manifests").symlink_to(ROOT / "manifests")
    (tmp_path / "kustomization.yaml").write_text(from_the_guide("resources:"))
    cluster.kubectl("apply", "--namespace=", "--kustomize", str(tmp_path))

    pods = until(lambda: cluster.api.list("Pod", "slicepack-system"), "the Deployment's pods")
    slicepack, scheduler = pods[0]["spec"]["containers"]
    assert "MY_PROJECT" in slicepack["image"]
    assert scheduler["image"].endswith(":v1.33.5")
    assert slicepack["args"][-2:] == [
        "--lease=slicepack-system/slicepack",
        "--kube-scheduler-version=v1.33.5",
    ]


def test_the_guides_first_jobset_gets_two_whole_slices():
    nodes = yaml.safe_dump_all(fleet.slices(2))
    done = subprocess.run(
        [slicepack_program(), "simulate", "-f", "-", "-o", "json"],
        input=f"{nodes}---\n{from_the_guide('apiVersion: jobset')}",
        capture_output=True,
        text=True,
        check=True,
    )
    pods = json.loads(done.stdout)["pods"]
    assert len(pods) == 8 and len({(pod["gang"], pod["slice"]) for pod in pods}) == 2
