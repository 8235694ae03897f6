"""simulate and serve place each example on the same nodes."""

import json

import pytest
import yaml

from harness import custom, played
from harness.commands import run
from harness.tools import ROOT
from harness.wait import until

EXAMPLES = ROOT / "manifests/examples"
PLAYED = {
    "JobSet": played.child_jobs,
    "LeaderWorkerSet": played.group_pods,
    "JAXJob": played.kubeflow_pods,
    "PyTorchJob": played.kubeflow_pods,
    "RayCluster": played.ray_pods,
}
CLUSTER_FIELD = {"RayJob": "rayClusterSpec", "RayService": "rayClusterConfig"}


def objects_in(path):
    content = yaml.safe_load(path.read_text())
    return content.get("items", [content])


def create(cluster, item):
    if field := CLUSTER_FIELD.get(item["kind"]):
        item = item | {"kind": "RayCluster", "spec": item["spec"][field]}
    if play := PLAYED.get(item["kind"]):
        custom.define(cluster, item["kind"])
        return cluster.add(play(*cluster.add(item)))
    return cluster.add(item)


def place(node):
    """kube-scheduler chooses among the nodes that slicepack finds as good as each other."""
    return "cpu" if node.startswith("cpu-") else node


@pytest.mark.parametrize("name", sorted({path.stem for path in EXAMPLES.iterdir()} - {"fleet"}))
def test_an_example_lands_where_simulate_says(cluster, name):
    files = [EXAMPLES / "fleet.yaml", EXAMPLES / f"{name}.yaml"]
    said = json.loads(run("simulate", "-o", "json", "-f", *files).stdout)["pods"]
    cluster.add(objects_in(files[0]))
    for item in objects_in(files[1]):
        create(cluster, item)
    cluster.start()

    until(lambda: len(cluster.bound()) == len(said), f"{len(said)} pods to be bound")
    nodes = sorted(place(pod.node) for pod in cluster.bound())
    assert nodes == sorted(place(pod["node"]) for pod in said)
    sizes = [len(gang["members"]) for gang in cluster.slicepack.gangs()]
    gangs = [pod["gang"] for pod in said if pod["gang"]]
    assert sorted(n for n in sizes if n > 1) == sorted(gangs.count(gang) for gang in set(gangs))
