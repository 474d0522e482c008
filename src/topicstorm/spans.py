"""Which window a time falls in, and when a window ends. Times are in milliseconds, and windows in seconds.

Windows are numbered from the epoch. Those longer than an hour follow the wall clock of the task's zone, so a
day may have 23 or 25 hours. Shorter ones keep their length when the clocks change.
"""

from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from topicstorm.settings import DAY, MONTH, Task

_HOUR = 3600
_EPOCH = datetime(1970, 1, 1)
_FIRST_MONDAY = -3 * DAY
_OFFSET_TAKEN_AT = datetime(2025, 1, 1)  # For short windows, which need only the odd minutes of an offset.


def window_starts(task: Task, times: NDArray[np.int64]) -> NDArray[np.int64]:
    seconds = times // 1000
    if _is_even(task):
        return seconds - (seconds - _origin(task)) % task.window_seconds
    ordered, starts, done = np.sort(seconds), [], 0
    while done < len(ordered):
        index = window_index(task, int(ordered[done]))
        starts.append(start_of(task, index))
        done = int(ordered.searchsorted(start_of(task, index + 1)))
    found = np.array(starts, np.int64)
    return found[found.searchsorted(seconds, "right") - 1]


def window_start(task: Task, time: int) -> int:
    return start_of(task, window_index(task, time // 1000))


def window_end(task: Task, start: int) -> int:
    return start_of(task, window_index(task, start) + 1)


def window_index(task: Task, second: int) -> int:
    """The number of the window that holds this second."""
    if _is_even(task):
        return (second - _origin(task)) // task.window_seconds
    if task.window_calendar == "month":
        shown = in_zone(task, second)
        index = (12 * (shown.year - _EPOCH.year) + shown.month - 1) // (task.window_seconds // MONTH)
    else:
        index = (wall_seconds(task, second) - _origin(task)) // task.window_seconds
    # Near a change of the clocks, the wall clock can be a window out.
    while start_of(task, index + 1) <= second:
        index += 1
    while start_of(task, index) > second:
        index -= 1
    return index


def start_of(task: Task, index: int) -> int:
    """When the window of this number starts. A time that the wall clock shows twice is the first of them."""
    if _is_even(task):
        return _origin(task) + index * task.window_seconds
    if task.window_calendar == "month":
        years, month = divmod(index * (task.window_seconds // MONTH), 12)
        wall = datetime(_EPOCH.year + years, month + 1, 1)
    else:
        wall = _EPOCH + timedelta(seconds=_origin(task) + index * task.window_seconds)
    return int(wall.replace(tzinfo=task.zone).timestamp())


def in_zone(task: Task, second: int) -> datetime:
    return datetime.fromtimestamp(second, task.zone)


def wall_seconds(task: Task, second: int) -> int:
    """Seconds since the epoch by the wall clock, for the time of day and the day of the week."""
    return int((in_zone(task, second).replace(tzinfo=None) - _EPOCH).total_seconds())


def format_start(task: Task, start: int) -> str:
    """A window's start in the task's zone, as exactly as its length needs."""
    length = task.window_seconds
    return format(
        in_zone(task, start), "%F" if length % DAY == 0 else "%F %R" if length % 60 == 0 else "%F %T"
    )


def _is_even(task: Task) -> bool:
    """Whether all its windows are of one length."""
    return task.window_calendar != "month" and (task.window_zone is None or task.window_seconds <= _HOUR)


def _origin(task: Task) -> int:
    """The start of window 0: by the wall clock, unless the windows are even."""
    if task.window_calendar == "week":
        return _FIRST_MONDAY
    if task.window_zone is None or task.window_seconds > _HOUR:
        return 0
    offset = task.zone.utcoffset(_OFFSET_TAKEN_AT) or timedelta()
    return -int(offset.total_seconds()) % task.window_seconds
