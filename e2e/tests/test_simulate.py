"""simulate, on what kubectl really prints."""

import json
import subprocess

from harness import fleet
from harness import workloads as w
from harness.process import child_environment
from harness.tools import ROOT, slicepack_program


def simulate(*arguments, stdin=""):
    command = [slicepack_program(), "simulate", *arguments]
    return subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=child_environment()
    )


def test_a_snapshot_predicts_what_the_scheduler_then_does(cluster, tmp_path):
    cluster.add(fleet.slices(2), fleet.tpu_pool("broken", hosts=3))
    cluster.start()
    cluster.add(w.job("running"))
    cluster.wait_whole("running")
    for name in ("running", "second", "third"):
        (tmp_path / f"{name}.json").write_text(json.dumps(w.job(name)))

    outputs = []
    for form in ("yaml", "json"):
        snapshot = cluster.kubectl("get", "nodes,pods", "-A", "--show-managed-fields", "-o", form)
        flags = ["-n", cluster.namespace, "-o", "json"]
        done = simulate("-f", "-", "-f", tmp_path, *flags, stdin=snapshot)
        assert done.returncode == 1, done.stderr
        assert "already in the input: Job running" in done.stderr
        outputs.append(json.loads(done.stdout)["pods"])
    assert outputs[0] == outputs[1]
    second, third = outputs[0][:4], outputs[0][4:]
    assert [(pod["node"], "2 are in use" in pod["reason"]) for pod in third] == [(None, True)] * 4

    cluster.add(w.job("second"))
    assert [pod["node"] for pod in second] == [pod.node for pod in cluster.wait_bound("second", 4)]


def test_the_exit_code_tells_success_from_bad_input():
    examples = ROOT / "manifests/examples"
    done = simulate("-f", examples / "fleet.yaml", examples / "jobset.yaml")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "8 of 8 pods placed.")

    done = simulate("-f", "-", stdin="kind: Pod\nmetadata: {}")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "slicepack: standard input:2: metadata.name is missing\n"
