"""Closing windows. Once `closed_until` has passed a window, no transaction adds a post to it."""

from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from topicstorm.store.retention import Commands
from topicstorm.store.tasks import Tasks
from topicstorm.stream.ledger import Ledger, Position, View, now_ms
from topicstorm.stream.measures import add_cpu, cpu_lap
from topicstorm.windows.clock import ended_windows, stream_time

# Posts in no order of time open windows and close none. Past either limit, the earliest is closed.
MAX_OPEN_WINDOWS = 50_000
MAX_OPEN_BUDGETS = 8


def close_due_windows(ledger: Ledger, end_offsets: Callable[[], Mapping[int, int]]) -> bool:
    """Say whether any closed."""
    view, positions = ledger.view(), ledger.positions()
    task, open_windows = view.task, _open_windows(ledger)
    if view.record.state != "running":
        return close_windows(ledger, view, open_windows)
    if not open_windows and task.end is None:
        return False
    # Asked after the clocks were read, so that a post older than those clocks cannot be missing from them.
    ends = end_offsets()
    stored = {partition: positions.get(partition, Position()) for partition in ends}
    caught_up = {partition for partition, position in stored.items() if position.offset >= ends[partition]}
    time = stream_time({key: position.clock for key, position in stored.items()}, caught_up, now_ms())
    due = ended_windows(task, open_windows, time)
    budget = task.keep_posts_mb * 1e6
    held = sum(min(weight, budget) for weight in open_windows.values())
    if len(open_windows) > MAX_OPEN_WINDOWS or held > MAX_OPEN_BUDGETS * budget:
        due = due or [min(open_windows)]
    if task.end is not None and ended_windows(task, [task.end - task.window_seconds], time):
        Tasks(ledger.client).change(ledger.name, lambda record: replace(record, state="completed"))
    if time is not None:
        cpu = add_cpu(ledger.keys, {"window": cpu_lap()})
        ledger.commit(view, lambda: [("HSET", ledger.keys.status, "watermark", time), *cpu])
    return close_windows(ledger, view, due)


def close_ended_windows(ledger: Ledger) -> None:
    """Close every window that has ended by the wall clock, whatever the stream's own time."""
    view = ledger.view()
    latest = now_ms() // 1000 - view.task.window_seconds
    close_windows(ledger, view, [start for start in _open_windows(ledger) if start <= latest])


def close_windows(ledger: Ledger, view: View, starts: Iterable[int]) -> bool:
    keys, starts = ledger.keys, list(starts)

    def prepare() -> Commands:
        until, was = max(starts) + view.task.window_seconds, ledger.closed_until()
        closing = [start for start in starts if was is None or start >= was]
        stamps = (item for start in closing for item in (start, now_ms()))
        commands: Commands = [
            ("SET", keys.closed_until, until),
            ("HSET", keys.closed_at, *stamps),
            ("HSETNX", keys.status, "watermark", until * 1000),  # If they close before any clock was read.
        ]
        return commands if closing else []

    if starts:
        ledger.commit(view, prepare, keys.closed_until)
    return bool(starts)


def _open_windows(ledger: Ledger) -> dict[int, int]:
    closed_until = ledger.closed_until()
    return {w: weight for w, weight in ledger.pending().items() if closed_until is None or w >= closed_until}
