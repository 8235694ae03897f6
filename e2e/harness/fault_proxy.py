"""A loopback TLS proxy in front of the API server that injects faults and records requests."""

import contextlib
import json
import re
import select
import socket
import ssl
import threading
import time
from dataclasses import dataclass, field
from http.client import HTTPException, HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Self

from harness.api import Object
from harness.control_plane import ControlPlane

# Patterns for `FaultProxy.inject` and `seen`. They are matched against "METHOD PATH TOKEN".
EVERYTHING = r""
WRITES = r"^(POST|PATCH|DELETE) "
BINDINGS = r"^POST \S+/binding "
NOMINATIONS = r"^PATCH \S+/status "
POD_LISTS = r"^GET /api/v1/pods\?limit=500"
POD_WATCHES = r"^GET /api/v1/pods\?watch="
STATE_READS = r"^GET \S+/configmaps/"
STATE_WRITES = r"^PATCH \S+/configmaps/"


@dataclass(frozen=True)
class Refuse:
    """Answers with this status. The API server never sees the request."""

    status: int
    retry_after: int | None = None


@dataclass(frozen=True)
class Hold:
    """Keeps the request until the rule is lifted, and drops it if the client leaves first."""


@dataclass(frozen=True)
class LoseReply:
    """The API server carries the request out, but the connection closes without a reply."""


@dataclass(frozen=True)
class Silence:
    """Accepts a watch, and then sends nothing for as long as the client stays."""


@dataclass(frozen=True)
class Prepend:
    """Makes a watch's stream JSON, and starts it with these bytes."""

    data: bytes


type Fault = Refuse | Hold | LoseReply | Silence | Prepend


@dataclass
class Rule:
    pattern: str
    fault: Fault
    spare: int
    times: int | None
    hits: int = 0
    lifted: threading.Event = field(default_factory=threading.Event)

    def lift(self) -> None:
        self.lifted.set()

    def claims(self, line: str) -> bool:
        if self.lifted.is_set() or self.hits == self.times or not re.search(self.pattern, line):
            return False
        self.spare -= 1
        self.hits += self.spare < 0
        return self.spare < 0


@dataclass(frozen=True)
class Seen:
    line: str
    at: float
    fault: Fault | None


class FaultProxy(ThreadingHTTPServer):
    """A context manager. Give `kubeconfig()` to the process whose requests are to suffer."""

    request_queue_size = 128

    def __init__(self, plane: ControlPlane) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.plane = plane
        self.watches: set[socket.socket] = set()
        self._lock = threading.Lock()
        self._rules: list[Rule] = []
        self._seen: list[Seen] = []
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(plane.credentials.cert, plane.credentials.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        self.cut_watches()

    def kubeconfig(self, user: Object | None = None) -> Path:
        """By default with slicepack's token."""
        keys = self.plane.credentials
        url = f"https://127.0.0.1:{self.server_port}"
        return keys.kubeconfig("proxied", url, user or {"token": keys.tokens["slicepack"]})

    def inject(
        self, pattern: str, fault: Fault, *, spare: int = 0, times: int | None = None
    ) -> Rule:
        """Applies to new requests that match, after the first `spare`, at most `times` times."""
        with self._lock:
            self._rules.append(Rule(pattern, fault, spare, times))
            return self._rules[-1]

    def cut_watches(self) -> None:
        """Breaks the watches that are open, so that their successors meet the rules."""
        for upstream in self.watches.copy():
            with contextlib.suppress(OSError):
                socket.socket.shutdown(upstream, socket.SHUT_RDWR)

    def seen(self, pattern: str) -> list[Seen]:
        with self._lock:
            return [each for each in self._seen if re.search(pattern, each.line)]

    def judge(self, line: str) -> Rule | None:
        with self._lock:
            rule = next((rule for rule in self._rules if rule.claims(line)), None)
            self._seen.append(Seen(line, time.monotonic(), rule.fault if rule else None))
            return rule


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: FaultProxy

    def setup(self) -> None:
        super().setup()
        self._upstream = self.server.plane.api.connect(timeout=None)

    def handle(self) -> None:
        # Either side may vanish at any moment; the other then sees its connection close.
        with contextlib.suppress(OSError, HTTPException), contextlib.closing(self._upstream):
            super().handle()

    def log_message(self, *_: object) -> None:
        pass

    def _serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        rule = self.server.judge(f"{self.command} {self.path} {token}")
        match rule:
            case Rule(fault=Refuse(status, retry_after)):
                reply = {"kind": "Status", "code": status, "message": "injected fault"}
                self._reply(status, json.dumps(reply).encode(), retry_after)
            case Rule(fault=Hold()):
                self._wait_while_client_stays(rule.lifted)
                self._relay(self._forward(body))
            case Rule(fault=LoseReply()):
                self._forward(body).read()
                self.close_connection = True
            case Rule(fault=Silence()):
                self._begin_stream()
                self._wait_while_client_stays(threading.Event())
            case Rule(fault=Prepend(data)):
                self.headers.replace_header("Accept", "application/json")
                self._relay(self._forward(body), data)
            case _:
                self._relay(self._forward(body))

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def _wait_while_client_stays(self, over: threading.Event) -> None:
        poll = select.poll()
        poll.register(self.connection, select.POLLRDHUP)
        while True:
            done = over.wait(0.05)
            if poll.poll(0):
                raise ConnectionResetError
            if done:
                return

    def _forward(self, body: bytes) -> HTTPResponse:
        headers = {key: value for key, value in self.headers.items() if key != "Expect"}
        self._upstream.request(self.command, self.path, body or None, headers)
        return self._upstream.getresponse()

    def _relay(self, response: HTTPResponse, first: bytes = b"") -> None:
        if "watch=" not in self.path or response.status != 200:
            self._reply(response.status, response.read(), response.getheader("Retry-After"))
            return
        upstream = self._upstream.sock
        self.server.watches.add(upstream)
        try:
            self._begin_stream()
            data = first or response.read1()
            while data:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
                data = response.read1()
            self.wfile.write(b"0\r\n\r\n")
        finally:
            self.server.watches.discard(upstream)

    def _begin_stream(self) -> None:
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def _reply(self, status: int, body: bytes, retry_after: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(body)
