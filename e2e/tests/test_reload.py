"""serve follows its configuration file, and says what is wrong with it."""

import json
import signal
from pathlib import Path

import pytest

from harness import commands, fleet
from harness import workloads as w
from harness.api import Object
from harness.cluster import Cluster
from harness.schedulers import Slicepack
from harness.wait import stays, until


def limited(chips: int, accelerator: str = fleet.V6E) -> Object:
    return {"teams": {"default": {"limit": {accelerator: chips}}}}


def limit_of(slicepack: Slicepack) -> float:
    return slicepack.metric("team_configured_chips", kind="limit")


def wait_limit(slicepack: Slicepack, chips: int) -> None:
    until(lambda: limit_of(slicepack) == chips, f"a limit of {chips}")


def mount(folder: Path, version: int, text: str) -> None:
    """As the kubelet updates a ConfigMap's volume."""
    data = folder / f"..{version}"
    data.mkdir()
    (data / "config.yaml").write_text(text)
    (folder / "..new").symlink_to(data.name)
    (folder / "..new").replace(folder / "..data")


def test_a_file_is_followed_however_it_is_replaced(
    cluster: Cluster, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    slicepack = cluster.slicepack
    path = tmp_path / "config.yaml"
    mount(tmp_path, 1, slicepack.config_text(limited(16)))
    path.symlink_to("..data/config.yaml")
    cluster.add(fleet.slices(2), w.gang("first"))
    monkeypatch.setattr(slicepack, "config_path", path)
    cluster.start(limited(16))
    cluster.wait_whole("first")
    cluster.add(w.gang("second"))
    cluster.wait_gang("second", "waiting", "limit of 16")

    mount(tmp_path, 2, slicepack.config_text(limited(32)))
    cluster.wait_whole("second")

    (tmp_path / "next").write_text(slicepack.config_text(limited(48)))
    (tmp_path / "next").replace(path)
    wait_limit(slicepack, 48)

    # Its first part is valid, and has a limit of 6.
    head, _, tail = slicepack.config_text(limited(64)).rpartition("4")
    with path.open("w") as file:
        print(head, end="", file=file, flush=True)
        stays(lambda: limit_of(slicepack) == 48, "a half-written file is not used", 2.5)
        file.write("4" + tail)
    wait_limit(slicepack, 64)
    slicepack.wait_metric("config_reloads_total", 3)
    assert cluster.evicted() == {}


def test_a_bad_file_changes_nothing_and_a_key_that_needs_a_restart_is_named(
    cluster: Cluster,
) -> None:
    slicepack = cluster.slicepack
    path = slicepack.config_path
    cluster.add(fleet.slices(1))
    cluster.start(limited(0))
    cluster.add(w.gang("waiter"))

    path.write_text("teams: {}\ngangs:\n  minRunTime: soon\n")
    until(lambda: f"{path}:3: gangs.minRunTime must be" in slicepack.log(), "the error")
    path.unlink()
    until(lambda: f"{path}: No such file" in slicepack.log(), "the error")
    slicepack.wait_metric("config_valid", 0)
    cluster.wait_gang("waiter", "waiting", "has a limit of 0")

    slicepack.reload(limited(16) | {"schedulerName": "other"})
    cluster.wait_whole("waiter")
    slicepack.wait_metric("config_valid", 1)
    slicepack.wait_metric("config_awaits_restart", 1, key="schedulerName")
    [warning] = [line for line in slicepack.log().splitlines() if "after a restart" in line]
    assert json.loads(warning)["keys"] == "schedulerName"


def test_an_empty_file_at_start_up_and_sighup_are_logged(cluster: Cluster) -> None:
    slicepack = cluster.slicepack
    cluster.start()
    slicepack.send(signal.SIGHUP)
    until(lambda: "SIGHUP is not needed" in slicepack.log(), "the line")
    assert slicepack.stop() == 0
    slicepack.config_path.write_text("# nothing\n")
    slicepack.start()
    assert "the configuration file is empty" in slicepack.log()


def test_an_accelerator_that_no_node_has_gets_a_warning(cluster: Cluster, tmp_path: Path) -> None:
    slicepack = cluster.slicepack
    cluster.add(fleet.slices(1))
    cluster.start(limited(16, "tpu-v6e"))

    def warnings() -> list[tuple[str, ...]]:
        lines = [json.loads(line) for line in slicepack.log().splitlines() if "no node has" in line]
        return [(each["team"], each["accelerator"], each["nearest"]) for each in lines]

    until(warnings, "the warning")
    cluster.stir()
    assert warnings() == [("default", "tpu-v6e", fleet.V6E)]

    scenario = tmp_path / "scenario.json"
    items = fleet.slices(1) + w.gang("job")
    scenario.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    notes = commands.run(
        "simulate", "-f", str(scenario), f"--config={slicepack.config_path}"
    ).stderr
    assert f"for tpu-v6e, which no node has; the nearest is {fleet.V6E}" in notes

    slicepack.reload(limited(16, "tpu-v6e-slices"))
    until(lambda: ("default", "tpu-v6e-slices", fleet.V6E) in warnings(), "the next warning")
