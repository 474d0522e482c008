"""The generated stream, with a rhythm and a surge, played fast enough to watch."""

import math
import random
import time
from collections.abc import Iterator
from itertools import count, islice

from topicstorm.sources.generated import SCHEDULE, STORIES, generate_posts
from topicstorm.sources.records import Batch, parse_records

SECONDS_A_WINDOW = 5
BATCHES_A_WINDOW = 20
_DRAWN_PER_WINDOW = 3000  # About a quarter of them are kept.
_SURGE_WINDOW, _SURGE_CLASS = 14, b'"politics"'
_LONGEST_PAST = 500 * 365 * 86400

# One word of each story, so that its hashtag is left to be learned.
ONTOLOGY = {
    label: [story.words.split()[1].replace("_", " ") for story in STORIES.values() if story.label == label]
    for label in dict.fromkeys(story.label for story in STORIES.values())
}


def play(window_seconds: int, seconds: float) -> Iterator[Batch]:
    """One round of the stories at once, then a window every few seconds. Its last window has just ended."""
    played = min(int(seconds / SECONDS_A_WINDOW), _LONGEST_PAST // window_seconds)
    start = (int(time.time()) // window_seconds - len(SCHEDULE) - played) * window_seconds
    parts = _parts(window_seconds, start)
    for _ in SCHEDULE:
        yield parse_records([record for part in islice(parts, BATCHES_A_WINDOW) for record in part], str)
    due = time.monotonic()
    for part in islice(parts, played * BATCHES_A_WINDOW):
        due = max(due + SECONDS_A_WINDOW / BATCHES_A_WINDOW, now := time.monotonic())
        time.sleep(due - now)
        yield parse_records(part, str)


def _parts(window_seconds: int, start: int) -> Iterator[list[bytes]]:
    records, rng = generate_posts(_DRAWN_PER_WINDOW, window_seconds, start), random.Random(0)
    for window in count():
        share = 0.22 + 0.07 * math.sin(window / 2)
        is_surging = window % len(SCHEDULE) == _SURGE_WINDOW
        for _ in range(BATCHES_A_WINDOW):
            drawn = islice(records, _DRAWN_PER_WINDOW // BATCHES_A_WINDOW)
            yield [post for post in drawn if rng.random() < share or (is_surging and _SURGE_CLASS in post)]
