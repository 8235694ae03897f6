"""Runs clang-tidy on the named files, or on all that are built, and remembers which ones passed.

A pass is keyed on content: the file, the project's headers that it includes, its flags, the
configuration and clang-tidy's version. So every checkout on a machine shares the results.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slicepack/tidy"
INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


@functools.cache
def content(path: Path) -> bytes:
    return path.read_bytes()


def inputs(source: Path, flags: list[str]) -> set[Path]:
    """The source, the headers that it reaches through -I folders, and its .clang-tidy files."""
    folders = [Path(flag[2:]) for flag in flags if flag.startswith("-I")]
    found, unread = {source}, [source]
    while unread:
        file = unread.pop()
        for name in INCLUDE.findall(content(file)):
            candidates = ((folder / name.decode()).resolve() for folder in [file.parent, *folders])
            header = next((path for path in candidates if path.is_file()), None)
            if header and header.is_relative_to(ROOT) and header not in found:
                found.add(header)
                unread.append(header)
    settings = (folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT))
    return found | {path for path in settings if path.is_file()}


def key_of(source: Path, flags: list[str], version: str) -> str:
    words = [flag.replace(sys.prefix, "ENV").replace(str(ROOT), "ROOT") for flag in flags]
    digest = hashlib.sha256(json.dumps([version, words]).encode())
    for path in sorted(inputs(source, flags)):
        digest.update(f"\0{path.relative_to(ROOT)}\0".encode() + content(path))
    return digest.hexdigest()


def built_sources() -> dict[Path, list[str]]:
    """Each unit that is compiled, with its flags. Most are generated, and include one folder."""
    entries = json.loads((ROOT / "build/compile_commands.json").read_text())
    return {Path(entry["file"]).resolve(): shlex.split(entry["command"])[1:] for entry in entries}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev tidy", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="source files, or folders of them")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    sources = built_sources()
    chosen: set[Path] = set()
    for path in arguments.paths or [ROOT]:
        matches = {
            source
            for source, flags in sources.items()
            for file in inputs(source, flags)
            if file.suffix == ".cc" and file.is_relative_to(path.resolve())
        }
        if not matches:
            parser.error(f"{path} holds no source file that is built; name a .cc file or a folder")
        chosen |= matches

    # Only the line with the number: the others name this machine's processor.
    banner = subprocess.run(["clang-tidy", "--version"], check=True, capture_output=True, text=True)
    version = next(line for line in banner.stdout.splitlines() if "version" in line)
    marks = {source: CACHE / key_of(source, sources[source], version) for source in chosen}
    unchecked = sorted(source for source in chosen if not marks[source].exists())
    print(f"clang-tidy: {len(unchecked)} of {len(chosen)} files to check", flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)

    def passes(source: Path) -> bool:
        command = ["clang-tidy", "--quiet", "-p", str(ROOT / "build"), str(source)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            print(f"FAILED {source.relative_to(ROOT)}\n{done.stdout or done.stderr}", flush=True)
            return False
        # A file that was edited meanwhile has not been checked as it was read.
        if all(path.read_bytes() == content(path) for path in inputs(source, sources[source])):
            marks[source].touch()
        print(f"ok {source.relative_to(ROOT)}", flush=True)
        return True

    pool = ThreadPoolExecutor(arguments.jobs)
    try:
        return 0 if all(list(pool.map(passes, unchecked))) else 1
    finally:
        pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    sys.exit(main())
