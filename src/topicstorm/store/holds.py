"""What the archives that follow a task have yet to copy, which Redis keeps past its usual limits."""

import time
from typing import Any

from msgspec import Struct, json

from topicstorm.store.keys import Keys
from topicstorm.store.packing import late_number

# An archive that was abandoned must not fill Redis.
HOLD_SECONDS = 24 * 3600
HELD_BYTES = 1e9
HELD_WINDOWS = 3000
NO_WINDOW = -(1 << 53)


class Hold(Struct, frozen=True):
    window: int = NO_WINDOW  # The start of the last one that was copied,
    late_batches: int = 0  # and the number of the last batch of late posts.
    until: float = 0


def holding(keys: Keys, archive: str, window: int, late_batches: int) -> tuple[Any, ...]:
    hold = Hold(window, late_batches, time.time() + HOLD_SECONDS)
    return "HSET", keys.holds, archive, json.encode(hold)


def read_hold(client: Any, keys: Keys) -> Hold | None:
    """As far as every archive has come. None if the task has no archive."""
    stored = (json.decode(hold, type=Hold) for hold in client.hvals(keys.holds))
    if not (holds := [hold for hold in stored if hold.until > time.time()]):
        return None
    return Hold(min(hold.window for hold in holds), min(hold.late_batches for hold in holds))


def is_held(client: Any, keys: Keys, hold: Hold | None, key: bytes) -> bool:
    """Whether this key of posts has any that are yet to be copied."""
    if hold is None:
        return False
    if (start := keys.window_of(key)) is not None and start > hold.window:
        return True
    return any(late_number(field) > hold.late_batches for field in client.hkeys(key))
