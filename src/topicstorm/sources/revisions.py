"""Edited posts and deleted accounts, whose notices bear on other records."""

from dataclasses import replace
from itertools import compress, islice

from topicstorm.engine.edits import are_current, as_marks, latest_edits
from topicstorm.posts import ACCOUNT
from topicstorm.sources.batches import Batch

REMEMBERED_HANDLES = 500_000


def with_edits_applied(batch: Batch) -> Batch:
    """On a stream. The marks reach the versions that came in earlier batches."""
    if not batch.edits:
        return batch
    kept = are_current(batch.posts, latest_edits(batch.edits))
    return replace(
        batch,
        posts=batch.posts.filter(kept),
        origins=list(compress(batch.origins, kept)),
        skipped=batch.skipped + int((~kept).sum()),
        deletions=batch.deletions + as_marks(batch.edits),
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
