"""The command as a process of its own. It imports nothing slow until Ctrl-C has an answer."""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from treekit.cli.constants import INTERRUPTED, VERSION


def run(arguments: Sequence[str]) -> int:
    """Run a command in this process, and return its status."""
    from treekit.cli import app

    return app.run(arguments)


def main() -> int:
    if sys.argv[1:] == ["--version"]:
        print(VERSION)
        return 0
    # Numba's objects live to the end. Searching them for garbage, then again at exit, is much of a small job's time.
    gc.set_threshold(200_000)
    with _ctrl_c_ends_at_once():
        from treekit.cli import app
    if not isinstance(results := sys.stdout, io.TextIOWrapper):
        return app.run(sys.argv[1:])
    results.reconfigure(encoding=None if results.isatty() else "utf-8", errors="backslashreplace")
    status = app.run(sys.argv[1:])
    gc.freeze()
    if status:
        with suppress(OSError):  # or Python reports a failed write a second time
            results.close()
    return status


@contextmanager
def _ctrl_c_ends_at_once() -> Iterator[None]:
    """A library that is loading may swallow a KeyboardInterrupt, or turn it into an ImportError."""
    before = signal.getsignal(signal.SIGINT)
    if before is signal.default_int_handler:  # a background job ignores Ctrl-C
        signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
