"""Which clusters are topics, and which are chatter or crumbs of a larger story."""

import numpy as np
from numpy.typing import NDArray

from topicstorm.mining.corpus import Corpus
from topicstorm.mining.kmeans import Clusters
from topicstorm.mining.matrix import TINY, cosines, row_numbers, term_rates

SAME_STORY = 0.4  # The cosine at which a cluster carries on a topic of the previous window.
PRIOR_POSTS = 10  # A cluster's word rates are drawn towards the window's, as by this many ordinary posts.
NEW_PAYBACK, KNOWN_PAYBACK = 1.8, 1.5
NEW_MARGIN = 20.0  # In nats.
NEW_SIZE, KNOWN_SIZE = 0.4, 0.2  # As shares of the median topic's size.
NOVEL = 0.7


def are_topics(corpus: Corpus, clusters: Clusters) -> NDArray[np.bool_]:
    """A topic must pay its way: what it saves in coding its posts' words must exceed, by a factor, the cost
    of saying which posts are in it. Posts that share only one word ("love") save just what they cost.

    One that is far smaller than the window's other topics must also bring words that are new.
    Less is asked of a topic that the previous window had.
    """
    posts, sizes = len(corpus.posts), clusters.sizes
    rates = term_rates(corpus.counts, *clusters)
    rows = row_numbers(rates)
    uses = rates.data * sizes[rows]
    # Each use is predicted from the other posts, or a word used once would count as evidence.
    usual = np.maximum(corpus.shares[rates.indices] - 1 / posts, 0.5 / posts)
    inside = (uses - 1 + PRIOR_POSTS * usual) / (sizes[rows] - 1 + PRIOR_POSTS)
    savings = np.maximum(uses * np.log(inside / usual), 0)
    saved = np.bincount(rows, savings, clusters.total)
    cost = sizes * np.log(posts / sizes)

    known = np.zeros(clusters.total, bool)
    likeness = cosines(corpus.known[: corpus.live], rates, corpus.idf)
    known[likeness.argmax(axis=1)[likeness.max(axis=1) > SAME_STORY]] = True
    pays = saved > np.where(known, KNOWN_PAYBACK * cost, NEW_PAYBACK * cost + NEW_MARGIN)
    if not pays.any():
        return pays

    newness = np.maximum(1 - corpus.earlier_shares / corpus.shares, 0)[rates.indices]
    weights = savings * uses
    novelty = np.bincount(rows, weights * newness, len(sizes)) / (
        np.bincount(rows, weights, len(sizes)) + TINY
    )
    novel = (novelty > NOVEL) & corpus.earlier_shares.any()
    sizeable = sizes >= np.median(sizes[pays]) * np.where(known, KNOWN_SIZE, NEW_SIZE)
    return np.asarray(pays & (sizeable | novel))
