"""Counting the posts that a search has found."""

from collections.abc import Iterable
from datetime import UTC, datetime

import polars as pl

from topicstorm.posts import STORED, Posts, group_columns
from topicstorm.store.search import CLASS
from topicstorm.web.documents import PostCounts, WindowMatches

LISTED_VALUES = 8


def count_by_window(posts: Posts, starts: Iterable[int]) -> dict[int, WindowMatches]:
    counts = {start: WindowMatches(window=datetime.fromtimestamp(start, UTC)) for start in starts}
    sizes = posts.group_by("window", "topic", CLASS).len()
    for start, topic, label, size in sizes.iter_rows():
        found = counts[start]
        found.posts += size
        for totals, key in ((found.topics, topic), (found.classes, label)):
            if key is not None:
                totals[key] = totals.get(key, 0) + size
    return counts


def count_by_value(batches: Iterable[Posts], by: list[str]) -> PostCounts:
    found = (posts.select(CLASS, "author", "groups") for posts in batches)
    posts = pl.concat([STORED.to_frame().select("class", "author", "groups"), *found])
    return PostCounts(
        posts=len(posts),
        classes=_commonest(posts["class"]),
        groups={values.name: _commonest(values) for values in posts.select(group_columns(by))},
        top_authors=_commonest(posts["author"]),
        authors=posts["author"].drop_nulls().n_unique(),
    )


def _commonest(values: pl.Series) -> list[tuple[str, int]]:
    counts = values.drop_nulls().rename("value").value_counts()
    return counts.sort("count", "value", descending=[True, False]).head(LISTED_VALUES).rows()
