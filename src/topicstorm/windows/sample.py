"""A window's training sample, gathered as its posts arrive."""

import polars as pl

from topicstorm.mining.window import SAMPLE_SIZE, draw_sample
from topicstorm.posts import Posts, pack_posts, unpack_posts

MAX_BATCHES = 64  # Each takes about 100 kB, however few posts it has.


class RunningSample:
    """Draws the same sample however the posts are ordered or cut into parts."""

    def __init__(self) -> None:
        self._parts: list[Posts] = []
        self._size = self._batches = 0

    def add(self, posts: Posts) -> None:
        self._parts.append(posts)
        self._size += len(posts)
        self._batches += 1
        if self._batches > MAX_BATCHES:
            # Packing it lets go of the batches, whose buffers a gathered string still points into.
            self._parts, self._batches = [unpack_posts(pack_posts(self.draw().rechunk()))], 0
        elif self._size > 8 * SAMPLE_SIZE:
            self.draw()

    def draw(self) -> Posts:
        self._parts = [draw_sample(pl.concat(self._parts))]
        self._size = len(self._parts[0])
        return self._parts[0]
