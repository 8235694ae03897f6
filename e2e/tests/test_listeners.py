"""Oversized requests and slow clients, on both listeners."""

import contextlib
import resource
import socket

import pytest

from harness import fleet
from harness import workloads as w
from harness.wait import TIMEOUT
from harness.web import fetch

MIB = 2**20
SLOW_CLIENTS = {
    "idle": b"",
    "half a line": b"GET /hea",
    "half the headers": b"GET /healthz HTTP/1.1\r\nX-Slow: ",
    "kept alive": b"GET /healthz HTTP/1.1\r\n\r\n",
    "half a body": b"POST /filter HTTP/1.1\r\nContent-Length: 99\r\n\r\n{",
    "never reading": b"GET /metrics HTTP/1.1\r\n\r\n" * 8 + b"GET / HTTP/1.1\r\n\r\n" * 8,
}


def connect(port):
    client = socket.socket()
    client.settimeout(TIMEOUT)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    client.connect(("127.0.0.1", port))
    return client


def test_a_route_without_a_body_refuses_one_unread(cluster):
    cluster.start()
    slicepack = cluster.slicepack
    before = slicepack.memory_bytes(peak=True)
    routes = [(slicepack.metrics_port, path) for path in ("/healthz", "/readyz", "/metrics")]
    routes += [(slicepack.port, path) for path in ("/", "/api/v1/gangs", "/api/v1/slices")]
    chunk = b"%x\r\n%s\r\n" % (MIB, b"x" * MIB)
    for port, path in routes:
        with connect(port) as client:
            client.sendall(f"GET {path} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n".encode())
            with contextlib.suppress(ConnectionError):
                for _ in range(95):
                    client.sendall(chunk)
                client.sendall(b"0\r\n\r\n")
            assert client.recv(12) == b"HTTP/1.1 413"
    assert slicepack.memory_bytes(peak=True) - before < 16 * MIB


def test_slow_clients_keep_nobody_out(cluster):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    cluster.add(fleet.slices(len(SLOW_CLIENTS)))
    # That leaves the extender 260 connections.
    cluster.start(flags=["--max-barrier=4"])
    slicepack = cluster.slicepack
    for number, (kind, sent) in enumerate(SLOW_CLIENTS.items()):
        with contextlib.ExitStack() as crowd:
            for port in [slicepack.metrics_port, slicepack.port] * 400:
                crowd.enter_context(connect(port)).sendall(sent)
            cluster.add(w.gang(f"train-{number}"))
            assert cluster.wait_whole(f"train-{number}"), kind
            for path in ("/healthz", "/readyz", "/metrics"):
                assert fetch(slicepack.metrics_port, path).status == 200, kind
            assert slicepack.call("/api/v1/gangs").status == 200, kind


@pytest.mark.large
def test_unfinished_bodies_share_a_limit_on_memory(cluster):
    cluster.start()
    slicepack = cluster.slicepack
    before = slicepack.memory_bytes(peak=True)
    most = b"POST /filter HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (8 * MIB) + b" " * (7 * MIB)
    with contextlib.ExitStack() as crowd:
        for _ in range(80):
            with contextlib.suppress(ConnectionError):
                crowd.enter_context(connect(slicepack.port)).sendall(most)
        assert slicepack.call("/filter", b"{}").status == 400
        assert slicepack.memory_bytes(peak=True) - before < 300 * MIB
