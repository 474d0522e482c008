"""Keeping a recurring chore to a small share of a run's time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Pace:
    """It is due again after `rest` times as long as it last took, and no sooner than `seconds`."""

    def __init__(self, seconds: float, rest: float) -> None:
        self._seconds, self._rest = seconds, rest
        self._due_at = 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    @contextmanager
    def working(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        ended = time.monotonic()
        self._due_at = ended + max(self._seconds, self._rest * (ended - started))
