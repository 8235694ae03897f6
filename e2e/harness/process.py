"""Child processes that log to a file, can be killed and restarted, and never outlive us."""

import os
import random
import shutil
import signal
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.tools import HarnessError
from harness.wait import TIMEOUT, until

# Even if we are killed outright, the kernel ends the children. It does so when the *thread* that
# started them ends, hence one long-lived thread that starts them all.
_DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"] if shutil.which("setpriv") else []
_STARTER = ThreadPoolExecutor(1, "starter")

# Settings that could lead a child to another cluster, or through a proxy.
_FOREIGN = ("KUBECONFIG", "KUBERNETES_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")

_ports_given: set[int] = set()


def free_port() -> int:
    """A loopback port below the ephemeral range, so that it is still free after a restart."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        if port in _ports_given:
            continue
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        _ports_given.add(port)
        return port


def child_environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if not key.upper().startswith(_FOREIGN)}


class Process:
    """One program. `command` and `env` may be changed between starts."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        folder: Path,
        ready: Callable[[], object] = lambda: True,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.command = [str(word) for word in command]
        self.env = dict(env or {})
        self.log_path = folder / f"{name}.log"
        self.starts = 0
        self._ready = ready
        self._child: subprocess.Popen[bytes] | None = None
        self._ended_by_us = False

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def exit_code(self) -> int | None:
        return self._child.poll() if self._child else None

    @property
    def crashed(self) -> bool:
        """It has ended without `stop` or `kill`."""
        return self.exit_code is not None and not self._ended_by_us

    @property
    def pid(self) -> int:
        assert self._child, f"{self.name} was never started"
        return self._child.pid

    def start(self, wait: bool = True) -> None:
        assert not self.running, f"{self.name} is already running"
        self._ended_by_us = False
        self.starts += 1
        _STARTER.submit(self._spawn).result()
        if wait:
            self.wait_ready()

    def _spawn(self) -> None:
        with self.log_path.open("ab") as log:
            # A session of its own keeps Ctrl-C away, so that we can stop the parts in order.
            self._child = subprocess.Popen(
                _DIE_WITH_PARENT + self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**child_environment(), **self.env},
                start_new_session=True,
            )

    def wait_ready(self) -> None:
        def ready() -> object:
            if not self.running:
                raise HarnessError(f"{self.name} exited with {self.exit_code}:\n{self.log(20)}")
            return self._ready()

        until(ready, f"{self.name} to be ready", 3 * TIMEOUT)

    def send(self, number: signal.Signals) -> None:
        """Sends a signal and returns at once: SIGSTOP freezes the program, SIGCONT thaws it."""
        if self._child:
            self._ended_by_us |= self.running and number in (signal.SIGTERM, signal.SIGKILL)
            self._child.send_signal(number)

    def kill(self) -> None:
        """kill -9. Does nothing if the program is not running."""
        self.send(signal.SIGKILL)
        if self._child:
            self._child.wait()

    def stop(self, timeout: float = TIMEOUT) -> int | None:
        """SIGTERM, then kill -9 after the timeout. Returns the exit code."""
        if self._child:
            self.send(signal.SIGTERM)
            self.send(signal.SIGCONT)
            try:
                self._child.wait(timeout)
            except subprocess.TimeoutExpired:
                self.kill()
        return self.exit_code

    def restart(self, wait: bool = True) -> None:
        """kill -9, then the same command on the same ports."""
        self.kill()
        self.start(wait)

    def log(self, last: int | None = None) -> str:
        text = self.log_path.read_text(errors="replace") if self.log_path.exists() else ""
        return text if last is None else "\n".join(text.splitlines()[-last:])

    def clear_log(self) -> None:
        self.log_path.write_bytes(b"")

    def cpu_seconds(self) -> float:
        """User and system time since the last start."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def memory_bytes(self, peak: bool = False) -> int:
        """Resident memory, now or at its highest."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:" if peak else "VmRSS:")[2].split()[0]) * 1024
