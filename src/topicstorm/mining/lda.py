"""The default miner: online LDA whose topics start from the previous window's and from clusters.

From a random start, LDA finds poor topics in texts as short as posts, and other ones in every window.
"""

import numpy as np

from topicstorm.mining.clusters import GOOD_FIT, MIN_SHARD, ROUNDS, Clusters, find_shards, fits_of, refine
from topicstorm.mining.corpus import Corpus
from topicstorm.mining.evidence import SAME_STORY, are_topics
from topicstorm.mining.joining import join
from topicstorm.mining.matrix import (
    UNASSIGNED,
    Floats,
    Labels,
    best_fits,
    cosines,
    keep_labels,
    sum_by_label,
    term_rates,
    weigh,
)
from topicstorm.mining.model import MIN_FIT
from topicstorm.mining.variational import expected_uses
from topicstorm.settings import Task

ALPHA = 0.1
BETA = 0.05
DISCOUNT = 0.2  # What a topic's previous window weighs beside this one.
E_STEP_ROUNDS = 2


def mine(task: Task, corpus: Corpus) -> Floats:
    clusters, fits = _find_clusters(corpus, task.topics)
    if not clusters.total:
        return np.zeros((0, len(corpus.vocabulary)), np.float32)
    labels = best_fits(fits, MIN_FIT)[0]
    inherited = _inherited(corpus, clusters)
    # One more topic, the window at large, takes up the words that any post might use.
    background = corpus.counts.sum(axis=0) / clusters.total
    start = np.column_stack(
        [(inherited + sum_by_label(corpus.counts, labels, clusters.total)).T, background]
    ).T
    candidates = _candidates(fits)
    start += task.beta or BETA
    uses = expected_uses(corpus.counts, start, candidates, task.alpha or ALPHA, E_STEP_ROUNDS)
    return inherited + uses[:-1]


def _find_clusters(corpus: Corpus, wanted: int | None) -> tuple[Clusters, Floats]:
    """Cluster finely, from the known topics and from new seeds, then join the shards of each story.

    Also how well each post fits each cluster.
    """
    nearest, fit = best_fits(corpus.vectors @ weigh(corpus.known, corpus.idf).T.toarray(), MIN_FIT)
    ancestors = Clusters(np.where(nearest < corpus.live, nearest, UNASSIGNED), corpus.live)
    known = Clusters(np.where(fit > GOOD_FIT, nearest, UNASSIGNED), corpus.known.shape[0]).at_least(2)
    shards = find_shards(corpus.vectors, known, wanted)

    # A first joining shows which terms tell stories apart. The one that counts leans on those.
    draft = join(corpus.vectors, shards, ancestors, wanted)
    emphasis = corpus.emphasis(sum_by_label(corpus.counts, *draft))
    vectors = weigh(corpus.counts, emphasis)
    shards = refine(vectors, shards, 1).at_least(MIN_SHARD)
    clusters = refine(vectors, join(vectors, shards, ancestors, wanted), ROUNDS).at_least(2)
    if clusters.total and not wanted:
        clusters = Clusters(*keep_labels(clusters.labels, are_topics(corpus, clusters, emphasis)))
    return clusters, fits_of(vectors, clusters)


def _inherited(corpus: Corpus, clusters: Clusters) -> Floats:
    """For each cluster that carries on a known topic, that topic's words, discounted."""
    likeness = cosines(term_rates(corpus.counts, *clusters), corpus.known, corpus.idf)
    parents = best_fits(likeness, SAME_STORY)[0]
    heirs = np.flatnonzero(parents >= 0)
    words = np.zeros((clusters.total, len(corpus.vocabulary)), np.float32, order="F")
    words[heirs] = corpus.known[parents[heirs]].toarray() * (DISCOUNT * clusters.sizes[heirs, None])
    return words


def _candidates(fits: Floats) -> Labels:
    """The topics that each post may draw on: the two that it fits best, and the background."""
    posts, background = fits.shape
    first = best_fits(fits, MIN_FIT)[0]
    others = fits.copy()
    others[np.arange(posts), first] = 0
    second = best_fits(others, MIN_FIT)[0]
    candidates: Labels = np.stack([first, second, np.full(posts, background, np.int32)])
    candidates[candidates == UNASSIGNED] = background
    return candidates
