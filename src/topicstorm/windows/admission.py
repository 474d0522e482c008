"""Deciding what becomes of each post: skipped, duplicate, late, or a member of a window."""

from collections import OrderedDict
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicstorm.posts import Posts, stable_hashes
from topicstorm.settings import Task

FUTURE_TOLERANCE_MS = 10 * 60_000
REMEMBERED_IDS = 10_000_000  # Beyond this, the ids of the windows longest out of use are forgotten.


def trust_times(posts: Posts, received: pl.Series | int) -> Posts:
    """On a stream, a time that is missing or well past the record's own timestamp gives way to that."""
    stamp = pl.lit(received, pl.Int64)
    plausible = pl.col("time") <= stamp + FUTURE_TOLERANCE_MS
    return posts.with_columns(time=pl.when(plausible).then("time").otherwise(stamp))


def select_posts(task: Task, posts: Posts) -> Posts:
    """The posts that are for this task, with their `window` (its start, in seconds) and `id_hash`."""
    wanted = [
        *([] if task.tag is None else [pl.col("tag") == task.tag]),
        *([] if task.start is None else [pl.col("time") >= task.start * 1000]),
        *([] if task.end is None else [pl.col("time") < task.end * 1000]),
    ]
    posts = posts.filter(*wanted) if wanted else posts
    return posts.with_columns(
        window=pl.col("time") // (task.window_seconds * 1000) * task.window_seconds,
        id_hash=stable_hashes(posts["id"].to_list()),
    )


def by_window(posts: Posts) -> Iterator[tuple[int, Posts]]:
    for part in posts.partition_by("window"):
        yield part["window"][0], part


def split_late(task: Task, posts: Posts, closed_until: int | None) -> tuple[Posts, Posts]:
    """(Posts to mine, late posts). A post of the window that closed last is mined with the next."""
    if closed_until is None:
        return posts, posts.clear()
    late = pl.col("window") < closed_until - task.window_seconds
    return posts.filter(~late).with_columns(pl.col("window").clip(closed_until)), posts.filter(late)


class SeenIds:
    """The id hashes of each window, in sorted runs of doubling length so that adding stays cheap."""

    def __init__(self, limit: int = REMEMBERED_IDS) -> None:
        self._limit = limit
        self._count = 0
        self._runs: OrderedDict[int, list[NDArray[np.uint64]]] = OrderedDict()

    def __contains__(self, window: int) -> bool:
        return window in self._runs

    def drop_duplicates(self, posts: Posts) -> Posts:
        windows, hashes = posts["window"].to_numpy(), posts["id_hash"].to_numpy()
        order = np.lexsort((hashes, windows))
        windows, hashes = windows[order], hashes[order]
        repeated = np.zeros(len(posts), bool)
        repeated[1:] = (hashes[1:] == hashes[:-1]) & (windows[1:] == windows[:-1])
        distinct, starts, sizes = np.unique(windows, return_index=True, return_counts=True)
        for window, start, end in zip(distinct.tolist(), starts, starts + sizes, strict=True):
            for run in self._runs.get(window, ()):
                nearest = run.take(run.searchsorted(hashes[start:end]), mode="clip")
                repeated[start:end] |= nearest == hashes[start:end]
        if not repeated.any():
            return posts
        return posts[np.sort(order[~repeated])]

    def add(self, window: int, hashes: NDArray[np.uint64]) -> None:
        runs = self._runs.setdefault(window, [])
        self._runs.move_to_end(window)
        runs.append(np.sort(hashes))
        while len(runs) > 1 and len(runs[-2]) <= 2 * len(runs[-1]):
            runs[-2:] = [np.sort(np.concatenate(runs[-2:]), kind="stable")]
        self._count += len(hashes)

    def trim(self, closed_until: int | None) -> list[int]:
        """Forget closed windows until under the limit, and say which."""
        forgotten = []
        for window in list(self._runs) if self._count > self._limit and closed_until is not None else ():
            if self._count > self._limit and closed_until is not None and window < closed_until:
                self._count -= sum(map(len, self._runs.pop(window)))
                forgotten.append(window)
        return forgotten
