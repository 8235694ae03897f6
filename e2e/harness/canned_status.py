"""The status page's sources, served beside a status API whose replies a test writes."""

import json
import re
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from harness.api import Object
from harness.tools import ROOT


def in_minutes(minutes: float) -> str:
    return (datetime.now(UTC) + timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")


def tpu_slice(name: str, hosts: int = 4, **fields: object) -> Object:
    """A free slice. Its hosts are in the order of their text, as slicepack sends them."""
    idle: Object = {"state": "free", "gang": None, "fault": None, "heldFor": None, "bookings": []}
    return {
        "name": name,
        "pool": name,
        "accelerator": "tpu-v6e-slice",
        "topology": "4x4",
        "state": "free",
        "chipsPerHost": 4,
        "expectedHosts": hosts,
        "usableHosts": hosts,
        "gangs": [],
        "cordoned": False,
        "bookings": [],
        "hosts": [{"name": host, **idle} for host in sorted(f"{name}-{i}" for i in range(hosts))],
        **fields,
    }


def gang(name: str, size: int = 4, **fields: object) -> Object:
    """A waiting gang in the namespace ml."""
    unknown = ("set", "placeInLine", "team", "standing", "started", "startsBy")
    pods = sorted(f"{name}-{i}" for i in range(size))
    return {
        "namespace": "ml",
        "name": name,
        "id": name,
        "state": "waiting",
        "size": size,
        "present": size,
        "bound": 0,
        "priority": 0,
        "created": in_minutes(-10),
        "slices": [],
        "reason": "needs one whole v6e 4x4 slice",
        "accelerator": "tpu-v6e-slice",
        "topology": None,
        "chips": 4 * size,
        "members": [{"name": pod, "bound": False, "node": None, "slice": None} for pod in pods],
        **dict.fromkeys(unknown),
        **fields,
    }


def team(name: str, **fields: object) -> Object:
    """A team's row for one accelerator, of which it has and wants nothing."""
    counts = ("guaranteed", "used", "reserved", "borrowed", "booked", "waiting", "queued")
    row = {"team": name, "accelerator": "tpu-v6e-slice", "limit": None}
    return {**row, **dict.fromkeys(counts, 0), **fields}


def run(waiter: Object, home: Object) -> Object:
    """Starts the gang on the slice, and returns it."""
    name = f"{waiter['namespace']}/{waiter['name']}"
    waiter.update(state="running", reason=None, placeInLine=None, started=in_minutes(0))
    waiter.update(bound=waiter["size"], slices=[home["name"]])
    home.update(state="used", gangs=[name])
    for pod, host in zip(waiter["members"], home["hosts"], strict=True):
        pod.update(bound=True, node=host["name"], slice=home["name"])
        host.update(state="used", gang=name)
    return waiter


def _page() -> str:
    """As cmake/assets.cmake folds it."""
    folder = ROOT / "src/report/page"
    [names] = re.findall(r"set\(scripts (.*)\)", (ROOT / "cmake/assets.cmake").read_text())
    script = "".join((folder / name).read_text() for name in names.split())
    page = (folder / "index.html").read_text()
    return page.replace("@STYLE@", (folder / "style.css").read_text()).replace("@SCRIPT@", script)


class CannedStatus(ThreadingHTTPServer):
    """A context manager. Each reply is made from the attributes as they are then."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.slices: list[Object] = []
        self.gangs: list[Object] = []
        self.teams: list[Object] = []
        self.mode = "active"
        self.failing = False

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: CannedStatus

    def do_GET(self) -> None:
        canned = self.server
        replies = {
            "/api/v1/slices": {"slices": canned.slices, "bookings": []},
            "/api/v1/gangs": {
                "mode": canned.mode,
                "gangs": canned.gangs,
                "pods": [],
                "teams": canned.teams,
            },
        }
        reply = replies.get(self.path)
        self.send_response(503 if reply and canned.failing else 200)
        self.send_header("Content-Type", "application/json" if reply else "text/html")
        self.end_headers()
        self.wfile.write((json.dumps(reply) if reply else _page()).encode())

    def log_message(self, *_: object) -> None:
        pass
