"""Each module here has a control plane of its own, with the real operators that it names."""

import pytest

from harness import real_operators
from harness.control_plane import ControlPlane
from harness.schedulers import KubeScheduler, Slicepack


@pytest.fixture(scope="module")
def plane(request):
    if not real_operators.folder():
        pytest.skip(f"${real_operators.VARIABLE} names no folder; see docs/contributors.md")
    with ControlPlane() as plane:
        real_operators.run(plane, *request.module.OPERATORS)
        yield plane


@pytest.fixture(scope="module")
def schedulers(plane):
    scheduler = KubeScheduler(plane)
    yield Slicepack(plane), scheduler
    scheduler.kill()
