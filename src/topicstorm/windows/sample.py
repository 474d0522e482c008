"""A window's training sample, gathered as its posts arrive."""

import polars as pl

from topicstorm.mining.window import SAMPLE_SIZE, draw_sample
from topicstorm.posts import Posts


class RunningSample:
    """Draws the same sample however the posts are ordered or cut into parts."""

    def __init__(self) -> None:
        self._parts: list[Posts] = []
        self._size = 0
        self._highest: int | None = None  # Once the sample is full, no higher fingerprint can join it.

    def add(self, posts: Posts) -> None:
        if self._highest is not None:
            posts = posts.filter(posts["fingerprint"].to_numpy() <= self._highest)
        self._parts.append(posts)
        self._size += len(posts)
        if self._size > 4 * SAMPLE_SIZE:
            self.draw()

    def draw(self) -> Posts:
        sample = draw_sample(pl.concat(self._parts, how="diagonal"))  # Format 1 orders its columns otherwise.
        self._parts, self._size = [sample], len(sample)
        if len(sample) == SAMPLE_SIZE:
            self._highest = int(sample["fingerprint"].to_numpy().max())
        return sample
