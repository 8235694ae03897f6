"""What the demo and the benchmarks share as commands: progress, Ctrl-C and errors."""

import contextlib
import signal
import sys
import time
from collections.abc import Callable, Iterator

from harness.api import ApiError
from harness.tools import HarnessError

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def step(text: str) -> Iterator[None]:
    """One line of progress, which ends with the time that the step took."""
    print(f"  {text} ".ljust(84, "."), end="", flush=True)
    began = time.monotonic()
    try:
        yield
    except BaseException:
        print(flush=True)
        raise
    print(f" {time.monotonic() - began:4.1f} s", flush=True)


def shield_clean_up() -> None:
    """From here on Ctrl-C is ignored, so that it cannot leave things half removed."""
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def run(main: Callable[[], int]) -> int:
    """Runs a command so that a signal unwinds it, and a failure is a message; returns its code."""

    def unwind(*_: object) -> None:
        shield_clean_up()
        raise KeyboardInterrupt

    for number in ENDING_SIGNALS:
        signal.signal(number, unwind)
    try:
        return main()
    except KeyboardInterrupt:
        print("Interrupted. The cluster is stopped and its files are removed.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        return 141
    except (HarnessError, ApiError, AssertionError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
