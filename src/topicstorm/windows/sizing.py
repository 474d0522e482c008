"""Choosing a window that suits a finite input."""

from collections.abc import Mapping

import numpy as np

from topicstorm.settings import Task, parse_window
from topicstorm.spans import window_starts

CANDIDATES = ("1m", "5m", "15m", "1h", "6h", "1d", "1w", "1mo", "3mo", "12mo")
MOST_WINDOWS = 100
FULL_MONTH = 200


def choose_window(task: Task, posts_by_minute: Mapping[int, int]) -> Task:
    """The shortest that gives few enough windows to read, with most posts in one full enough to mine well."""
    times = 60_000 * np.fromiter(posts_by_minute, np.int64)
    posts = np.fromiter(posts_by_minute.values(), np.int64)
    total = int(posts.sum())
    enough = min(max(total // 10, 200), 1000, total)
    for length in CANDIDATES:
        task = task.replace(**parse_window(length))
        sizes = np.bincount(np.unique(window_starts(task, times), return_inverse=True)[1], posts)
        # Months are what people report on, so they need not be as full.
        full = sizes[sizes >= (min(enough, FULL_MONTH) if task.window_calendar == "month" else enough)]
        if len(full) <= MOST_WINDOWS and 4 * full.sum() >= 3 * total:
            break
    return task
