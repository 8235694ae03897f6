"""The image, the tarball and `cmake --install`, each run away from the checkout and environment."""

import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from harness import fleet
from harness import workloads as w
from harness.chart_pod import can_run_pods
from harness.tools import ROOT, program

BARE = {"PATH": "/usr/bin:/bin"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout.strip()


def assert_stands_alone(tree):
    """The program in `tree` loads libraries only from there and from the system."""
    slicepack = tree / "bin/slicepack"
    assert run(slicepack, "--version", env=BARE, cwd="/").startswith("slicepack ")
    assert run("patchelf", "--print-rpath", slicepack) == "$ORIGIN/../lib/slicepack"
    for line in run("ldd", slicepack, env=BARE).splitlines():
        if "=>" in line:
            assert line.split()[2].startswith((str(tree), "/lib", "/usr/lib")), line
    plugin = run(program("kubectl"), "slicepack", "--version", env={"PATH": str(tree / "bin")})
    assert plugin.startswith("slicepack ")


def assert_names_no_build_path(tree):
    for path in tree.rglob("*"):
        if path.is_file():
            content = path.read_bytes()
            assert sys.prefix.encode() not in content and bytes(ROOT) + b"/" not in content, path


@pytest.mark.skipif(not can_run_pods(), reason="user namespaces are not allowed here")
def test_the_image_schedules_a_gang_from_its_layers_alone(cluster, tmp_path):
    image = Path(run(ROOT / "scripts/image.sh", tmp_path))
    run("crane", "validate", "--tarball", image)
    assert image.stat().st_size < 20e6

    root = tmp_path / "root"
    with tarfile.open(image) as archive:
        [manifest] = json.load(archive.extractfile("manifest.json"))
        settings = json.load(archive.extractfile(manifest["Config"]))
        for name in manifest["Layers"]:
            with tarfile.open(fileobj=archive.extractfile(name)) as layer:
                assert all(each.mode & 0o004 for each in layer), "a non-root user cannot read it"
                layer.extractall(root, filter="data")
    config = settings["config"]
    assert (settings["os"], config["User"]) == ("linux", "65532:65532")
    assert_names_no_build_path(root)

    account = root / "var/run/secrets/kubernetes.io/serviceaccount"
    account.mkdir(parents=True)
    (account / "token").write_text(cluster.plane.credentials.tokens["slicepack"])
    shutil.copy(cluster.plane.credentials.ca, account / "ca.crt")
    cluster.add(fleet.slices(1))
    cluster.start()
    slicepack = cluster.slicepack
    listeners = [flag for flag in slicepack.command if "listen=" in flag]
    slicepack.command = [
        *("env", "-i", *config["Env"], "KUBERNETES_SERVICE_HOST=127.0.0.1"),
        f"KUBERNETES_SERVICE_PORT={cluster.plane.port}",
        *(str(program("unshare")), "--map-user=65532", "--map-group=65532", f"--root={root}"),
        # By name, as the chart does.
        *(Path(config["Entrypoint"][0]).name, *config["Cmd"], *listeners),
    ]
    slicepack.restart()
    cluster.add(w.job("train"))
    cluster.wait_whole("train")


def test_the_built_program_seeks_no_library_in_the_working_directory():
    assert all(run("patchelf", "--print-rpath", ROOT / "build/slicepack").split(":"))


def test_the_tarball_schedules_a_gang_wherever_it_is_unpacked(cluster, tmp_path):
    tarball = Path(run(ROOT / "scripts/package.sh", tmp_path))
    checksum = Path(f"{tarball}.sha256").read_text().split()
    assert checksum == [hashlib.sha256(tarball.read_bytes()).hexdigest(), tarball.name]
    with tarfile.open(tarball) as archive:
        archive.extractall(tmp_path / "elsewhere", filter="data")
    [tree] = (tmp_path / "elsewhere").iterdir()

    assert_stands_alone(tree)
    assert_names_no_build_path(tree)
    shared = tree / "share/slicepack"
    assert (shared / "charts/slicepack/Chart.yaml").exists()
    assert (tree / "share/doc/slicepack/CHANGELOG.md").exists()
    assert "openssl" in (tree / "share/doc/slicepack/third-party/README").read_text()

    cluster.add(fleet.slices(1))
    cluster.start()
    slicepack = cluster.slicepack
    bare = ["env", "-i", "--chdir=/", f"PATH={tree / 'bin'}"]
    slicepack.command = [*bare, "slicepack", *slicepack.command[1:]]
    slicepack.restart()
    cluster.add(w.job("train"))
    assert cluster.wait_whole("train") == "pool-0"
    assert "<html" in slicepack.call("/").text
    loaded = Path(f"/proc/{slicepack.pid}/maps").read_text()
    assert str(tree / "bin/slicepack") in loaded
    assert sys.prefix not in loaded and f"{ROOT}/" not in loaded


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_clone_builds_and_installs(tmp_path):
    """It builds what is committed; ccache makes that quick once the checkout has been built."""
    clone = tmp_path / "clone"
    run("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
    run("cmake", "--preset=default", "-DSLICEPACK_TESTS=OFF", cwd=clone)
    run("cmake", "--build", "build", "--parallel=2", cwd=clone)
    run("cmake", "--install", "build", "--prefix", tmp_path / "installed", cwd=clone)
    shutil.rmtree(clone)
    assert_stands_alone((tmp_path / "installed").rename(tmp_path / "moved"))
