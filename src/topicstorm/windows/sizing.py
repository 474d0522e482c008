"""Choosing a window that suits a finite input."""

from collections import Counter
from collections.abc import Mapping

from topicstorm.settings import parse_duration

CANDIDATES = [parse_duration(text) for text in ("1m", "5m", "15m", "1h", "6h", "1d", "7d", "30d", "365d")]
MOST_WINDOWS = 100


def choose_window(posts_by_minute: Mapping[int, int]) -> int:
    """The shortest that gives few enough windows to read, with most posts in one full enough to mine well."""
    total = sum(posts_by_minute.values())
    enough = min(max(total // 10, 200), 1000, total)
    for seconds in CANDIDATES:
        sizes: Counter[int] = Counter()
        for minute, posts in posts_by_minute.items():
            sizes[minute * 60 // seconds] += posts
        full = [size for size in sizes.values() if size >= enough]
        if len(full) <= MOST_WINDOWS and 4 * sum(full) >= 3 * total:
            return seconds
    return CANDIDATES[-1]
