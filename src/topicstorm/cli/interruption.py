"""Ending cleanly when asked to."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def catch_interruption() -> Iterator[Callable[[], bool]]:
    """Let a live stream or a server end cleanly at the first Ctrl-C, SIGTERM or SIGHUP.

    A second acts as usual, except for SIGHUP, which a closing terminal sends twice. `nohup` still works.
    """
    caught = threading.Event()
    usual = {
        number: signal.getsignal(number)
        for number in signal.Signals
        if number.name in ("SIGINT", "SIGTERM")
        or (number.name == "SIGHUP" and signal.getsignal(number) != signal.SIG_IGN)
    }

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def catch(*_: object) -> None:
        caught.set()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, usual[number])

    for number in usual:
        signal.signal(number, catch)
    try:
        yield caught.is_set
    finally:
        restore()
