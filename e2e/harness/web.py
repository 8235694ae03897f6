"""One-off HTTP requests to the loopback servers, and Prometheus' text format."""

import http.client
import json
import re
import ssl
from dataclasses import dataclass
from typing import Any

from harness.wait import TIMEOUT


@dataclass(frozen=True)
class Reply:
    status: int
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


def fetch(port: int, path: str, body: object = None, tls: ssl.SSLContext | None = None) -> Reply:
    """GET, or POST if there is a body. Bytes are sent as they are, anything else as JSON."""
    connection = (
        http.client.HTTPSConnection("127.0.0.1", port, timeout=TIMEOUT, context=tls)
        if tls
        else http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)
    )
    try:
        if body is None:
            connection.request("GET", path)
        else:
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            connection.request("POST", path, data, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return Reply(response.status, response.read().decode(errors="replace"))
    finally:
        connection.close()


def samples(metrics: str, name: str) -> list[tuple[dict[str, str], float]]:
    """The labels and value of each series with exactly this name."""
    lines = re.findall(rf"^{re.escape(name)}(?:\{{(.*)\}})? (\S+)$", metrics, re.MULTILINE)
    return [
        (dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)), float(value))
        for labels, value in lines
    ]


def total(metrics: str, name: str, /, **labels: str) -> float:
    """The sum of the series that have these labels."""
    return sum(value for have, value in samples(metrics, name) if labels.items() <= have.items())
