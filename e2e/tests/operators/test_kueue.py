"""The set-ups of docs/kueue.md, under the real Kueue."""

import re

import pytest
import yaml

from harness import custom, fleet
from harness import workloads as w
from harness.pods import APP
from harness.tools import ROOT
from harness.wait import until

OPERATORS = ("jobset", "lws", "kueue")
KUEUE = "kueue.x-k8s.io/"
QUEUES, JOB, TOPOLOGY = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/kueue.md").read_text(), re.S)
REQUIRES_A_POOL = {KUEUE + "podset-required-topology": fleet.POOL}


def set_up(cluster, with_topology=False):
    cluster.add(fleet.slices(2))
    cluster.start()
    documents = list(yaml.safe_load_all(QUEUES))
    if with_topology:
        documents = [each for each in documents if each["kind"] != "ResourceFlavor"]
        documents += yaml.safe_load_all(TOPOLOGY)
    cluster.kubectl("apply", "-f", "-", stdin=yaml.safe_dump_all(documents))


def job(name, with_topology=False, **spec):
    template = {"metadata": {"labels": {APP: name}}, "spec": spec}
    if with_topology:
        template = w.annotated(template, REQUIRES_A_POOL)
    return w.merged(
        yaml.safe_load(JOB), {"metadata": {"name": name}, "spec": {"template": template}}
    )


@pytest.mark.parametrize("with_topology", [False, True])
def test_an_urgent_job_starts_though_a_slice_is_broken(cluster, with_topology):
    set_up(cluster, with_topology)
    cluster.set_ready("pool-1-0", False)
    (low,) = cluster.add(job("low", with_topology))
    cluster.wait_whole("low")
    cluster.add(job("urgent", with_topology, priorityClassName="urgent"))
    assert cluster.wait_whole("urgent") == "pool-0"
    assert "suspended a workload" not in cluster.slicepack.log()

    cluster.finish("urgent")
    # Without a topology, the Job controller waits 80 s after the four pods that were deleted.
    cluster.wait_whole("low", timeout=150)
    assert cluster.read(low)["status"].get("failed") is None


def test_kueue_preempts_for_quota_and_slicepack_leaves_its_victim_suspended(cluster):
    set_up(cluster)
    victims = cluster.add(job("first"), job("second"))
    for name in ("first", "second"):
        cluster.wait_whole(name)
    cluster.add(job("urgent", priorityClassName="urgent"))
    cluster.wait_whole("urgent")
    cluster.stir()
    assert sorted(cluster.read(each)["spec"]["suspend"] for each in victims) == [False, True]
    assert list(cluster.evicted().values()) == [4]

    cluster.finish("urgent")
    until(lambda: len(cluster.bound("first", "second")) == 8, "the victim to be admitted again")


def test_a_multislice_job_set_follows_kueues_pins(cluster):
    set_up(cluster, with_topology=True)
    asks = {
        KUEUE + "podset-slice-required-topology": fleet.POOL,
        KUEUE + "podset-slice-size": 4,
    }
    slices = custom.part("slice", w.annotated(w.tpu(), asks), replicas=2)
    cluster.add(w.labelled(custom.job_set("train", slices), {KUEUE + "queue-name": "tpus"}))
    pods = cluster.wait_bound("train-slice", 8)
    assert [pod.raw["spec"]["nodeSelector"][fleet.HOSTNAME] for pod in pods] == [
        pod.node for pod in pods
    ]


def test_a_leader_worker_set_is_pinned_as_one_group(cluster):
    set_up(cluster, with_topology=True)
    template = w.annotated(w.tpu(), REQUIRES_A_POOL | {KUEUE + "podset-group-name": "group"})
    group = custom.leader_worker_set("serve", 4, template)
    templates = group["spec"]["leaderWorkerTemplate"]
    templates["leaderTemplate"] = templates["workerTemplate"]
    cluster.add(w.labelled(group, {KUEUE + "queue-name": "tpus"}))
    cluster.wait_whole("serve")
