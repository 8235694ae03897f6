"""simulate, on what kubectl really prints."""

import json
import os
import subprocess

import pytest
import yaml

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


def test_preempt_predicts_whom_the_scheduler_then_evicts(cluster, tmp_path):
    cluster.add(fleet.slices(2))
    cluster.start()
    cluster.add(w.priority_class("middle", 10), w.priority_class("high", 100))
    cluster.add(w.job("spare"), w.job("dear", w.tpu(priorityClassName="middle")))
    spare = cluster.wait_whole("spare")
    cluster.wait_whole("dear")
    urgent = w.job("urgent", w.tpu(priorityClassName="high"))
    (tmp_path / "urgent.json").write_text(json.dumps(urgent))
    snapshot = cluster.kubectl("get", "nodes,pods,pdb,priorityclasses", "-A", "-o", "json")
    flags = ["-f", "-", "-f", tmp_path, "-n", cluster.namespace, "-o", "json"]

    without = simulate(*flags, stdin=snapshot)
    assert (without.returncode, list(json.loads(without.stdout))) == (1, ["pods"])
    done = simulate(*flags, "--preempt", stdin=snapshot)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert [(each["gang"], each["cause"]) for each in result["evictions"]] == [
        ("spare", "preemption")
    ] * 4
    assert {pod["slice"] for pod in result["pods"]} == {spare}

    cluster.add(urgent)
    assert cluster.wait_whole("urgent") == spare


@pytest.mark.parametrize("slices", [0, 1], ids=["waiting", "placed"])
def test_the_json_says_what_is_not_modelled(slices):
    iscsi = {"targetPortal": "disk.example.invalid", "iqn": "iqn.2025-01.invalid.example", "lun": 0}
    odd = w.gang("odd", w.tpu(volumes=[{"name": "data", "iscsi": iscsi}]))
    objects = [*fleet.cpu_pool("cpu", 1), *fleet.slices(slices), w.pod("plain"), *odd]
    done = simulate("-f", "-", "-o", "json", stdin=yaml.safe_dump_all(objects))
    said = {pod["name"]: pod["notModelled"] for pod in json.loads(done.stdout)["pods"]}
    assert (said["plain"], said["odd-0"]) == (None, 'it has a volume of the type "iscsi"')


def peak_bytes_of_simulate(path):
    """Its exit code, and the most memory that it took."""
    command = [slicepack_program(), "simulate", "-f", path]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=child_environment())
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return child.returncode, usage.ru_maxrss * 1024


def test_a_file_past_the_limit_is_refused_unread(tmp_path, capfd):
    path = tmp_path / "sparse.yaml"
    path.touch()
    os.truncate(path, 2**31 + 1)
    code, peak = peak_bytes_of_simulate(path)
    assert (code, capfd.readouterr().err) == (
        2,
        f"slicepack: {path}: the file is over 2Gi bytes long\n",
    )
    assert peak < 2**30


def test_the_exit_code_tells_success_from_bad_input():
    examples = ROOT / "manifests/examples"
    done = simulate("-f", examples / "fleet.yaml", examples / "jobset.yaml")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "8 of 8 pods placed.")

    done = simulate("-f", "-", stdin="kind: Pod\nmetadata: {}")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "slicepack: standard input:2: metadata.name is missing\n"
