"""The closed windows' posts in memory, with only what searching and counting need."""

import threading
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import polars as pl

from topicstorm.posts import Posts, pack_posts, unpack_posts
from topicstorm.store.base import Results

KEPT_BYTES = 300_000_000  # Over a million short posts.
BLOCK_POSTS = 50_000  # Each block has a fixed cost in a search, and others wait while one is read.
_COLUMNS = ["id", "window", "text", "author", "lang", "hashtags", "class", "groups", "topic"]


class _Block(NamedTuple):
    starts: frozenset[int]
    posts: Posts


class KeptPosts:
    """Of one revision of the results, as they are stored. So steering makes nothing be read again."""

    def __init__(self, stored: Results) -> None:
        self._stored = stored
        self._lock = threading.Lock()
        self._blocks: list[_Block] = []
        self.is_full = False

    def read(self, sizes: Mapping[int, int]) -> Iterator[tuple[set[int], Posts]]:
        """These windows' starts and posts, some at a time and the latest first. `sizes` are in posts."""
        left = dict(sizes)
        while left:
            block = self._holding(max(left)) or self._fetch(left)
            starts = left.keys() & block.starts
            is_whole = len(starts) == len(block.starts)
            yield starts, block.posts if is_whole else block.posts.filter(pl.col("window").is_in(starts))
            for start in starts:
                del left[start]

    def _holding(self, start: int) -> _Block | None:
        return next((block for block in self._blocks if start in block.starts), None)

    def _fetch(self, sizes: Mapping[int, int]) -> _Block:
        with self._lock:
            if block := self._holding(max(sizes)):
                return block
            blocks, starts, size = list(self._blocks), set[int](), 0
            for start in sorted(set(sizes).difference(*(one.starts for one in blocks)), reverse=True):
                if size < BLOCK_POSTS:
                    starts.add(start)
                    size += sizes[start]
            parts = [self._stored.posts(start)[_COLUMNS] for start in starts]
            if blocks and len(blocks[-1].posts) + size <= BLOCK_POSTS:  # A stream adds a window at a time.
                starts |= blocks[-1].starts
                parts.append(blocks.pop().posts)
            # Packing lets go of the spare room in each window's buffers.
            block = _Block(frozenset(starts), unpack_posts(pack_posts(pl.concat(parts, rechunk=True))))
            blocks = sorted([*blocks, block], key=lambda one: max(one.starts))
            while len(blocks) > 1 and sum(one.posts.estimated_size() for one in blocks) > KEPT_BYTES:
                del blocks[0]  # The oldest, or one search of all time would turn out every window.
                self.is_full = True
            self._blocks = blocks
            return block
