"""Bookings, fair share, maxRuntime and the usage accounts."""

import csv
import json
import time
from datetime import UTC, datetime

import pytest

from harness import fleet
from harness import workloads as w
from harness.commands import as_admin, run
from harness.stored_state import StoredState, packed
from harness.wait import next_second, until

CHIPS = 16
DAY = 86_400_000


@pytest.fixture(autouse=True)
def namespaces(cluster):
    for name in ("red", "red-2", "blue"):
        cluster.add_namespace(f"{name}-{cluster.namespace}")


def teams(**red):
    blue = {"namespaces": ["blue-*"], "guaranteed": {fleet.V6E: 4 * CHIPS}}
    return {"teams": {"red": {"namespaces": ["red-*"]} | red, "blue": blue}}


def submit(cluster, owner, name, **spec):
    place = {"metadata": {"namespace": f"{owner}-{cluster.namespace}"}}
    return cluster.add([w.merged(pod, place) for pod in w.gang(name, w.tpu(**spec))])


def with_config(cluster):
    return [*as_admin(cluster), f"--config={cluster.slicepack.config_path}"]


def usage(*flags):
    return json.loads(run("usage", "-o", "json", *flags).stdout)["usage"]


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@pytest.mark.both_paths
def test_a_booking_drains_its_slice_for_its_start_and_shows_in_every_view(cluster):
    cluster.add(fleet.slices(1))
    launch = {"team": "red", "accelerator": fleet.V6E, "topology": "4x4", "slices": 1}

    def from_time(start):
        return teams() | {
            "bookings": {"launch": launch | {"start": stamp(start), "duration": "1h"}}
        }

    cluster.start(from_time(time.time() + 3600))
    submit(cluster, "blue", "owner", terminationGracePeriodSeconds=1)
    cluster.wait_whole("owner")
    submit(cluster, "red", "train")
    cluster.wait_gang("train", "waiting", "booking launch gives team red 1 such slice from")
    for source in ([f"--server={cluster.slicepack.url}"], with_config(cluster)):
        assert "BOOKED BY" in run("slices", *source).stdout
        assert "launch    red    tpu-v6e-slice   4x4        0/1" in run("top", *source).stdout
    assert not cluster.evicted()

    start = int(time.time()) + 12
    cluster.slicepack.reload(from_time(start))
    cluster.wait_whole("train")
    assert time.time() >= start - 6
    assert cluster.evicted() == {"owner": 4}
    cluster.slicepack.wait_metric("evictions_total", 4, cause="booking")
    cluster.slicepack.wait_metric("booking_slices", 1, booking="launch", state="used")
    explained = run("explain", "train", "-A", f"--server={cluster.slicepack.url}").stdout
    assert "red (booked)" in explained
    assert "launch" in explained


def test_a_light_user_goes_first_after_a_restart_and_is_told_why(cluster):
    cluster.add(fleet.slices(1))
    cluster.start(teams())
    running = submit(cluster, "red", "first")
    cluster.wait_whole("first")
    StoredState(cluster.api).wait("the use", lambda state: chips_in_use(state) == [CHIPS])
    submit(cluster, "red", "second")
    next_second()
    submit(cluster, "red-2", "mate")
    cluster.slicepack.restart()
    # Fair share forgets less than a chip-second.
    until(lambda: usage(*as_admin(cluster))[0]["chipHours"] * 3600 > CHIPS, "a second of use")
    cluster.wait_gang("second", "waiting", "2nd in line, behind newer gangs by fair share")
    assert "fair share" in run("explain", "mate", "-A", *with_config(cluster)).stdout
    cluster.delete(running)
    cluster.wait_whole("mate")


@pytest.mark.both_paths
def test_a_gang_past_max_runtime_gives_way_to_a_teammate(cluster):
    cluster.add(fleet.slices(1))
    cluster.start(teams(maxRuntime="3s"))
    submit(cluster, "red", "endless")
    cluster.wait_whole("endless")
    submit(cluster, "red-2", "next")
    cluster.wait_whole("next")
    cluster.slicepack.wait_metric("evictions_total", 4, cause="max_runtime")
    [row] = usage(f"--server={cluster.slicepack.url}", "-n", f"red-{cluster.namespace}")
    assert row["evictions"] == 1


def chips_in_use(state):
    return [use["chips"] for use in state.get("usage", {}).get("inUse", [])]


def test_usage_goes_on_through_crashes_and_is_the_same_from_either_source(cluster):
    cluster.add(fleet.slices(1))
    cluster.start(teams())
    submitted = time.time()
    pods = submit(cluster, "blue", "train")
    cluster.wait_whole("train")
    stored = StoredState(cluster.api)
    stored.wait("the use", lambda state: chips_in_use(state) == [CHIPS])
    whole = time.time()
    for _ in range(2):
        cluster.slicepack.kill()
        next_second()
        cluster.slicepack.start()
    until(lambda: cluster.slicepack.metric("chip_seconds_total", team="blue") > 0, "the counter")
    deleting = time.time()
    cluster.delete(pods)
    stored.wait("the end", lambda state: "inUse" not in state["usage"])
    ended = time.time()

    [row] = usage(*as_admin(cluster))
    assert usage(f"--server={cluster.slicepack.url}") == [row]
    assert (row["team"], row["accelerator"]) == ("blue", fleet.V6E)
    assert deleting - whole <= row["chipHours"] * 3600 / CHIPS <= ended - submitted
    assert row["guaranteedChipHours"] == row["chipHours"]
    [line] = csv.DictReader(run("usage", "-o", "csv", *as_admin(cluster)).stdout.splitlines())
    assert line["namespace"] == row["namespace"]
    assert float(line["chipHours"]) == pytest.approx(row["chipHours"], abs=1e-6)
    assert "is none of these" in run("usage", "--since=May", *as_admin(cluster), code=2).stderr
    assert "future" in run("usage", "--since=2100-01", *as_admin(cluster), code=2).stderr
    assert "is kept from" in run("usage", "--until=2020-01", *as_admin(cluster), code=2).stderr


def test_days_that_are_over_move_to_the_archive_and_count_once(cluster):
    now = int(time.time() * 1000)
    today = now - now % DAY
    row = {"namespace": "old", "accelerator": fleet.V6E, "borrowed": 3_600_000}
    days = [{"start": today - ago * DAY, "rows": [row]} for ago in (380, 40, 1)]
    stored = StoredState(cluster.api)
    for _ in range(2):
        stored.write(packed({"savedAt": now, "usage": {"countedTo": now, "days": days}}))
        assert usage(*as_admin(cluster))[0]["chipHours"] == 3
        cluster.start()
        stored.wait("the days to leave", lambda state: "days" not in state["usage"])
        assert usage(f"--server={cluster.slicepack.url}")[0]["chipHours"] == 3
        cluster.slicepack.stop()
    assert usage(*as_admin(cluster), "--since=60d")[0]["chipHours"] == 2
    assert usage(*as_admin(cluster), "--since=60d", "--until=10d")[0]["chipHours"] == 1
