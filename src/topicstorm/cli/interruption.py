"""Ending cleanly when asked to."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def catch_interruption() -> Iterator[Callable[[], bool]]:
    """Let a live stream or a server end cleanly at the first Ctrl-C or SIGTERM. A second acts as usual."""
    caught = threading.Event()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def catch(*_: object) -> None:
        caught.set()
        restore()

    for number in usual:
        signal.signal(number, catch)
    try:
        yield caught.is_set
    finally:
        restore()
