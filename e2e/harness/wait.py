"""Waiting for conditions."""

import os
import time
from collections.abc import Callable

# A bound that only a failure should reach, even on a busy machine.
TIMEOUT = float(os.environ.get("SLICEPACK_TIMEOUT", "60"))


def until[T](probe: Callable[[], T | None], what: str, timeout: float = TIMEOUT) -> T:
    """Returns the probe's first true value.

    A failed assertion or a refused connection in the probe means "not yet". The last one becomes
    the cause of the timeout, so a probe can assert in order to explain itself.
    """
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        cause: Exception | None = None
        try:
            if value := probe():
                return value
        except (AssertionError, OSError) as error:
            cause = error
        if time.monotonic() >= deadline:
            detail = f": {cause}" if cause else ""
            raise AssertionError(f"waited {timeout:g} s in vain for {what}{detail}") from cause
        time.sleep(pause)
        pause = min(pause * 1.3, 0.1)


def stays(probe: Callable[[], object], what: str, seconds: float) -> None:
    """Asserts that the probe is true for a while: for showing that a timer does not fire."""
    deadline = time.monotonic() + seconds
    while True:
        assert probe(), f"no longer true: {what}"
        if time.monotonic() >= deadline:
            return
        time.sleep(0.05)


def next_second() -> None:
    """Creation times are whole seconds; what is created after this call is younger."""
    time.sleep(1.01 - time.time() % 1)
