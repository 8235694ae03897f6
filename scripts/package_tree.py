"""Installs build/slicepack into a folder, with no tie left to the environment that built it.

Usage: package_tree.py FOLDER. The package and the image are both made from this tree.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
ENVIRONMENT = Path(sys.prefix)
# Compiled into the program, so that no copied library stands for them.
HEADER_ONLY = {"cli11", "cpp-httplib", "nlohmann_json", "spdlog"}


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def forget_environment(binary: Path) -> None:
    """Points paths that the build wrote into a binary at the system instead.

    OpenSSL would otherwise seek its trusted roots and configuration in the builder's home folder.
    """

    def relocate(match: re.Match[bytes]) -> bytes:
        path = match[0].replace(prefix + b"/ssl", b"/etc/ssl").replace(prefix, b"/usr")
        return path.ljust(len(match[0]), b"\0")

    prefix = bytes(ENVIRONMENT)
    binary.write_bytes(re.sub(re.escape(prefix) + rb"[^\0]*", relocate, binary.read_bytes()))


def write_notices(libraries: set[str], folder: Path) -> None:
    """Lists the packages whose code is in the tree, and copies their licence texts."""
    folder.mkdir()
    lines = []
    for record in sorted((ENVIRONMENT / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        name = package["name"]
        if name in HEADER_ONLY or any(f"lib/{each}" in package["files"] for each in libraries):
            lines.append(f"{name} {package['version']}: {package['license']}\n")
            texts = Path(package.get("extracted_package_dir", "/nonexistent"), "info/licenses")
            if texts.is_dir():
                shutil.copytree(texts, folder / name)
    (folder / "README").write_text("".join(lines))


def main(tree: Path) -> None:
    if not (BUILD / "slicepack").exists():
        sys.exit("build/slicepack does not exist: run ./dev build first")
    run("cmake", "--install", BUILD, "--prefix", tree, "--strip")
    libraries = [path for path in (tree / "lib/slicepack").iterdir() if not path.is_symlink()]
    for library in libraries:
        run("strip", "--strip-unneeded", library)
        run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", library)
        forget_environment(library)
    forget_environment(tree / "bin/slicepack")
    write_notices({path.name for path in libraries}, tree / "share/doc/slicepack/third-party")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
