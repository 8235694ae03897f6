"""Helm, on this project's chart."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import yaml

from harness.api import Object
from harness.process import child_environment
from harness.tools import ROOT, program

CHART = ROOT / "charts/slicepack"


class HelmError(Exception):
    pass


def helm(*arguments: str | Path, kubeconfig: Path, values: Object | None = None) -> str:
    """Runs Helm with none of the user's own settings, plugins or caches."""
    command = [program("helm"), *arguments, f"--kubeconfig={kubeconfig}"]
    with tempfile.TemporaryDirectory() as home:
        inherited = child_environment().items()
        env = {key: text for key, text in inherited if not key.startswith(("HELM_", "XDG_"))}
        done = subprocess.run(
            command + (["--values=-"] if values else []),
            input=yaml.safe_dump(values),
            capture_output=True,
            text=True,
            env=env | {"HOME": home},
        )
    if done.returncode:
        raise HelmError(done.stderr)
    return done.stdout


def render(
    values: Object | None = None,
    *,
    release: str = "slicepack",
    namespace: str = "sched",
    version: str = "v1.34.3",
    served: Sequence[str] = (),
) -> list[Object]:
    """The chart's objects, without a cluster. `served` is its kinds, as GROUP/VERSION/KIND."""
    flags = [f"--namespace={namespace}", f"--kube-version={version}"]
    flags += [f"--api-versions={kind}" for kind in served]
    text = helm("template", release, CHART, *flags, kubeconfig=Path("/dev/null"), values=values)
    return [item for item in yaml.safe_load_all(text) if item]
