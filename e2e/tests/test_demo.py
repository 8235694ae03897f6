"""./dev demo, from the point where the program is built."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness.tools import ROOT, program
from harness.wait import TIMEOUT


@pytest.fixture
def demo(tmp_path):
    """Starts the demo with scratch folders of its own; afterwards nothing of it may be left."""
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    folders = {"TMPDIR": scratch, "XDG_CACHE_HOME": tmp_path, "PYTHONPATH": ROOT / "e2e"}
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "demo", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started.append(subprocess.Popen(command, env={**os.environ, **folders}, text=True, **pipes))
        return started[-1]

    yield start
    left = list(scratch.iterdir()), processes_using(scratch)
    for process in started:
        process.terminate()
    start("--stop").wait()
    assert left == ([], [])


def processes_using(folder):
    def command_line(path):
        try:
            return path.read_text(errors="replace")
        except OSError:
            return ""

    lines = map(command_line, Path("/proc").glob("[0-9]*/cmdline"))
    return [line for line in lines if str(folder) in line]


def output_of(process):
    text = process.communicate(timeout=3 * TIMEOUT)[0]
    assert process.returncode == 0, text
    return text


def test_the_demo_draws_both_results(demo):
    text = output_of(demo())
    assert "split over" in text
    assert len(set(re.findall(r"whole on (slice-\d)$", text, re.MULTILINE))) == 4
    assert len(re.findall(r"(\[[A-E]  \]) \1 \1 \1$", text, re.MULTILINE)) == 4
    assert "on TPU hosts" in text
    assert "6 of 6 on CPU nodes" in text
    assert "needs one whole v6e 4x4 slice" in text
    assert "\033" not in text
    assert all(len(line) <= 100 for line in text.splitlines())


def test_keep_leaves_the_cluster_up_until_stop(demo, tmp_path):
    text = output_of(demo("--keep"))
    kubeconfig = re.search(r"KUBECONFIG=(\S+)", text)[1]
    kubectl = [program("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={tmp_path}/kubectl"]
    assert subprocess.check_output([*kubectl, "get", "jobs", "-o", "name"]).count(b"\n") == 5
    assert "still running" in demo("--keep").communicate()[0]
    assert "stopped" in output_of(demo("--stop"))
    assert "No kept demo" in output_of(demo("--stop"))


@pytest.mark.parametrize("arguments", [[], ["--keep"]], ids=["plain", "keep"])
def test_ctrl_c_cleans_up(demo, arguments):
    process = demo(*arguments)
    assert any("Adding the nodes" in line for line in process.stdout)
    process.send_signal(signal.SIGINT)
    rest = process.stdout.read()
    assert process.wait() == 130
    assert "Interrupted" in rest
    assert "Traceback" not in rest
