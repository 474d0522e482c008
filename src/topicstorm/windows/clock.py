"""How far a stream has come, judged from its posts' own times. All times here are in milliseconds."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median_low

from msgspec import Struct

from topicstorm.settings import Task

CLOCK_POSTS = 31
IDLE_AFTER_MS = 5_000
MAX_GRACE_MS = 60_000


class PartitionClock(Struct, frozen=True):
    """The times of a partition's latest posts, and when each arrived."""

    times: tuple[int, ...] = ()
    arrivals: tuple[int, ...] = ()

    def advanced(self, times: Sequence[int], now: int) -> "PartitionClock":
        latest = times[-CLOCK_POSTS:]
        return PartitionClock(
            (*self.times, *latest)[-CLOCK_POSTS:], (*self.arrivals, *[now] * len(latest))[-CLOCK_POSTS:]
        )

    @property
    def time(self) -> int | None:
        """Their median, which one absurd time cannot move. None until there are enough to tell."""
        majority = CLOCK_POSTS // 2 + 1
        return sorted(self.times)[-majority] if len(self.times) >= majority else None

    def is_quiet(self, now: int) -> bool:
        return not self.arrivals or now - self.arrivals[-1] >= IDLE_AFTER_MS


def stream_time(clocks: Mapping[int, PartitionClock], caught_up: Iterable[int], now: int) -> int | None:
    """The time that every partition has passed, or None if there is no telling.

    `caught_up` names the partitions with nothing left to read. One that is also quiet holds nothing back.
    """
    caught_up = set(caught_up)
    waited_for = [clock for key, clock in clocks.items() if key not in caught_up or not clock.is_quiet(now)]
    if waited_for:
        times = [clock.time for clock in waited_for]
        held = None if None in times else min(time for time in times if time is not None)
    else:
        held = None
    if caught_up < clocks.keys():
        return held
    # Nothing is left to read, so time runs on from the latest posts: never a jump to the wall clock.
    latest = sorted(
        post for clock in clocks.values() for post in zip(clock.arrivals, clock.times, strict=True)
    )
    if not latest:
        return None
    running = now + median_low(time - arrival for arrival, time in latest[-CLOCK_POSTS:])
    is_live = abs(running - now) < MAX_GRACE_MS
    if waited_for and not is_live:
        return held
    return running if held is None else max(held, running)


def ended_windows(task: Task, open_windows: Iterable[int], time: int | None) -> list[int]:
    """The windows that close at this stream time: a grace of a tenth of a window, at most a minute, is given."""
    if time is None:
        return []
    length = task.window_seconds * 1000
    grace = min(length // 10, MAX_GRACE_MS)
    return sorted(window for window in open_windows if window * 1000 + length + grace <= time)
