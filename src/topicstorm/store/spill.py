"""Batches of posts that wait in memory, or in a temporary file once they are many."""

import tempfile
from collections.abc import Iterator
from typing import IO

import polars as pl

from topicstorm.posts import Posts, pack_posts, unpack_posts

HELD_POSTS = 100_000


class Spill:
    def __init__(self) -> None:
        self.count = 0
        self._held: list[Posts] = []
        self._spilled = 0
        self._lengths: list[int] = []
        self._file: IO[bytes] | None = None

    def add(self, posts: Posts) -> None:
        self.count += len(posts)
        self._held.append(posts)
        if self.count - self._spilled > HELD_POSTS:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._lengths.append(self._file.write(pack_posts(pl.concat(self._held))))
            self._held, self._spilled = [], self.count

    def __iter__(self) -> Iterator[Posts]:
        if self._file:
            self._file.seek(0)
            yield from map(unpack_posts, map(self._file.read, self._lengths))
        if self._held:
            self._held = [pl.concat(self._held)]
            yield self._held[0]

    def close(self) -> None:
        if self._file:
            self._file.close()
