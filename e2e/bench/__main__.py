"""Measures slicepack against kube-scheduler alone, on a real control plane with 4,992 nodes."""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from bench import rates
from bench.handover import handover
from bench.hostile import hostile
from bench.jobs import jobs, victim
from bench.memory import memory
from bench.repair import repair
from bench.report import Row, table
from bench.rig import Rig
from bench.simulation import simulation
from harness import console
from harness.control_plane import ControlPlane
from harness.tools import ROOT, HarnessError

# In the order that changes the fleet least. Memory is last, as it leaves the API server swollen.
CLUSTER_ROWS = {
    row.__name__: row
    for row in (
        victim,
        repair,
        rates.backlog,
        rates.real,
        rates.live,
        rates.huge,
        rates.singles,
        rates.steered,
        handover,
        hostile,
        jobs,
        memory,
    )
}
PROGRAM_ROWS = {
    "engine": "The engine alone, at 6,500 and 65,000 nodes.",
    "replay": "A week of arrivals through the engine, against simpler policies.",
}
SIMULATE = "simulate"


def parse() -> argparse.Namespace:
    known = {name: row.__doc__ for name, row in CLUSTER_ROWS.items()} | PROGRAM_ROWS
    known[SIMULATE] = simulation.__doc__
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:10}{text}" for name, text in known.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="what to measure (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each arm (default: 3)")
    parser.add_argument(
        "--scale", type=float, default=1, help="share of the full size (default: 1)"
    )
    parser.add_argument(
        "--direct-binding",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="slicepack's directBinding (default: on, as in the chart)",
    )
    parser.add_argument(
        "--against",
        type=Path,
        metavar="PROGRAM",
        help="compare the backlog with that of another build, such as the last release",
    )
    arguments = parser.parse_args()
    if arguments.against and not os.access(arguments.against, os.X_OK):
        parser.error(f"{arguments.against} is not a program")
    if unknown := set(arguments.rows) - set(known):
        parser.error(f"there is no row {min(unknown)}; choose from {', '.join(known)}")
    if arguments.rounds < 1 or not arguments.scale >= 0.01:
        parser.error("--rounds must be at least 1, and --scale at least 0.01")
    default = [] if arguments.against else list(known)
    arguments.rows = [name for name in known if name in (arguments.rows or default)]
    return arguments


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores ({model[1] if model else 'unknown'}), load {os.getloadavg()[0]:.1f}"


def measure_cluster(
    names: list[str], scale: float, rounds: int, direct: bool, against: Path | None
) -> None:
    rows: list[Row] = []
    with contextlib.ExitStack() as stack:
        plane = stack.enter_context(ControlPlane())
        rig = Rig(plane, scale, rounds, direct)
        stack.callback(rig.stop)
        # Whatever ends the run, what has been measured is not lost.
        stack.callback(lambda: print(f"\n{table(rows)}", flush=True) if rows else None)
        nodes = 16 * rig.scaled(312)
        print(f"Kubernetes {plane.version}, {nodes:,} nodes, {rounds} rounds, on {machine()}")
        plane.start(controllers=False)
        if against:
            rows += rates.backlog_against(rig, against.resolve())
        for name in names:
            print(f"\n{name}: {CLUSTER_ROWS[name].__doc__}", flush=True)
            began = time.monotonic()
            rig.reset()
            rows += CLUSTER_ROWS[name](rig)
            print(f"  ({time.monotonic() - began:.0f} s)", flush=True)


def run_program(name: str) -> None:
    path = ROOT / f"build/tests/bench/{name}_bench"
    print(f"\n{name}: {PROGRAM_ROWS[name]}", flush=True)
    if not path.exists():
        print(f"  skipped: {path.relative_to(ROOT)} is not built")
    elif code := subprocess.run([path]).returncode:
        raise HarnessError(f"{path.name} exited with {code}")


def main() -> int:
    arguments = parse()
    names = [name for name in arguments.rows if name in CLUSTER_ROWS]
    if names or arguments.against:
        measure_cluster(
            names, arguments.scale, arguments.rounds, arguments.direct_binding, arguments.against
        )
    for name in arguments.rows:
        if name in PROGRAM_ROWS:
            run_program(name)
    if SIMULATE in arguments.rows:
        print(f"\n{SIMULATE}: {simulation.__doc__}", flush=True)
        simulation(arguments.scale, arguments.rounds)
    return 0


sys.exit(console.run(main))
