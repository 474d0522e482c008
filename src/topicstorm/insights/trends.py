"""How each topic's volume has moved."""

import numpy as np

from topicstorm.insights.history import Floats, History
from topicstorm.results import Direction, Trend, Window

SPAN = 5  # The windows that a direction is read from.
LEAST_MOVE = 0.2  # Of the mean volume, from end to end.
LEAST_CORRELATION = 0.75


def directions(volumes: Floats) -> list[Direction | None]:
    """For each row: does a straight line fit it well, and move by more than chance?

    The windows before a topic's first post are left out.
    """
    known = volumes.cumsum(axis=1) > 0
    count = np.maximum(known.sum(axis=1), 1)
    steps = known.cumsum(axis=1) - (count[:, None] + 1) / 2
    values = np.where(known, volumes, 0).astype(np.float64)
    mean = values.sum(axis=1) / count
    steps, values = steps * known, (values - mean[:, None]) * known
    spread = np.maximum((steps * steps).sum(axis=1), 1)
    slope = (steps * values).sum(axis=1) / spread
    explained = slope**2 * spread
    moves = (
        (explained > LEAST_CORRELATION**2 * (values * values).sum(axis=1))
        & (explained > 4 * mean)  # Two standard errors, for counts that vary by chance alone.
        & (abs(slope) * (count - 1) > LEAST_MOVE * mean)
    )
    return [
        None if windows < 3 else "fluctuating" if not moved else "rising" if rise > 0 else "falling"
        for windows, moved, rise in zip(count.tolist(), moves.tolist(), slope.tolist(), strict=True)
    ]


def find_trends(history: History, window: Window) -> list[Trend]:
    """`history` ends with `window`. A partial window shows no change, since it would look like a fall."""
    posts = history.posts[: history.live, ~np.isnan(history.totals)]
    whole = posts[:, :-1] if window.partial else posts
    courses = directions(whole[:, -SPAN:])
    before = posts[:, -2].tolist() if posts.shape[1] > 1 and not window.partial else [0] * len(posts)
    return [
        Trend(
            topic=topic.topic,
            share=round(topic.posts / window.posts, 4),
            change=round(topic.posts / earlier - 1, 3) if earlier else None,
            direction=direction,
        )
        for topic, earlier, direction in zip(window.topics, before, courses, strict=True)
    ]
