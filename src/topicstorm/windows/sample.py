"""A window's training sample, gathered as its posts arrive."""

import polars as pl

from topicstorm.mining.window import SAMPLE_SIZE, draw_sample
from topicstorm.posts import Posts, pack_posts, unpack_posts

MAX_PARTS = 64  # Each takes about 100 kB, however few posts it has.


class RunningSample:
    """Draws the same sample however the posts are ordered or cut into parts."""

    def __init__(self) -> None:
        self._parts: list[Posts] = []
        self._size = 0

    def add(self, posts: Posts) -> None:
        self._parts.append(posts)
        self._size += len(posts)
        if self._size > 8 * SAMPLE_SIZE or len(self._parts) > MAX_PARTS:
            # Packing it lets go of the batches, whose buffers a gathered string still points into.
            self._parts = [unpack_posts(pack_posts(self.draw().rechunk()))]
            self._size = len(self._parts[0])

    def draw(self) -> Posts:
        return draw_sample(pl.concat(self._parts))
