"""Where the programs are."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class HarnessError(Exception):
    """The cluster could not be set up; the message says what to do."""


def slicepack_program() -> Path:
    """The program under test: $SLICEPACK_BIN, or the default build."""
    path = Path(os.environ.get("SLICEPACK_BIN") or ROOT / "build/slicepack").resolve()
    if not path.is_file():
        raise HarnessError(f"{path} does not exist: run ./dev build")
    return path


def program(name: str) -> Path:
    """A program on PATH. Kubernetes' own come from $SLICEPACK_KUBE_BIN, if that is set."""
    folder = os.environ.get("SLICEPACK_KUBE_BIN") if name.startswith("kube") else None
    found = shutil.which(name, path=folder or None)
    if not found:
        raise HarnessError(f"{name} is not in {folder or 'PATH'}: run this through ./dev")
    return Path(found)
