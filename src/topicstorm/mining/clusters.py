"""The steps of spherical K-means, which the LDA's seeding and the K-means miner share."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from topicstorm.mining.matrix import (
    Floats,
    Labels,
    best_fits,
    keep_labels,
    label_sizes,
    sum_by_label,
)
from topicstorm.mining.model import MIN_FIT

WAVES = 3
GOOD_FIT = 0.15  # A post that fits a cluster this well seeds no other.
POSTS_PER_SEED = 8
MIN_SEEDS, MAX_SEEDS = 6, 200
MIN_SHARD = 3
ROUNDS = 2


class Clusters(NamedTuple):
    labels: Labels  # Each post's cluster, or -1.
    total: int

    @property
    def sizes(self) -> Labels:
        return label_sizes(*self).astype(np.int32)

    def at_least(self, size: int) -> "Clusters":
        return Clusters(*keep_labels(self.labels, self.sizes >= size))


def fits_of(vectors: csr_array, clusters: Clusters) -> Floats:
    """Each post's cosine with each cluster's centre.

    A post is left out of its own centre. In texts this short, its likeness to itself would hold it in place.
    """
    fits: Floats = vectors @ sum_by_label(vectors, *clusters).T
    members = np.flatnonzero(clusters.labels >= 0)
    homes = clusters.labels[members]
    own = fits[members, homes]
    squares = np.bincount(homes, own, clusters.total)
    fits *= (np.maximum(squares, 1e-6) ** -0.5).astype(np.float32)
    fits[members, homes] = (own - 1) / np.sqrt(np.maximum(squares[homes] - 2 * own + 1, 1e-3))
    return fits


def refine(vectors: csr_array, clusters: Clusters, rounds: int) -> Clusters:
    """Move each post to the cluster that it fits best, until none moves or the rounds are used."""
    for _ in range(rounds):
        before = clusters.labels
        clusters = Clusters(best_fits(fits_of(vectors, clusters), MIN_FIT)[0], clusters.total)
        if np.array_equal(before, clusters.labels):
            break
    return clusters


def _seed(vectors: csr_array, clusters: Clusters, extra: int) -> Clusters:
    """Add up to `extra` clusters in waves: the first from any posts, the later from those that fit none."""
    labels, total = clusters.labels.copy(), clusters.total
    fit = np.zeros(len(labels), np.float32)
    untried = np.diff(vectors.indptr) > 0
    for wave in range(WAVES):
        wanted = (clusters.total + extra - total) // (WAVES - wave)
        seeds = np.flatnonzero(untried & (fit < GOOD_FIT))[:wanted]
        untried[seeds] = False
        labels[seeds] = total + np.arange(len(seeds))
        total += len(seeds)
        labels, fit = best_fits(fits_of(vectors, Clusters(labels, total)), 2 * MIN_FIT)
    return Clusters(labels, total)


def find_shards(vectors: csr_array, known: Clusters, wanted: int | None) -> Clusters:
    """Many small clusters, from the known ones and from new seeds. The rows' order decides the seeds."""
    seeds = int(np.clip(vectors.shape[0] // POSTS_PER_SEED, MIN_SEEDS, MAX_SEEDS))
    seeds = max(seeds, 2 * (wanted or 0) - known.total)
    return refine(vectors, _seed(vectors, known, seeds), ROUNDS).at_least(MIN_SHARD)
