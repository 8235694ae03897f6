"""An extender that notes which nodes kube-scheduler's own filters leave, and then refuses them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from harness.api import Object
from harness.schedulers import shipped_profile


class Offers(ThreadingHTTPServer):
    """A context manager. kube-scheduler makes no call for a pod that it finds no node for."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.by_pod: dict[str, set[str]] = {}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def profile(self) -> Object:
        """A configuration under which kube-scheduler looks at every node, and calls this."""
        extender = {
            "urlPrefix": f"http://127.0.0.1:{self.server_port}",
            "filterVerb": "filter",
            "nodeCacheCapable": True,
            "httpTimeout": "60s",
        }
        return shipped_profile(None) | {"percentageOfNodesToScore": 100, "extenders": [extender]}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Offers

    def do_POST(self) -> None:
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.by_pod[call["Pod"]["metadata"]["name"]] = set(call["NodeNames"])
        reply = b'{"NodeNames": []}'
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, format: str, *args: object) -> None:
        pass
