"""Calls that kube-scheduler would never make."""

import pytest

from harness import fleet
from harness import workloads as w

MALFORMED = [
    b"",
    b"{",
    b"[]",
    b"\xff\xfe",
    b'{"Pod": 7, "PodName": 7}',
    b'{"Pod": null, "NodeNames": "pool-0-0"}',
]


@pytest.mark.smoke
def test_a_malformed_request_gets_a_clear_error_and_changes_nothing(cluster):
    cluster.add(fleet.slices(2))
    cluster.start()
    cluster.add(w.gang("before"))
    cluster.wait_whole("before")
    cluster.wait_gang("before", "running")
    state = cluster.slicepack.gangs(), cluster.slicepack.slices()

    for verb in ("/filter", "/prioritize", "/bind", "/preempt"):
        for body in MALFORMED:
            reply = cluster.slicepack.call(verb, body)
            assert reply.status == 400, (verb, body, reply)
            assert len(reply.text.split()) >= 3, (verb, body, reply)

    assert (cluster.slicepack.gangs(), cluster.slicepack.slices()) == state
    cluster.add(w.gang("after"))
    cluster.wait_whole("after")


def test_bind_refuses_a_node_that_no_filter_reply_allowed(cluster):
    cluster.add(fleet.tpu_pool("broken", hosts=3))
    cluster.start()
    cluster.add(w.gang("train"))
    pod = cluster.wait_pending("train")[0]
    call = {"PodName": pod.name, "PodNamespace": pod.namespace, "PodUID": pod.uid}
    assert cluster.slicepack.call("/bind", call | {"Node": "broken-0"}).json()["Error"]
    cluster.stir()
    assert cluster.ever_bound("train") == set()
