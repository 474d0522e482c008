"""Which window a time falls in, and when a window ends. Times are in milliseconds, and windows in seconds."""

import numpy as np
from numpy.typing import NDArray

from topicstorm.settings import Task


def window_starts(task: Task, times: NDArray[np.int64]) -> NDArray[np.int64]:
    return times // (task.window_seconds * 1000) * task.window_seconds


def window_start(task: Task, time: int) -> int:
    return int(window_starts(task, np.array([time], np.int64))[0])


def window_end(task: Task, start: int) -> int:
    return start + task.window_seconds
