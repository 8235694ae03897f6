"""./dev on a machine that has none of the tools, and the checks behind ./dev lint."""

import functools
import hashlib
import http.server
import json
import os
import platform
import shutil
import subprocess
import sys
import threading

import pytest

from harness.tools import ROOT

ASSET = "micromamba-linux-" + {"x86_64": "64"}.get(platform.machine(), platform.machine())

# Stands in for any installer: it notes its arguments and makes the prefix.
INSTALLER = b"""#!/bin/bash
echo "${0##*/} $*" >>"$HOME/calls"
[[ ! -e $HOME/offline ]] || { echo "no network"; exit 1; }
while [[ $1 != --prefix ]]; do shift; done
mkdir -p "$2/conda-meta"
"""

BASICS = (
    "bash cat chmod curl dirname flock head mkdir mktemp mv readlink realpath rm sha256sum uname"
)


class Machine:
    """A checkout, an empty home, a PATH of basic commands, and a local micromamba release."""

    def __init__(self, folder, url):
        self.checkout, self.home, self.bin = folder / "my clone", folder / "home", folder / "bin"
        for each in (self.checkout / "scripts", self.home, self.bin):
            each.mkdir(parents=True)
        for name in ("dev", "environment.yml", "scripts/environment.sh"):
            shutil.copy(ROOT / name, self.checkout / name)
        for name in [*BASICS.split(), "printenv"]:
            (self.bin / name).symlink_to(shutil.which(name))
        self.release = folder / "release"
        (self.release / ASSET).write_bytes(INSTALLER)
        (self.release / f"{ASSET}.sha256").write_text(hashlib.sha256(INSTALLER).hexdigest())
        self.env = {"HOME": self.home, "PATH": self.bin, "SLICEPACK_MICROMAMBA_RELEASE": url}

    def dev(self, *arguments):
        command = [self.checkout / "dev", *(arguments or ("run", "printenv", "PATH"))]
        return subprocess.run(command, env=self.env, cwd=self.home, capture_output=True, text=True)

    def calls(self):
        log = self.home / "calls"
        lines = log.read_text().splitlines() if log.exists() else []
        return [line.partition(" --prefix")[0] for line in lines]


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "release").mkdir()
    handler = functools.partial(
        http.server.SimpleHTTPRequestHandler, directory=tmp_path / "release"
    )
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield Machine(tmp_path, f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


def test_micromamba_is_downloaded_and_installs_once_per_environment_file(machine):
    done = machine.dev()
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(f"{machine.checkout}/.env/bin:")

    shutil.rmtree(machine.release)
    assert machine.dev().stderr == ""
    assert machine.calls() == ["micromamba create"]

    with (machine.checkout / "environment.yml").open("a") as file:
        file.write("  - jq\n")
    assert machine.dev().returncode == 0
    assert machine.calls() == ["micromamba create", "micromamba install"]


@pytest.mark.parametrize(
    ("file", "content", "error"),
    [
        (ASSET, INSTALLER[:-9], "not the published one"),
        (f"{ASSET}.sha256", b"", "not the published one"),
        (f"{ASSET}.sha256", None, "could not download"),
    ],
    ids=["cut short", "empty checksum", "no checksum"],
)
def test_an_unverified_download_is_neither_run_nor_kept(machine, file, content, error):
    (machine.release / file).unlink()
    if content is not None:
        (machine.release / file).write_bytes(content)
    done = machine.dev()
    assert done.returncode == 1
    assert error in done.stderr
    assert machine.calls() == []
    assert [path.name for path in machine.home.rglob("*") if path.is_file()] == ["install.lock"]


@pytest.mark.parametrize("call", ["micromamba create", "mamba env create", "conda env create"])
def test_an_installer_on_path_is_used(machine, call):
    shutil.rmtree(machine.release)
    installer = machine.bin / call.split()[0]
    installer.write_bytes(INSTALLER)
    installer.chmod(0o755)
    machine.env["SLICEPACK_ENV"] = machine.home / "elsewhere"
    assert machine.dev().stdout.startswith(f"{machine.home}/elsewhere/bin:")
    assert machine.calls() == [call]


def test_a_failed_install_says_why_and_is_tried_again(machine):
    (machine.home / "offline").touch()
    done = machine.dev()
    assert done.returncode == 1
    assert "no network" in done.stderr
    (machine.home / "offline").unlink()
    assert machine.dev().returncode == 0
    assert len(machine.calls()) == 2


def test_help_and_a_mistyped_command_install_nothing(machine):
    assert "demo [--keep" in machine.dev("--help").stdout
    assert 'no command "biuld"' in machine.dev("biuld").stderr
    assert machine.calls() == []


def test_a_tidy_pass_is_shared_by_checkouts_until_an_input_changes(tmp_path):
    def tidy(name, header="int twice(int);", flags="", checks="modernize-use-nullptr"):
        root = tmp_path / name
        source = root / "src/a.cc"
        command = f"g++ -I{root}/src {flags} -c {source}"
        files = {
            "scripts/tidy.py": (ROOT / "scripts/tidy.py").read_text(),
            ".clang-tidy": f"Checks: '-*,{checks}'\nWarningsAsErrors: '*'\nHeaderFilterRegex: src",
            "src/a.cc": '#include "outer.h"',
            "src/outer.h": '#include "inner.h"',
            "src/inner.h": header,
            "build/compile_commands.json": json.dumps(
                [{"directory": str(root), "command": command, "file": str(source)}]
            ),
        }
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text + "\n")
        env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        script = [sys.executable, root / "scripts/tidy.py"]
        done = subprocess.run(script, env=env, capture_output=True, text=True)
        return done.returncode, "1 of 1 files" in done.stdout

    passed, remembered, failed = (0, True), (0, False), (1, True)
    assert tidy("first") == passed
    assert tidy("second") == remembered
    assert tidy("second", flags="-DX") == passed
    assert tidy("second", checks="modernize-use-override") == passed
    assert tidy("second", header="int* const none = 0;") == failed
    assert tidy("second", header="int* const none = 0;") == failed


@pytest.mark.parametrize(
    ("includes", "fault"),
    [
        ({"engine/handoff/a.h": "engine/schedule/b.h", "engine/schedule/b.h": "vector"}, ""),
        (
            {"engine/schedule/b.cc": "engine/handoff/a.h", "engine/handoff/a.h": "vector"},
            "but engine/schedule/ comes before engine/handoff/",
        ),
        (
            {"engine/schedule/b.cc": "../handoff/a.h", "engine/handoff/a.h": "vector"},
            "but engine/schedule/ comes before engine/handoff/",
        ),
        ({"model/a.h": "kube/b.h", "kube/b.h": "vector"}, "but model/ comes before kube/"),
        (
            {
                "engine/schedule/a.cc": "engine/schedule/b.h",
                "engine/schedule/a.h": "vector",
                "engine/schedule/b.h": "engine/schedule/a.h",
            },
            "these include each other",
        ),
        ({"plugins/a.h": "vector"}, "plugins/a.h is in no layer"),
        ({"engine/teams/a.h": "vector"}, "engine/teams/a.h is in no layer"),
    ],
)
def test_lint_keeps_includes_in_the_order_of_layers_and_modules(tmp_path, includes, fault):
    for name, included in includes.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{included}"\n')
    command = [sys.executable, ROOT / "scripts/layers.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == bool(fault) and fault in done.stderr
