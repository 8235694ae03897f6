"""Puts small faults into a copy of the engine, and fails unless the simulation finds each.

The copy is built once, with every fault behind a switch that an environment variable sets.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIST = ROOT / "tests/chaos/mutants.toml"
COPY = ROOT / "build-mutants"
SWITCH = """#pragma once
#include <cstdlib>
inline bool is_mutant(int number) {
  static const int chosen = std::atoi(std::getenv("MUTANT"));
  return number == chosen;
}
"""


@dataclass(frozen=True)
class Mutant:
    fault: str
    file: str  # Under src/engine.
    right: str  # An expression that occurs once in that file.
    wrong: str


def mutated_files(mutants: list[Mutant]) -> dict[Path, str]:
    texts: dict[Path, str] = {}
    for number, mutant in enumerate(mutants):
        path = Path("src/engine", mutant.file)
        source = (ROOT / path).read_text()
        if source.count(mutant.right) != 1:
            sys.exit(f"{LIST.name}: `{mutant.right}` must occur once in {path}")
        text = texts.get(path, '#include "mutant.h"\n' + source)
        choice = f"(is_mutant({number}) ? ({mutant.wrong}) : ({mutant.right}))"
        texts[path] = text.replace(mutant.right, choice)
    return texts | {Path("src/mutant.h"): SWITCH}


def build(changed: dict[Path, str]) -> None:
    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listed, cwd=ROOT, text=True).splitlines()
    files = {Path(name): (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()}
    files |= {path: text.encode() for path, text in changed.items()}
    known = COPY / "files"
    if known.exists() and not set(known.read_text().splitlines()) <= set(names):
        shutil.rmtree(COPY)
    # Only what differs is written, so that the next build is short.
    for path, content in files.items():
        target = COPY / path
        if not target.exists() or target.read_bytes() != content:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
    known.write_text("\n".join(names))
    for command in (["--preset", "default"], ["--build", "build", "--target", "chaos"]):
        subprocess.run(["cmake", *command], cwd=COPY, check=True)


def first_violation(number: int, seeds: int) -> str | None:
    command = [str(COPY / "build/tests/chaos/chaos"), "--count", str(seeds)]
    with subprocess.Popen(
        command,
        env=os.environ | {"MUTANT": str(number)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as run:
        found = next((line.strip() for line in run.stdout or () if line.startswith("seed ")), None)
        run.kill()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only check that the list applies")
    parser.add_argument("--seeds", type=int, default=20_000, help="the most to try for each")
    parser.add_argument("words", nargs="*", help="try only the faults that have one of these")
    arguments = parser.parse_args()
    mutants = [Mutant(**entry) for entry in tomllib.loads(LIST.read_text())["mutant"]]
    changed = mutated_files(mutants)
    if arguments.check:
        return
    build(changed)
    chosen = [
        number
        for number, mutant in enumerate(mutants)
        if any(word in mutant.fault for word in arguments.words or [""])
    ]
    missed = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda number: first_violation(number, arguments.seeds), chosen)
        for number, violation in zip(chosen, results, strict=True):
            missed += violation is None
            print(f"{mutants[number].fault}: {violation or 'NOT FOUND'}", flush=True)
    print(f"{len(chosen) - missed} of {len(chosen)} faults were found")
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
