"""A real Prometheus on loopback, which scrapes and evaluates four times a second."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import yaml

from harness.api import Object
from harness.process import Process, free_port
from harness.tools import program
from harness.web import fetch

_INTERVAL = "250ms"


class Prometheus(Process):
    def __init__(self, folder: Path, ports: list[int], rule_file: Path) -> None:
        self.port = free_port()
        # The label that a PodMonitor or PodMonitoring would add.
        targets = {"targets": [f"127.0.0.1:{port}" for port in ports], "labels": {"namespace": "s"}}
        config = {
            "global": {"scrape_interval": _INTERVAL, "evaluation_interval": _INTERVAL},
            "scrape_configs": [{"job_name": "slicepack", "static_configs": [targets]}],
            "rule_files": [str(rule_file)],
        }
        (folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
        flags = [
            f"--config.file={folder}/prometheus.yaml",
            f"--storage.tsdb.path={folder}/data",
            f"--web.listen-address=127.0.0.1:{self.port}",
        ]
        super().__init__("prometheus", [program("prometheus"), *flags], folder, self._is_ready)

    def _is_ready(self) -> bool:
        return fetch(self.port, "/-/ready").status == 200

    def _get(self, route: str, **query: str) -> Any:
        reply = fetch(self.port, f"/api/v1/{route}?{urlencode(query)}")
        assert reply.status == 200, reply.text
        return reply.json()["data"]

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        series = self._get("query", query=expression)["result"]
        return [(each["metric"], float(each["value"][1])) for each in series]

    def rules(self) -> list[Object]:
        return [rule for group in self._get("rules")["groups"] for rule in group["rules"]]
