"""The last step for a closed window: link its topics to the earlier ones and describe them."""

from datetime import UTC, datetime

import polars as pl
from msgspec.structs import replace

from topicstorm.evolution.tracking import TrackerState, track
from topicstorm.mining.describe import describe_topics
from topicstorm.mining.model import TopicModel
from topicstorm.posts import Posts
from topicstorm.results import Topic, Window
from topicstorm.settings import Task


def report_window(
    task: Task,
    state: TrackerState,
    model: TopicModel | None,
    posts: Posts,
    *,
    is_last: bool = False,
    sampled: float = 1.0,
) -> tuple[TrackerState, Window, Posts]:
    """`posts` are all of one window, each with its `assignment`. They come back in order, with a `topic`.

    `is_last` says that the input ended in this window, and `sampled` what share of its posts these are.
    """
    posts = posts.sort("time", "id")
    start = posts["window"][0]
    ids: list[str] = []
    events, topics = [], []
    if model is not None:
        state, ids, events = track(task, state, model)
        topics = describe_topics(task, model, ids, posts, posts["assignment"].to_numpy())
    posts = posts.with_columns(topic=pl.Series([*ids, None], dtype=pl.String).gather(posts["assignment"]))
    window = Window(
        window=datetime.fromtimestamp(start, UTC),
        posts=len(posts),
        texts=posts["fingerprint"].n_unique(),
        authors=posts["author"].drop_nulls().n_unique() or None,
        assigned=posts["topic"].count(),
        classes=dict(sorted(posts["class"].drop_nulls().value_counts().iter_rows())),
        thin=model is None,
        partial=is_last and posts["time"][-1] < (start + 0.9 * task.window_seconds) * 1000,
        topics=topics,
        events=events,
    )
    return state, window if sampled == 1 else _as_estimates(window, sampled), posts


def _as_estimates(window: Window, sampled: float) -> Window:
    """Scale the counts of posts. Counts of distinct things do not scale, and stay as lower bounds."""

    def scaled(classes: dict[str, int]) -> dict[str, int]:
        return {label: round(count / sampled) for label, count in classes.items()}

    def estimate(topic: Topic) -> Topic:
        return replace(topic, posts=round(topic.posts / sampled), classes=scaled(topic.classes))

    return replace(
        window,
        sampled=sampled,
        posts=round(window.posts / sampled),
        assigned=round(window.assigned / sampled),
        classes=scaled(window.classes),
        topics=[estimate(topic) for topic in window.topics],
    )
