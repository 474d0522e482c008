"""What a miner is given. A miner is a function `(task, corpus)` that returns, with a row for each topic
and a column for each term, about how many of the topic's posts use the term. It may return TimedTopics.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.mining.matrix import (
    TINY,
    Clusters,
    Floats,
    Terms,
    distinct,
    exclusivity,
    find_terms,
    inverse_frequency,
    weigh,
)
from topicstorm.mining.profiles import Profiles
from topicstorm.mining.scene import Scene
from topicstorm.mining.stories import Stories
from topicstorm.mining.vocabulary import Aliases
from topicstorm.posts import Posts


class TimedTopics(NamedTuple):
    topics: Floats
    activity: Floats  # A row for each topic: its strength in equal steps through the window.


class Told(NamedTuple):
    """The answer of a miner that remembers stories. Its rows are those of the scene."""

    members: Clusters
    fits: Floats  # Of each text to each topic.
    centres: Profiles
    stories: Stories
    descent: list[tuple[int, int]] | None  # Each topic of the last window, with a topic that follows from it.
    activity: list[list[float]] = []


@dataclass(frozen=True)
class Corpus:
    """A window's sample of distinct texts, and the topics that came before it."""

    scene: Scene

    @property
    def posts(self) -> Posts:
        """In a fixed order that looks random. Their `time` column gives the stream's own."""
        return self.scene.posts

    @property
    def aliases(self) -> Aliases:
        """Already resolved in `posts`."""
        return self.scene.aliases

    @cached_property
    def vocabulary(self) -> Terms:
        """The terms that two of the posts use, or one of them and an earlier topic."""
        return self.scene.vocabulary[self._columns]

    @cached_property
    def salience(self) -> Floats:
        """For each term: more for a name or hashtag, less for an emoji."""
        return self.scene.salience[self._columns]

    @cached_property
    def counts(self) -> csr_array:
        """A row for each post, a column for each term: 1 where the post uses it."""
        return self.scene.counts[self.scene.now][:, self._columns]

    @cached_property
    def shares(self) -> Floats:
        """The share of the posts that use each term."""
        return self._shares(self.scene.now)[self._columns]

    @cached_property
    def earlier_shares(self) -> Floats:
        """The same before this window."""
        return self._shares(self.scene.before)[self._columns]

    @cached_property
    def known(self) -> csr_array:
        """A row for each earlier topic: the share of its posts that used each term."""
        return self.scene.stories.terms.over(self.vocabulary)

    @property
    def live(self) -> int:
        """How many of those, from the top, the previous window had. The rest are dormant."""
        return self.scene.stories.live

    @cached_property
    def idf(self) -> Floats:
        return inverse_frequency(self.shares) * self.salience

    @cached_property
    def vectors(self) -> csr_array:
        """The posts as TF-IDF rows of unit length."""
        return weigh(self.counts, self.idf)

    def emphasis(self, topics: Floats) -> Floats:
        """Each term's IDF, lowered where its uses are scattered over these topics or fall outside them."""
        posts = self.shares * len(self.posts)
        uses = topics * np.minimum(1, posts / np.maximum(topics.sum(axis=0), TINY))
        return self.idf * np.sqrt(exclusivity(uses.sum(axis=0), np.square(uses).sum(axis=0), posts))

    @cached_property
    def _columns(self) -> NDArray[np.intp]:
        posts = np.rint(self._shares(self.scene.now) * len(self.posts))
        known = distinct(self.scene.stories.terms.terms[: self.live].ravel())
        is_known = find_terms(known, self.scene.vocabulary) >= 0
        return np.flatnonzero(posts + is_known * (posts > 0) > 1)

    def _shares(self, rows: slice) -> Floats:
        counts = self.scene.counts[rows]
        return np.asarray(counts.sum(axis=0) / max(counts.shape[0], 1), np.float32)
