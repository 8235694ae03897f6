"""Fails on an #include that goes against the order of layers and modules, or closes a cycle."""

import argparse
import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)

# A file belongs to the longest entry that its path starts with, and may include only that entry
# and those before it. docs/architecture.md explains the order.
ORDER = (
    "model/",
    "document/",
    "selector/",
    "workload/",
    "placement/",
    "engine/",
    "engine/core/",
    "engine/cache/",
    "engine/gangs/",
    "engine/ledger/",
    "engine/commit/",
    "engine/workloads/",
    "engine/state/",
    "engine/schedule/",
    "engine/usage/",
    "engine/capacity/",
    "engine/direct/",
    "engine/status/",
    "engine/handoff/",
    "engine/router.",
    "engine/engine.cc",
    "kube/decoding/",
    "kube/",
    "kube/access/",
    "kube/reading/",
    "kube/writing/",
    "kube/state/",
    "extender/",
    "report/",
    "simulate/",
    "cli/",
)


def part_of(file: str) -> str | None:
    """Where a layer is divided, each of its folders must have its own place in the order."""
    part = max((part for part in ORDER if file.startswith(part)), key=len, default=None)
    divided = part is not None and sum(other.startswith(part) for other in ORDER) > 1
    return None if divided and "/" in file.removeprefix(part or "") else part


def includes_under(source: Path) -> dict[str, list[str]]:
    """Each C++ file, with the project's files that it includes, all relative to `source`."""
    found: dict[str, list[str]] = {}
    for path in sorted([*source.rglob("*.h"), *source.rglob("*.cc")]):
        names = INCLUDE.findall(path.read_text())
        candidates = ((folder / n).resolve() for n in names for folder in (source, path.parent))
        found[str(path.relative_to(source))] = [
            str(file.relative_to(source))
            for file in candidates
            if file.is_file() and file.is_relative_to(source)
        ]
    return found


def against_the_order(includes: dict[str, list[str]]) -> Iterator[str]:
    for file, names in includes.items():
        own = part_of(file)
        if own is None:
            yield f"{file} is in no layer: add its folder to ORDER in scripts/layers.py"
            continue
        for name in names:
            other = part_of(name)
            if other is not None and ORDER.index(other) > ORDER.index(own):
                yield f"{file} includes {name}, but {own} comes before {other}"


def cycles(includes: dict[str, list[str]]) -> Iterator[str]:
    """A header and its source file count as one module."""
    graph: graphlib.TopologicalSorter[Path] = graphlib.TopologicalSorter()
    for file, names in includes.items():
        module = Path(file).with_suffix("")
        graph.add(module, *sorted({Path(name).with_suffix("") for name in names} - {module}))
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        yield "these include each other: " + " -> ".join(map(str, reversed(error.args[1])))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the src/ folder")
    includes = includes_under(parser.parse_args().source.resolve())
    faults = [*against_the_order(includes), *cycles(includes)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
