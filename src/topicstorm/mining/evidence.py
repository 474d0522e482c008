"""Which clusters are topics, and which are chatter or crumbs of a larger story."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.mining.clusters import Clusters
from topicstorm.mining.corpus import Corpus
from topicstorm.mining.matrix import TINY, Floats, cosines, row_numbers, term_rates

SAME_STORY = 0.4  # The cosine at which a cluster carries on a topic of the previous window.
NOVEL = 0.6  # The share of a new story's keyword uses that the previous window does not account for.
PRIOR_POSTS = 10  # A cluster's word rates are drawn towards the window's, as by this many ordinary posts.
USUAL_LENGTH, LENGTH_POWER = 7, 0.7  # Longer posts have more words to share by chance.
RELATED = 0.05
LEAST_LEAD = 0.1  # Chatter as a whole differs from the stories too, but no word is in this share of it.

# What is asked of a cluster that carries on a topic, of one that brings new words, and of any other.
KNOWN, NEW, OVERLOOKED = range(3)
PROFITS = np.array([0.2, 0.65, 1.4])  # As shares of its cost,
MARGINS = np.array([0, 12, 12])  # and in nats on top of that.
SIZES = np.array([0.1, 0.2, 0.4])  # As shares of the median topic's size,
SIZES_BESIDE_KIN = np.array([0.25, 0.7, 0.7])  # and of any related topic's.


def are_topics(corpus: Corpus, clusters: Clusters, emphasis: Floats) -> NDArray[np.bool_]:
    """A topic must pay its way: what it saves in coding its posts' words must exceed the cost of saying
    which posts are in it. Posts that share only one word ("love") save just what they cost.

    Least is asked of a topic that the previous window had, and most of one whose words that window had
    without making a topic of them. That gap keeps a cluster near the line from being born and dying by turns.
    """
    posts, sizes = len(corpus.posts), clusters.sizes
    rates = term_rates(corpus.counts, *clusters)
    rows = row_numbers(rates)
    uses = rates.data * sizes[rows]
    # Each use is predicted from the other posts, or a word used once would count as evidence.
    usual = np.maximum(corpus.shares[rates.indices] - 1 / posts, 0.5 / posts)
    inside = (uses - 1 + PRIOR_POSTS * usual) / (sizes[rows] - 1 + PRIOR_POSTS)
    savings = np.maximum(uses * np.log(inside / usual), 0)

    standing = _standing(corpus, rates, savings * uses)
    profit = PROFITS[standing] * (rates.sum(axis=1) / USUAL_LENGTH) ** LENGTH_POWER
    cost = sizes * np.log(posts / sizes)
    pays: NDArray[np.bool_] = np.bincount(rows, savings, len(sizes)) > (1 + profit) * cost + MARGINS[standing]
    pays &= rates.max(axis=1).toarray() >= LEAST_LEAD
    if not pays.any():
        return pays
    largest_kin = np.where((_relatedness(corpus, rates, emphasis) > RELATED) & pays, sizes, 0).max(axis=1)
    least = np.maximum(SIZES[standing] * np.median(sizes[pays]), SIZES_BESIDE_KIN[standing] * largest_kin)
    return np.asarray(pays & (sizes >= least))


def _standing(corpus: Corpus, rates: csr_array, weights: Floats) -> NDArray[np.int64]:
    """KNOWN, NEW or OVERLOOKED for each cluster. `weights` lies as `rates.data` does."""
    rows, total = row_numbers(rates), rates.shape[0]
    newness = np.maximum(1 - corpus.earlier_shares / corpus.shares, 0)[rates.indices]
    novelty = np.bincount(rows, weights * newness, total) / (np.bincount(rows, weights, total) + TINY)
    standing = np.where(novelty > NOVEL, NEW, OVERLOOKED)
    likeness = cosines(corpus.known[: corpus.live], rates, corpus.idf)
    standing[likeness.argmax(axis=1)[likeness.max(axis=1) > SAME_STORY]] = KNOWN
    return standing


def _relatedness(corpus: Corpus, rates: csr_array, emphasis: Floats) -> Floats:
    """The clusters' cosines with one another, without what they all share with the window."""
    common = cosines(rates, csr_array(corpus.shares[None]), emphasis)
    rest = np.sqrt(np.maximum(1 - common**2, 1e-3))
    return np.asarray((cosines(rates, rates, emphasis) - common * common.T) / (rest * rest.T))
