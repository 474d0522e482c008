"""What a miner is given. A miner is a function `(task, corpus)` that returns, with a row for each topic
and a column for each term, about how many of the topic's posts use the term. It may return TimedTopics.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from topicstorm.mining.matrix import TINY, Floats, Terms, inverse_frequency, weigh
from topicstorm.mining.vocabulary import Aliases
from topicstorm.posts import Posts


class TimedTopics(NamedTuple):
    topics: Floats
    activity: Floats  # A row for each topic: its strength in equal steps through the window.


@dataclass(frozen=True)
class Corpus:
    """A window's sample of distinct texts, and the topics that came before it."""

    posts: Posts  # In a fixed order that looks random. Their `time` column gives the stream's own.
    vocabulary: Terms
    aliases: Aliases  # Already resolved in `posts`.
    salience: Floats  # For each term: more for a name or hashtag, less for an emoji.
    collection_words: list[str]  # Left out of the vocabulary.
    counts: csr_array  # A row for each post, a column for each term: 1 where the post uses it.
    shares: Floats  # The share of the posts that use each term.
    earlier_shares: Floats  # The same in the previous window.
    known: csr_array  # A row for each earlier topic: the share of its posts that used each term.
    live: int  # How many of those, from the top, the previous window had. The rest are dormant.

    @cached_property
    def idf(self) -> Floats:
        return inverse_frequency(self.shares) * self.salience

    @cached_property
    def vectors(self) -> csr_array:
        """The posts as TF-IDF rows of unit length."""
        return weigh(self.counts, self.idf)

    def emphasis(self, topics: Floats) -> Floats:
        """Each term's IDF, lowered where its uses are scattered over these topics or fall outside them.

        "Killed" and "Calgary" can be equally rare, but only one of them says which story a post tells.
        """
        posts = self.shares * len(self.posts)
        totals = topics.sum(axis=0)
        scale = np.minimum(1, posts / np.maximum(totals, TINY))
        pairs = np.maximum(np.einsum("ij,ij->j", topics, topics) * scale**2 - totals * scale, 0)
        # The chance that two posts with the term share a topic. It starts from one half.
        together = (pairs + 2) / (posts * (posts - 1) + 4)
        return np.asarray(self.idf * np.sqrt(together + 0.01), np.float32)
