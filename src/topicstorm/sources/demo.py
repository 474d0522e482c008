"""The generated stream, played fast enough to watch."""

import time
from collections.abc import Iterator
from itertools import islice

from topicstorm.sources.generated import SCHEDULE, generate_posts
from topicstorm.sources.records import Batch, parse_records

POSTS_PER_WINDOW = 1000
SECONDS_A_WINDOW = 5
BATCHES_A_WINDOW = 20
_LONGEST_PAST = 500 * 365 * 86400


def play(window_seconds: int, seconds: float) -> Iterator[Batch]:
    """One round of the stories at once, then a window every few seconds. Its last window has just ended."""
    played = min(int(seconds / SECONDS_A_WINDOW), _LONGEST_PAST // window_seconds)
    start = (int(time.time()) // window_seconds - len(SCHEDULE) - played) * window_seconds
    records = generate_posts(POSTS_PER_WINDOW, window_seconds, start)
    for _ in SCHEDULE:
        yield parse_records(list(islice(records, POSTS_PER_WINDOW)), str)
    due = time.monotonic()
    for _ in range(played * BATCHES_A_WINDOW):
        due = max(due + SECONDS_A_WINDOW / BATCHES_A_WINDOW, now := time.monotonic())
        time.sleep(due - now)
        yield parse_records(list(islice(records, POSTS_PER_WINDOW // BATCHES_A_WINDOW)), str)
