"""Deciding when windows close."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from topicstorm.engine.closing import PAUSE_MS, Due, windows_due
from topicstorm.settings import Task
from topicstorm.sources.kafka import Offsets
from topicstorm.spans import window_start
from topicstorm.store.retention import window_limit
from topicstorm.store.tasks import TaskRecord, Tasks
from topicstorm.stream.ledger import Ledger, Position, now_ms
from topicstorm.stream.ledger.closings import Closings
from topicstorm.windows.clock import MAJORITY, PartitionClock, ended_windows, stream_time

# Posts in no order of time open windows and close none. Past either limit, the earliest is closed.
MAX_OPEN_WINDOWS = 50_000
MAX_FULL_WINDOWS = 4  # All the open ones together may weigh as much as this many of the largest allowed.


def count_unread(positions: Mapping[int, Position], ends: Offsets) -> dict[int, int]:
    return {
        key: max(end - positions.get(key, Position()).offset_in(ends.topic_id), 0)
        for key, end in ends.items()
    }


class _Reading(NamedTuple):
    time: int | None  # The stream's.
    is_paused: bool


@dataclass(frozen=True)
class _Look:
    """The partitions' clocks, and the end offsets that Kafka gave just afterwards."""

    era: object
    clocks: dict[int, PartitionClock]
    ends: Offsets
    at: int

    def reading(self, positions: Mapping[int, Position]) -> _Reading:
        """As of then. A partition was caught up if what it still had to read held no post of the task's."""
        read = self.read_partitions(positions)
        caught_up = {key for key in read if positions.get(key, Position()).clock == self.clocks[key]}
        arrivals = [clock.posts[-1][0] for clock in self.clocks.values() if clock.posts]
        is_paused = caught_up == self.ends.keys() and self.at - max(arrivals, default=0) >= PAUSE_MS
        return _Reading(stream_time(self.clocks, caught_up, self.at), is_paused)

    def leads_to(self, later: "_Look") -> bool:
        same = self.era == later.era and self.ends.keys() == later.ends.keys()
        same = same and self.ends.topic_id == later.ends.topic_id
        return same and all(end <= later.ends[key] for key, end in self.ends.items())

    def read_partitions(self, positions: Mapping[int, Position]) -> set[int]:
        return {key for key, unread in count_unread(positions, self.ends).items() if not unread}


class Closer:
    def __init__(self, ledger: Ledger, end_offsets: Callable[[], Offsets]) -> None:
        self._ledger, self._closings, self._end_offsets = ledger, Closings(ledger), end_offsets
        self._earlier: _Look | None = None

    def step(self) -> bool:
        """Say whether any window closed."""
        ledger, view = self._ledger, self._ledger.view()
        task, positions = view.task, ledger.positions()
        open_windows, provisional = _open_windows(ledger), ledger.provisional()
        if view.record.state != "running":
            due = Due(list(open_windows), None)
        elif open_windows.keys() <= {provisional} and task.end is None:
            return False
        else:
            reading = self._read_clocks(view.era, positions)
            if _is_over(task, reading, positions):
                Tasks(ledger.client).change(ledger.name, _completed)
                return self.step()
            if reading.time is not None:
                self._closings.set_watermark(view, reading.time)
            due = _windows_due(task, open_windows, reading, provisional)
        if not due.final and due.provisional in (None, provisional):
            return False
        self._closings.close(view, *due)
        return True

    def _read_clocks(self, era: object, positions: Mapping[int, Position]) -> _Reading:
        # Asked after the clocks were read, so that no post older than those clocks is missing from them.
        ends = self._end_offsets()
        looks = [_Look(era, {key: positions.get(key, Position()).clock for key in ends}, ends, now_ms())]
        # On a topic that is busy with other tags, no partition is ever at its end. An earlier look can tell.
        if (earlier := self._earlier) and earlier.leads_to(looks[0]):
            looks.append(earlier)
        if len(looks) == 1 or looks[1].read_partitions(positions) == ends.keys():
            self._earlier = looks[0]
        times, pauses = zip(*(look.reading(positions) for look in looks), strict=True)
        return _Reading(max((time for time in times if time is not None), default=None), any(pauses))


def _windows_due(task: Task, open_windows: dict[int, int], reading: _Reading, provisional: int | None) -> Due:
    due = windows_due(task, open_windows, reading.time, provisional, now_ms() if reading.is_paused else None)
    limit = window_limit(task)
    weight = sum(min(weight, limit) for weight in open_windows.values())
    if not due.final and (len(open_windows) > MAX_OPEN_WINDOWS or weight > MAX_FULL_WINDOWS * limit):
        return Due([min(open_windows)], None)
    return due


def _is_over(task: Task, reading: _Reading, positions: Mapping[int, Position]) -> bool:
    """Whether the task's own clock has passed its end, or its posts have stopped and later ones have come."""
    if task.end is None:
        return False
    has_moved_on = reading.is_paused and sum(at.past_end for at in positions.values()) >= MAJORITY
    last = window_start(task, task.end * 1000 - 1)
    return bool(ended_windows(task, [last], now_ms() if has_moved_on else reading.time))


def _completed(record: TaskRecord) -> TaskRecord:
    return replace(record, state="completed") if record.state == "running" else record


def close_ended_windows(ledger: Ledger, latest: int) -> None:
    """Close the windows up to `latest` that have begun by the wall clock, whatever the stream's own time.

    Every post that was sent before those of `latest` must have been read. The last of them, which alone may
    not have ended, is only provisional.
    """
    view, now = ledger.view(), now_ms() // 1000
    begun = [start for start in _open_windows(ledger) if start <= min(latest, now)]
    if view.record.state == "running" and begun:
        Closings(ledger).close(view, begun[:-1], begun[-1])
    else:
        Closings(ledger).close(view, begun, None)


def _open_windows(ledger: Ledger) -> dict[int, int]:
    closed_until = ledger.closed_until()
    return {w: weight for w, weight in ledger.pending().items() if closed_until is None or w >= closed_until}
