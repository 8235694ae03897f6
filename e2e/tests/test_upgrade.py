"""What earlier releases stored still opens. stored/v1alpha1 is as commit 0a71aab shipped it."""

from pathlib import Path

import pytest
import yaml

from harness import fleet, operators
from harness import workloads as w
from harness.helm import render

STORED = Path(__file__).parent / "stored/v1alpha1"


def stored(name):
    return yaml.safe_load((STORED / name).read_text())


def config_from_values():
    [config_map] = [each for each in render(stored("values.yaml")) if each["kind"] == "ConfigMap"]
    return yaml.safe_load(config_map["data"]["slicepack.yaml"])


def as_bound(pod, gang, node):
    """With all that the first release wrote on a pod."""
    notes = {"assigned-gang": gang, "assigned-slice": "pool-1", "wake": f"{node}/1767225600000-1"}
    pod = w.annotated(pod, {f"slicepack.io/{key}": value for key, value in notes.items()})
    return w.merged(pod, {"spec": {"nodeName": node}})


@pytest.mark.parametrize("source", ["file", "values"])
def test_a_gang_that_the_first_release_half_bound_is_completed_in_its_slice(cluster, source):
    members = operators.job_pods("train", w.tpu())
    gang = "Job:" + members[0]["metadata"]["ownerReferences"][0]["uid"]
    begun = [as_bound(pod, gang, f"pool-1-{rank}") for rank, pod in enumerate(members[:2])]
    cluster.add(fleet.slices(2), begun, members[2:])

    cluster.start(stored("config.yaml") if source == "file" else config_from_values())

    assert cluster.wait_whole("train") == "pool-1"
    assert {pod.annotations["slicepack.io/assigned-gang"] for pod in cluster.pods()} == {gang}
