"""Posts that wait for a topic: those of open windows, and late ones. Most are in the checkpoint."""

from collections import defaultdict
from collections.abc import Iterator, Set
from itertools import count

import numpy as np
import polars as pl
from msgspec import Struct

from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.engine.admission import Keys, by_window, keys_of
from topicstorm.engine.edits import edits_in, with_edits
from topicstorm.mining.window import draw_sample
from topicstorm.posts import WAITING, Posts, pack_posts, unpack_posts
from topicstorm.store.base import are_deleted, deleted_ids, without_texts
from topicstorm.store.checkpoint import Checkpoint
from topicstorm.windows.sample import RunningSample

JOINED_POSTS = 20_000  # Each part has a fixed cost, so small ones are joined, up to this size.
_WITHOUT_WORDS = [name for name in (*WAITING, "key") if name != "words"]


class _Part(Struct, array_like=True):
    number: int
    posts: int


class _Listing(Struct):
    parts: dict[int, list[_Part]]
    next_number: int


class WaitingPosts:
    """By window. A stored part keeps the words of only those posts that were in the sample."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        stored = checkpoint.get("waiting")
        listing = unpack_state(stored, _Listing) if stored else _Listing({}, 0)
        self._stored, self._numbers = listing.parts, count(listing.next_number)
        self._held: dict[int, list[Posts]] = {}
        self._held_keys: dict[int, list[Keys]] = defaultdict(list)
        self.held_posts = 0
        self.counts = {start: sum(part.posts for part in parts) for start, parts in self._stored.items()}
        self._samples: dict[int, RunningSample] = defaultdict(RunningSample)
        for start, parts in self._stored.items():
            for part in parts:
                self._samples[start].add(self._read("sample", part))

    def add(self, posts: Posts) -> list[int]:
        """Returns their windows."""
        starts = []
        for start, part in by_window(posts):
            self._held_keys[start].append(keys_of(part))
            self._samples[start].add(part[[*WAITING, "key"]])
            self._held.setdefault(start, []).append(part[_WITHOUT_WORDS])
            self.counts[start] = self.counts.get(start, 0) + len(part)
            starts.append(start)
        self.held_posts += len(posts)
        return starts

    def sample(self, start: int) -> Posts:
        return self._samples[start].draw()

    def parts(self, start: int) -> Iterator[Posts]:
        yield from (self._read("posts", part) for part in self._stored.get(start, []))
        if start in self._held:
            yield pl.concat(self._held[start])

    def held(self) -> list[Posts]:
        """Those that came since the last `store`."""
        return [pl.concat(parts) for parts in self._held.values()]

    def keys(self, start: int) -> Iterator[Keys]:
        """Of every post that the window has had, whether it still waits or not."""
        yield from (np.frombuffer(packed, "<u8") for _, packed in self._checkpoint.under(f"keys/{start}"))
        yield from self._held_keys.get(start, [])

    def remove(self, start: int) -> None:
        """Their keys stay."""
        if held := self._held.pop(start, None):
            self._store_keys(start)
            self.held_posts -= sum(map(len, held))
        for part in self._stored.pop(start, []):
            self._drop(part)
        del self.counts[start], self._samples[start]

    def store(self, deleted: Set[str]) -> None:
        for start, held in self._held.items():
            self._store_keys(start)
            posts = pl.concat(held)
            sample = self.sample(start).filter(pl.col("key").is_in(posts["key"].implode()))
            posts, sample = _without(posts, sample, deleted)
            parts = self._stored.setdefault(start, [])
            while parts and parts[-1].posts <= min(2 * len(posts), JOINED_POSTS - len(posts)):
                earlier = parts.pop()
                posts = pl.concat([self._read("posts", earlier), posts])
                sample = draw_sample(pl.concat([self._read("sample", earlier), sample]))
                self._drop(earlier)
            parts.append(_Part(next(self._numbers), len(posts)))
            self._write(parts[-1], posts, sample)
        self._held, self.held_posts = {}, 0
        self._checkpoint["waiting"] = pack_state(_Listing(self._stored, next(self._numbers)))

    def erase(self, deleted: Set[str]) -> None:
        """Edited posts take their new texts, and are mined with those."""
        for start, held in self._held.items():
            self._held[start] = [with_edits(posts, deleted) for posts in held]
        for start in self._samples if edits_in(deleted) else ():
            edited, self._samples[start] = with_edits(self.sample(start), deleted), RunningSample()
            self._samples[start].add(edited)
        for parts in self._stored.values():
            for part in parts:
                if without_texts(posts := self._read("posts", part), deleted) is not posts:
                    self._write(part, *_without(posts, self._read("sample", part), deleted))

    def _store_keys(self, start: int) -> None:
        keys = np.concatenate(self._held_keys.pop(start))
        self._checkpoint[f"keys/{start}/{next(self._numbers)}"] = keys.astype("<u8").tobytes()

    def _read(self, kind: str, part: _Part) -> Posts:
        return unpack_posts(self._checkpoint[f"{kind}/{part.number}"])

    def _write(self, part: _Part, posts: Posts, sample: Posts) -> None:
        self._checkpoint[f"posts/{part.number}"] = pack_posts(
            posts.rechunk() if len(posts) <= JOINED_POSTS else posts
        )
        self._checkpoint[f"sample/{part.number}"] = pack_posts(sample.rechunk())

    def _drop(self, part: _Part) -> None:
        del self._checkpoint[f"posts/{part.number}"], self._checkpoint[f"sample/{part.number}"]


def _without(posts: Posts, sample: Posts, deleted: Set[str]) -> tuple[Posts, Posts]:
    """The author stays until the window has counted its authors."""
    posts, sample = with_edits(posts, deleted), with_edits(sample, deleted)
    gone = are_deleted(sample, deleted_ids([posts], deleted))
    return (
        without_texts(posts, deleted).with_columns(posts["author"]),
        sample if gone is None else sample.filter(~gone),
    )
