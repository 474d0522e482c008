"""A window's training sample, gathered as its posts arrive."""

import polars as pl

from topicstorm.mining.window import SAMPLE_SIZE, draw_sample
from topicstorm.posts import Posts


class RunningSample:
    """Draws the same sample however the posts are ordered or cut into parts."""

    def __init__(self) -> None:
        self._parts: list[Posts] = []
        self._size = 0

    def add(self, posts: Posts) -> None:
        self._parts.append(posts)
        self._size += len(posts)
        if self._size > 8 * SAMPLE_SIZE:
            self._parts = [self.draw()]
            self._size = len(self._parts[0])

    def draw(self) -> Posts:
        return draw_sample(pl.concat(self._parts))
