"""Deciding what becomes of each post: skipped, duplicate, late, or a member of an open window."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from topicstorm.classify.classifier import Classifier, Lesson
from topicstorm.classify.seeds import mark_seeds
from topicstorm.core.plugins import load_component
from topicstorm.engine.steering import Action
from topicstorm.posts import FIRST_VERSION, Posts, stable_hashes, with_groups
from topicstorm.results import Receipt
from topicstorm.settings import Task
from topicstorm.spans import window_starts

FUTURE_TOLERANCE_MS = 10 * 60_000
REMEMBERED_POSTS = 4_000_000

Keys = NDArray[np.uint64]


def trust_times(posts: Posts, received: pl.Series | int) -> Posts:
    """On a stream, a time that is missing or well past the record's own timestamp gives way to that."""
    stamp = pl.lit(received, pl.Int64)
    plausible = pl.col("time") <= stamp + FUTURE_TOLERANCE_MS
    return posts.with_columns(time=pl.when(plausible).then("time").otherwise(stamp))


def select_posts(task: Task, posts: Posts) -> Posts:
    """The posts that are for this task, with their `window` and `key`.

    Duplicates, which have the same id, window and text, have the same key.
    """
    wanted = [
        *([] if task.tag is None else [pl.col("tag") == task.tag]),
        *([] if task.start is None else [pl.col("time") >= task.start * 1000]),
        *([] if task.end is None else [pl.col("time") < task.end * 1000]),
    ]
    posts = posts.filter(*wanted) if wanted else posts
    windows = window_starts(task, posts["time"].to_numpy())
    identities = (posts["id"] + "\0" + posts["text"]).cast(pl.Binary).to_list()
    hashes = np.fromiter(map(xxh3_64_intdigest, identities), np.uint64, len(posts))
    return with_groups(posts).with_columns(window=windows, key=hashes ^ windows.view(np.uint64))


def clean_posts(task: Task, posts: Posts) -> Posts:
    cleaned: Posts = load_component("cleaner", task.cleaner)(posts)
    return cleaned


def by_window(posts: Posts) -> Iterator[tuple[int, Posts]]:
    if not posts["window"].is_sorted():
        posts = posts.sort("window", maintain_order=True)
    windows, starts, sizes = np.unique(posts["window"].to_numpy(), return_index=True, return_counts=True)
    return zip(windows.tolist(), map(posts.slice, starts.tolist(), sizes.tolist()), strict=True)


def keys_of(posts: Posts) -> Keys:
    """What to remember of admitted posts: their own keys, and those that their other versions share."""
    keys = posts["key"].to_numpy()
    if FIRST_VERSION not in posts:
        return keys
    return np.concatenate([keys, _version_keys(posts[FIRST_VERSION].drop_nulls())])


def _version_keys(first_versions: pl.Series) -> Keys:
    return ~stable_hashes(first_versions.to_list())


class SeenPosts:
    """The keys of at least the latest `limit` posts, in sorted runs so that adding stays cheap.

    `format_1` says that some were stored in that format, whose keys leave out the text.
    """

    def __init__(self, limit: int = REMEMBERED_POSTS, *, format_1: bool = False) -> None:
        self._limit, self._format_1 = limit, format_1
        self._runs: list[Keys] = []

    def drop_duplicates(self, posts: Posts) -> Posts:
        keys, firsts = np.unique(posts["key"].to_numpy(), return_index=True)
        firsts = firsts[self._are_new(keys)]
        if self._format_1:
            textless = stable_hashes(posts["id"].to_list()) ^ posts["window"].to_numpy().view(np.uint64)
            firsts = firsts[self._are_new(textless[firsts])]
        return posts if len(firsts) == len(posts) else posts[np.sort(firsts)]

    def drop_versions(self, posts: Posts) -> Posts:
        """Without those of which another version has counted."""
        if FIRST_VERSION not in posts:
            return posts
        versions = posts[FIRST_VERSION]
        is_new = versions.is_first_distinct() & pl.Series(
            self._are_new(_version_keys(versions.fill_null("")))
        )
        return posts.filter(versions.is_null() | is_new)

    def add(self, keys: Keys) -> None:
        runs = self._runs
        runs += [np.sort(keys)] if len(keys) else []
        while len(runs) > 1 and len(runs[-2]) <= min(2 * len(runs[-1]), self._limit // 8):
            runs[-2:] = [np.sort(np.concatenate(runs[-2:]), kind="stable")]
        while sum(map(len, runs[1:])) >= self._limit:
            del runs[0]

    def _are_new(self, keys: Keys) -> NDArray[np.bool_]:
        new = np.ones(len(keys), bool)
        for run in self._runs:
            new &= run.take(run.searchsorted(keys), mode="clip") != keys
        return new


@dataclass(frozen=True)
class Admission:
    """A batch's new posts with their classes, what they taught, and what became of its records."""

    posts: Posts
    lesson: Lesson | None
    receipt: Receipt

    def split(self, closed_until: int | None) -> tuple[Posts, Posts, Receipt]:
        """The posts of open windows, those of closed ones, and the receipt with the latter counted late."""
        if closed_until is None or not (late := self.posts["window"] < closed_until).any():
            return self.posts, self.posts.clear(), self.receipt
        return self.posts.filter(~late), self.posts.filter(late), replace(self.receipt, late=int(late.sum()))


def admit(
    offered: Posts, seen: SeenPosts, classifier: Classifier, *, skipped: int, rejected: int
) -> Admission:
    """`offered` are selected, cleaned and marked with seeds. The caller adds `keys_of` them to `seen`."""
    distinct = seen.drop_duplicates(offered)
    posts, lesson = seen.drop_versions(distinct), None
    if len(posts):
        posts, lesson = classifier.classify(posts)
    receipt = Receipt(
        read=len(offered) + skipped + rejected,
        used=len(posts),
        duplicate=len(offered) - len(distinct),
        skipped=skipped + len(distinct) - len(posts),
        rejected=rejected,
    )
    return Admission(posts, lesson, receipt)


def teach_correction(task: Task, classifier: Classifier, action: Action, stored: Posts) -> Lesson | None:
    """Teach a corrected class, or take it back. None where the post's text is no longer among `stored`."""
    post = stored.filter(pl.col("id") == action.target, pl.col("text").is_not_null())
    if post.is_empty():
        return None
    post = clean_posts(task, post.with_columns(label=pl.lit(action.value)))
    return classifier.correct(mark_seeds(post, task.ontology), undo=action.undone)
