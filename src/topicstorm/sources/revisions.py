"""Edited posts and deleted accounts, whose notices bear on other records."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress, islice

import polars as pl

from topicstorm.posts import ACCOUNT, Posts
from topicstorm.sources.batches import Batch

REMEMBERED_HANDLES = 500_000


def are_current(posts: Posts, edits: Mapping[str, str | None]) -> pl.Series:
    """False for each version of a post that an edit replaced."""
    latest = posts["id"].replace_strict(edits, default=posts["text"], return_dtype=pl.String)
    return posts["text"].eq_missing(latest)


def with_edits_applied(batch: Batch) -> Batch:
    """On a stream. A post that came in an earlier batch is counted already, so its edit only hides it."""
    if not batch.edits:
        return batch
    kept = are_current(batch.posts, batch.edits)
    here = set(batch.posts["id"].filter(~kept | batch.posts["id"].is_duplicated()))
    earlier = [id for id, text in batch.edits.items() if text is not None and id not in here]
    kept &= ~batch.posts["id"].is_in(earlier)
    return replace(
        batch,
        posts=batch.posts.filter(kept),
        origins=list(compress(batch.origins, kept)),
        skipped=batch.skipped + int((~kept).sum()),
        deletions=batch.deletions + earlier,
    )


class Handles:
    """X's notices name an account by its number, but its posts are stored under its handle."""

    def __init__(self) -> None:
        self._handles: dict[str, str] = {}
        self._deleted: set[str] = set()

    def deletions(self, batch: Batch) -> list[str]:
        """The batch's own, and the handles of the accounts that it or an earlier one deleted."""
        named = {mark.removeprefix(ACCOUNT) for mark in batch.deletions if mark.startswith(ACCOUNT)}
        self._deleted.update(filter(str.isdecimal, named))
        self._handles |= batch.handles
        numbers = (named & self._handles.keys()) | (self._deleted & batch.handles.keys())
        marks = [ACCOUNT + self._handles[number] for number in sorted(numbers)]
        if len(self._handles) > REMEMBERED_HANDLES:
            self._handles = dict(islice(self._handles.items(), REMEMBERED_HANDLES // 2, None))
        return batch.deletions + marks
