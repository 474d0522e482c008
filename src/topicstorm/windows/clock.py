"""How far a stream has come, judged from its posts' own times. All times here are in milliseconds."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import median_low

from msgspec import Struct

from topicstorm.settings import Task
from topicstorm.spans import window_end

CLOCK_POSTS = 31
MAJORITY = CLOCK_POSTS // 2 + 1
LAST_POSTS = 3  # Once a stream is idle, this many posts in a row show how far it came.
IDLE_AFTER_MS = 5_000
MAX_GRACE_MS = 60_000


class PartitionClock(Struct, frozen=True):
    """When each of a partition's latest posts arrived, and its time."""

    posts: tuple[tuple[int, int], ...] = ()

    def advanced(self, times: Sequence[int], now: int) -> "PartitionClock":
        return PartitionClock((*self.posts, *((now, time) for time in times[-CLOCK_POSTS:]))[-CLOCK_POSTS:])

    @property
    def time(self) -> int | None:
        """Their median, which one absurd time cannot move. None until there are enough to tell."""
        return sorted(time for _, time in self.posts)[-MAJORITY] if len(self.posts) >= MAJORITY else None

    def resumed(self, now: int) -> "PartitionClock":
        """As if its last post had just arrived. While nobody read, the stream may not have been idle."""
        return PartitionClock(
            tuple((now + arrival - self.posts[-1][0], time) for arrival, time in self.posts)
        )

    def is_quiet(self, now: int, since_ms: int = IDLE_AFTER_MS) -> bool:
        return not self.posts or now - self.posts[-1][0] >= since_ms


def stream_time(clocks: Mapping[int, PartitionClock], caught_up: Collection[int], now: int) -> int | None:
    """The time that every active partition has passed, or None if there is no telling.

    `caught_up` names the partitions with nothing left to read. One that is also quiet is idle.
    """
    times = []
    for partition, clock in clocks.items():
        if partition in caught_up and clock.is_quiet(now):
            continue
        if clock.time is None:
            return None
        # The median of a live trickle is old, yet nothing is waiting behind it.
        running = _run_on(clock.posts, now)
        is_live = partition in caught_up and abs(running - now) < MAX_GRACE_MS
        times.append(max(clock.time, running) if is_live else clock.time)
    return min(times) if times else _idle_time(clocks.values(), now)


def _idle_time(clocks: Collection[PartitionClock], now: int) -> int | None:
    """Runs on from the latest clock, or from the last posts to arrive where those say more."""
    if not (last := sorted(post for clock in clocks for post in clock.posts)[-CLOCK_POSTS:]):
        return None
    waited = now - last[-1][0]
    reached = [clock.time for clock in clocks if clock.time is not None]
    # In a sparse stream, the median lies several windows before the last post.
    endings = (clock.posts[-LAST_POSTS:] for clock in clocks if len(clock.posts) >= LAST_POSTS)
    reached += [min(time for _, time in ending) for ending in endings]
    return max([_run_on(last, now), *(time + waited for time in reached)])


def _run_on(posts: Sequence[tuple[int, int]], now: int) -> int:
    """The posts' time plus the wait since they came: never a jump to now, so a backfill may pause."""
    return now + median_low(time - arrival for arrival, time in posts)


def ended_windows(task: Task, open_windows: Iterable[int], time: int | None) -> list[int]:
    """The windows whose end, and then the task's lateness, have passed at this stream time."""
    if time is None:
        return []
    usual = min(task.window_seconds * 100, MAX_GRACE_MS)
    lateness = usual if task.lateness_seconds is None else task.lateness_seconds * 1000
    return sorted(start for start in open_windows if window_end(task, start) * 1000 + lateness <= time)
