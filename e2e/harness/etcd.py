"""etcd, with direct access to its keys: one range delete stands for thousands of API calls."""

import base64
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness.process import Process, free_port
from harness.tools import program
from harness.web import fetch


def _encode(key: str) -> str:
    return base64.b64encode(key.encode()).decode()


def _range(prefix: str) -> dict[str, str]:
    return {"key": _encode(prefix), "range_end": _encode(prefix[:-1] + chr(ord(prefix[-1]) + 1))}


class Etcd(Process):
    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        peer = f"http://127.0.0.1:{free_port()}"
        command = [
            str(program("etcd")),
            f"--data-dir={folder}/etcd",
            f"--listen-client-urls={self.url}",
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
            "--heartbeat-interval=40",
            "--election-timeout=200",
            "--quota-backend-bytes=8000000000",
            "--logger=zap",
            "--log-level=error",
        ]
        super().__init__("etcd", command, folder, lambda: fetch(self.port, "/health").status == 200)

    def _call(self, verb: str, request: dict[str, Any]) -> Any:
        reply = fetch(self.port, f"/v3/kv/{verb}", request)
        assert reply.status == 200, reply.text
        return reply.json()

    def keys(self, prefix: str) -> set[str]:
        reply = self._call("range", _range(prefix) | {"keys_only": True})
        return {base64.b64decode(entry["key"]).decode() for entry in reply.get("kvs", [])}

    def read(self, prefix: str) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        # In pages, as etcd's HTTP gateway passes on at most 4 MB.
        request = _range(prefix) | {"limit": "200"}
        while page := self._call("range", request).get("kvs"):
            for entry in page:
                key = base64.b64decode(entry["key"]).decode()
                found[key] = base64.b64decode(entry["value"])
            request["key"] = _encode(key + "\0")
        return found

    def write(self, entries: Iterable[tuple[str, bytes]]) -> None:
        # etcd takes at most 128 operations and 1.5 MB at a time.
        for batch in itertools.batched(entries, 100):
            puts = [{"key": _encode(k), "value": base64.b64encode(v).decode()} for k, v in batch]
            self._call("txn", {"success": [{"request_put": put} for put in puts]})

    def delete(self, key: str) -> None:
        self._call("deleterange", {"key": _encode(key)})

    def delete_prefix(self, prefix: str) -> int:
        """Returns how many keys there were."""
        return int(self._call("deleterange", _range(prefix)).get("deleted", 0))
