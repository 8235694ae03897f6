"""The ConfigMap in which slicepack stores its state."""

import base64
import json
import secrets
import subprocess
import time
from collections.abc import Callable

from harness.api import Api, ApiError, Object
from harness.tools import program
from harness.wait import until

KEY = "state.json.zst"


def _zstd(data: bytes, flag: str) -> bytes:
    command = [str(program("zstd")), "--stdout", flag]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def packed(state: Object) -> bytes:
    text = json.dumps(state).encode()
    return _zstd(text, f"--stream-size={len(text)}")


def too_large() -> Object:
    """Fits in a ConfigMap, but is past slicepack's own bound."""
    now = int(time.time() * 1000)
    return {"savedAt": now, "movedAt": {secrets.token_hex(8): now for _ in range(70_000)}}


class StoredState:
    """By default, that of a slicepack with no --state and no --lease."""

    def __init__(self, api: Api, namespace: str = "default", name: str = "slicepack-state") -> None:
        self._api = api
        self._head: Object = {
            "kind": "ConfigMap",
            "metadata": {"namespace": namespace, "name": name},
        }

    def config_map(self) -> Object | None:
        metadata = self._head["metadata"]
        try:
            return self._api.get("ConfigMap", metadata["name"], metadata["namespace"])
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def read(self) -> Object:
        """Asserts that it exists and is whole."""
        found = self.config_map()
        assert found, "no state is stored"
        try:
            text = _zstd(base64.b64decode(found["binaryData"][KEY]), "--decompress")
        except subprocess.CalledProcessError as error:
            raise AssertionError(error.stderr) from error
        return dict(json.loads(text))

    def wait(self, what: str, holds: Callable[[Object], object]) -> Object:
        def probe() -> list[Object]:
            state = self.read()
            assert holds(state), str(state)[:2000]
            return [state]

        return until(probe, f"{what} to be stored")[0]

    def wait_running(self, app: str) -> Object:
        """Until it has the run of a group with that in its name."""
        return self.wait(
            f"the start of {app}",
            lambda state: any(
                f"/{app}" in group.get("run", {}).get("name", "")
                for group in state.get("groups", [])
            ),
        )

    def write(self, data: bytes, version: int = 1) -> Object:
        content = {
            "data": {"format": str(version)},
            "binaryData": {KEY: base64.b64encode(data).decode()},
        }
        if self.config_map():
            return self._api.patch(self._head, content)
        return self._api.create(self._head | content)

    def delete(self) -> None:
        self._api.delete(self._head)
