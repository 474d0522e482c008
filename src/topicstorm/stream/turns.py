"""A step takes as many small windows as fit in its turn, so that they share its fixed costs."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

TURN_SECONDS = 0.25  # Then the next bolt hears of them, and other tasks have theirs.
Item = TypeVar("Item")


def for_one_turn(items: Iterable[Item]) -> Iterator[Item]:
    """At least the first."""
    ends_at = time.monotonic() + TURN_SECONDS
    for item in items:
        yield item
        if time.monotonic() > ends_at:
            return
