"""--keep and --stop: a demo that stays in the background, and still plays the kubelet there."""

import fcntl
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn, TextIO

from harness import console
from harness.tools import HarnessError


def _open_record() -> TextIO:
    """Holds the kept demo's process ID. That process keeps it locked for as long as it lives."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slicepack"
    cache.mkdir(parents=True, exist_ok=True)
    return (cache / "demo.pid").open("a+")


def _try_lock(record: TextIO) -> bool:
    try:
        fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def in_background(demo: Callable[[Callable[[], NoReturn]], int]) -> int:
    """Runs `demo(linger)` in a child process, and returns once it calls `linger` or ends."""
    record = _open_record()
    if not _try_lock(record):
        raise HarnessError("a kept demo is still running; end it with ./dev demo --stop")
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(writer)
        for number in console.ENDING_SIGNALS:
            signal.signal(number, lambda *_: os.kill(child, signal.SIGTERM))
        return 0 if os.read(reader, 1) else os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    os.setsid()
    record.truncate(0)
    print(os.getpid(), file=record, flush=True)
    # Python must not close it, and so unlock it, before the process has ended.
    os.dup(record.fileno())

    def linger() -> NoReturn:
        sys.stdout.flush()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        os.write(writer, b"!")
        while True:
            signal.pause()

    return demo(linger)


def stop() -> int:
    with _open_record() as record:
        if _try_lock(record):
            print("No kept demo is running.")
            return 0
        record.seek(0)
        os.kill(int(record.read()), signal.SIGTERM)
        fcntl.flock(record, fcntl.LOCK_EX)
    print("The demo's cluster is stopped and its files are removed.")
    return 0
