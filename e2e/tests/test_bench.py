"""The benchmarks still run. Their figures are not judged here."""

import os
import subprocess
import sys

from bench import simulation
from harness.tools import ROOT


def test_every_row_runs_on_a_tiny_fleet():
    rows = ["backlog", "real", "live", "huge", "singles", "steered", "handover", "memory"]
    rows += ["hostile", "simulate", "jobs", "victim", "repair"]
    command = [sys.executable, "-m", "bench", "--scale=0.02", "--rounds=1", *rows]
    env = os.environ | {"PYTHONPATH": str(ROOT / "e2e")}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert sum(line.startswith("| ") and "×" in line for line in done.stdout.splitlines()) == 19
    assert done.stdout.count("CPU-s") == len(simulation.CASES)
