"""Deciding what becomes of each post: skipped, duplicate, late, or a member of a window."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicstorm.posts import Posts, stable_hashes
from topicstorm.settings import Task

FUTURE_TOLERANCE_MS = 10 * 60_000
REMEMBERED_POSTS = 4_000_000

Keys = NDArray[np.uint64]


def trust_times(posts: Posts, received: pl.Series | int) -> Posts:
    """On a stream, a time that is missing or well past the record's own timestamp gives way to that."""
    stamp = pl.lit(received, pl.Int64)
    plausible = pl.col("time") <= stamp + FUTURE_TOLERANCE_MS
    return posts.with_columns(time=pl.when(plausible).then("time").otherwise(stamp))


def select_posts(task: Task, posts: Posts) -> Posts:
    """The posts that are for this task, with their `window` (its start, in seconds) and `key`.

    Duplicates, which have the same id and window, have the same key.
    """
    wanted = [
        *([] if task.tag is None else [pl.col("tag") == task.tag]),
        *([] if task.start is None else [pl.col("time") >= task.start * 1000]),
        *([] if task.end is None else [pl.col("time") < task.end * 1000]),
    ]
    posts = posts.filter(*wanted) if wanted else posts
    windows = posts["time"].to_numpy() // (task.window_seconds * 1000) * task.window_seconds
    keys = stable_hashes(posts["id"].to_list()) ^ windows.view(np.uint64)
    return posts.with_columns(window=windows, key=keys)


def by_window(posts: Posts) -> Iterator[tuple[int, Posts]]:
    if not posts["window"].is_sorted():
        posts = posts.sort("window", maintain_order=True)
    windows, starts, sizes = np.unique(posts["window"].to_numpy(), return_index=True, return_counts=True)
    return zip(windows.tolist(), map(posts.slice, starts.tolist(), sizes.tolist()), strict=True)


def split_late(task: Task, posts: Posts, closed_until: int | None) -> tuple[Posts, Posts]:
    """(Posts to mine, late posts). A post of the window that closed last is mined with the next."""
    if closed_until is None or not (posts["window"] < closed_until).any():
        return posts, posts.clear()
    late = pl.col("window") < closed_until - task.window_seconds
    return posts.filter(~late).with_columns(pl.col("window").clip(closed_until)), posts.filter(late)


class SeenPosts:
    """The keys of at least the latest `limit` posts, in sorted runs so that adding stays cheap."""

    def __init__(self, limit: int = REMEMBERED_POSTS) -> None:
        self._limit = limit
        self._runs: list[Keys] = []

    def drop_duplicates(self, posts: Posts) -> Posts:
        keys, firsts = np.unique(posts["key"].to_numpy(), return_index=True)
        for run in self._runs:
            fresh = run.take(run.searchsorted(keys), mode="clip") != keys
            keys, firsts = keys[fresh], firsts[fresh]
        return posts if len(firsts) == len(posts) else posts[np.sort(firsts)]

    def add(self, keys: Keys) -> None:
        runs = self._runs
        runs += [np.sort(keys)] if len(keys) else []
        while len(runs) > 1 and len(runs[-2]) <= min(2 * len(runs[-1]), self._limit // 8):
            runs[-2:] = [np.sort(np.concatenate(runs[-2:]), kind="stable")]
        while sum(map(len, runs[1:])) >= self._limit:
            del runs[0]
