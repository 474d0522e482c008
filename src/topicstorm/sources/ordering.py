"""Putting a finite input in order of time and id, on disk when it is large."""

import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import polars as pl
from msgspec import Struct

from topicstorm.engine.edits import Edit, are_current, latest_edits
from topicstorm.posts import Posts, pack_posts, unpack_posts

RUN_BYTES = 64 << 20  # Sorted in memory at a time.
BLOCKS_IN_A_RUN = 32  # Merging holds one block of each run.
_ORDER = ["time", "id"]


class Tail(Struct, frozen=True):
    """Where an input ended, so that a next one with no times counts on from there."""

    count: int = 0
    time: int | None = None


class SortedPosts(ExitStack):
    """Add every batch, then iterate once. Leaving its `with` block removes its temporary file.

    A post with no time takes that of the post before it. Until one has a time, they count up from the epoch.
    """

    def __init__(self, run_bytes: int = RUN_BYTES, tail: Tail | None = None) -> None:
        super().__init__()
        self.count = 0
        self.edits: list[Edit] = []  # The versions that they replace are left out,
        self.replaced = 0  # and counted here.
        self.tail = tail or Tail()
        self.posts_by_minute: Counter[int] = Counter()
        self._run_bytes = run_bytes
        self._disk = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._runs: list[Iterator[Posts]] = []
        self._unsorted: list[Posts] = []

    @property
    def timed(self) -> bool:
        return self.tail.time is not None

    def add(self, posts: Posts) -> None:
        if posts.is_empty():
            return
        times = posts["time"].fill_null(strategy="forward")
        if self.timed:
            times = times.fill_null(self.tail.time)
        times = times.fill_null(strategy="backward")
        self.tail = Tail(self.tail.count + len(posts), times[-1])
        if not self.timed:
            times = pl.int_range(self.tail.count - len(posts), self.tail.count, eager=True)
        self.count += len(posts)
        self.posts_by_minute.update(dict((times // 60_000).value_counts().iter_rows()))
        self._unsorted.append(posts.with_columns(time=times))
        if sum(part.estimated_size() for part in self._unsorted) > self._run_bytes:
            self._runs.append(self._spill(self._sorted_blocks()))

    def __iter__(self) -> Iterator[Posts]:
        edits = latest_edits(self.edits)
        for posts in _merge([*self._runs, self._sorted_blocks()]):
            current = posts.filter(are_current(posts, edits)) if edits else posts
            self.replaced += len(posts) - len(current)
            yield from [current] if len(current) else []

    def _sorted_blocks(self) -> Iterator[Posts]:
        if not self._unsorted:
            return iter(())
        run = pl.concat(self._unsorted, how="diagonal").sort(_ORDER, maintain_order=True)
        self._unsorted = []
        return run.iter_slices(
            max(1, int(len(run) * self._run_bytes / BLOCKS_IN_A_RUN / run.estimated_size()))
        )

    def _spill(self, blocks: Iterable[Posts]) -> Iterator[Posts]:
        extents = [(self._disk.tell(), self._disk.write(pack_posts(block))) for block in blocks]
        return (self._read(*extent) for extent in extents)

    def _read(self, offset: int, length: int) -> Posts:
        self._disk.seek(offset)
        return unpack_posts(self._disk.read(length))


def _merge(runs: list[Iterator[Posts]]) -> Iterator[Posts]:
    """Each step takes, from every run's current block, the posts up to the earliest of those blocks' ends."""
    heads = {run: block for run in runs if (block := next(run, None)) is not None}
    while heads:
        time, post_id = min((block["time"][-1], block["id"][-1]) for block in heads.values())
        ready = (pl.col("time") < time) | ((pl.col("time") == time) & (pl.col("id") <= post_id))
        taken = []
        for run, block in list(heads.items()):
            if block["time"][0] <= time:
                count = block.select(ready.sum()).item()
                taken.append(block[:count])
                if (rest := block[count:] if count < len(block) else next(run, None)) is None:
                    del heads[run]
                else:
                    heads[run] = rest
        yield (
            taken[0]
            if len(taken) == 1
            else pl.concat(taken, how="diagonal").sort(_ORDER, maintain_order=True)
        )


def in_batches(blocks: Iterable[Posts], batch_bytes: int) -> Iterator[Posts]:
    waiting: list[Posts] = []
    size = 0.0
    for block in blocks:
        waiting.append(block)
        size += int(block["text"].str.len_bytes().sum()) + 20 * len(block)
        if size >= batch_bytes:
            yield pl.concat(waiting, how="diagonal", rechunk=True)
            waiting, size = [], 0
    if waiting:
        yield pl.concat(waiting, how="diagonal", rechunk=True)
