"""Results as Polars frames, with names beside the ids and times in the task's zone."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import polars as pl

from topicstorm.posts import Posts, group_columns
from topicstorm.results import Window
from topicstorm.settings import Task
from topicstorm.text.tokens import fold

_TEXTS = pl.List(pl.String)


def as_time(task: Task, milliseconds: pl.Expr) -> pl.Expr:
    return milliseconds.cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(task.zone_name)


def topic_names(windows: list[Window]) -> dict[str, str]:
    """One for each topic's whole arc: that of its largest window, as in the brief."""
    topics = (topic for window in reversed(windows) for topic in window.topics)
    return {topic.topic: topic.name for topic in sorted(topics, key=lambda topic: topic.posts)}


def with_names(frame: pl.DataFrame, windows: list[Window]) -> pl.DataFrame:
    """Add `topic_name` and `theme_name` after whichever of `topic` and `theme` it has."""
    themes = {theme.theme: theme.name for window in windows for theme in window.themes}
    for column, names in (("topic", topic_names(windows)), ("theme", themes)):
        if column in frame:
            named = frame[column].replace_strict(names, default=None, return_dtype=pl.String)
            frame = frame.clone().insert_column(
                frame.columns.index(column) + 1, named.alias(f"{column}_name")
            )
    return frame


def free_name(name: str, taken: Iterable[object], prefix: str) -> str:
    names = set(taken)
    while name in names:
        name = prefix + name
    return name


def posts_frame(task: Task, windows: list[Window], posts: Posts) -> pl.DataFrame:
    """`window` and `time` stay as they are stored, since a window's `start` is joined to the first."""
    times = {"window_start": pl.col("window") * 1000, "created_at": pl.col("time")}
    frame = with_names(posts.with_columns(**{name: as_time(task, at) for name, at in times.items()}), windows)
    names = [free_name(name, frame.columns, "by_") for name in task.by]
    return frame.with_columns(group_columns(names))


def topics_frame(task: Task, windows: list[Window], about: str | None = None) -> pl.DataFrame:
    schema = {
        "topic": pl.String,
        "theme": pl.String,
        "posts": pl.Int64,
        "share": pl.Float64,
        "authors": pl.Int64,
        "words": _TEXTS,
        "hashtags": _TEXTS,
        "headline": pl.String,
    }
    rows = [
        (
            window.start,
            topic.topic,
            topic.theme,
            topic.posts,
            topic.posts / window.posts,
            topic.authors,
            topic.words,
            topic.hashtags,
            topic.headline and topic.headline.text,
        )
        for window in windows
        for topic in window.topics
    ]
    frame = with_names(_by_window(task, rows, schema), windows).rename({"topic_name": "name"})
    return frame if about is None else frame.filter(pl.Series(_are_about(windows, about), dtype=pl.Boolean))


def stories_frame(topics: pl.DataFrame) -> pl.DataFrame:
    """From `topics_frame`."""
    peak = pl.col("posts").arg_max()
    stories = topics.group_by("topic", maintain_order=True).agg(
        pl.col("name", "theme", "theme_name").last(),
        pl.col("posts").sum(),
        first=pl.col("window").first(),
        peak=pl.col("window").get(peak),
        last=pl.col("window").last(),
        words=pl.col("words").get(peak),
        headline=pl.col("headline").get(peak),
    )
    return stories.sort("posts", descending=True, maintain_order=True)


def themes_frame(task: Task, windows: list[Window]) -> pl.DataFrame:
    names = topic_names(windows)
    schema = {
        "theme": pl.String,
        "posts": pl.Int64,
        "share": pl.Float64,
        "topics": _TEXTS,
        "topic_names": _TEXTS,
    }
    rows = [
        (
            window.start,
            one.theme,
            one.posts,
            one.posts / window.posts,
            one.topics,
            [*map(names.get, one.topics)],
        )
        for window in windows
        for one in window.themes
    ]
    return with_names(_by_window(task, rows, schema), windows).rename({"theme_name": "name"})


def events_frame(task: Task, windows: list[Window]) -> pl.DataFrame:
    names = topic_names(windows)
    schema = {
        "kind": pl.String,
        **dict.fromkeys(("from", "from_names", "to", "to_names"), _TEXTS),
        "notable": pl.Boolean,
        "rank": pl.Int64,
        "evidence": pl.String,
    }
    rows = [
        (
            window.start,
            event.kind,
            *(side for ids in (event.sources, event.targets) for side in (ids, [*map(names.get, ids)])),
            event.notable,
            event.rank,
            event.evidence and event.evidence.text,
        )
        for window in windows
        for event in window.events
    ]
    return _by_window(task, rows, schema)


def _by_window(task: Task, rows: list[Any], schema: dict[str, Any]) -> pl.DataFrame:
    frame = pl.DataFrame(rows, {"window": pl.Int64, **schema}, orient="row")
    return frame.with_columns(window=as_time(task, pl.col("window") * 1000))


def _are_about(windows: list[Window], about: str) -> list[bool]:
    """For each topic of each window. `about` is the id of a topic or a theme, or else words to look for."""
    topics = [topic for window in windows for topic in window.topics]
    if any(by_id := [about in (topic.topic, topic.theme) for topic in topics]):
        return by_id
    terms = fold(about).replace("#", " ").split()
    starts = [re.compile(rf"\b{re.escape(term)}") for term in terms]
    # A story counts if it says them for most of its posts. A great subject turns up once in many others.
    votes = Counter[str]()
    for topic in topics:
        words, hashtags = fold(" ".join([topic.name, *topic.words])), " ".join(topic.hashtags)
        says = all(start.search(words) or term in hashtags for term, start in zip(terms, starts, strict=True))
        votes[topic.topic] += topic.posts if says else -topic.posts
    return [votes[topic.topic] > 0 for topic in topics]
