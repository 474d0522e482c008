"""Spherical K-means on TF-IDF: a miner of its own, and how the LDA finds its first topics."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from topicstorm.mining.corpus import Corpus
from topicstorm.mining.matrix import (
    UNASSIGNED,
    Floats,
    Labels,
    best_fits,
    keep_labels,
    label_sizes,
    sum_by_label,
)
from topicstorm.mining.model import MIN_FIT
from topicstorm.settings import Task

WAVES = 3
GOOD_FIT = 0.15  # A post that fits a cluster this well seeds no other.
MAX_ROUNDS = 20
ELBOW_COUNTS = (2, 4, 6, 9, 13, 18, 25, 35, 50)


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


def seed(vectors: csr_array, clusters: Clusters, extra: int) -> Clusters:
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


def spherical_kmeans(vectors: csr_array, count: int) -> Clusters:
    """Up to `count` clusters of rows of unit length. The rows' order decides the seeds."""
    clusters = Clusters(np.full(vectors.shape[0], UNASSIGNED, np.int32), 0)
    for _ in range(WAVES):  # A seed that draws no other post is replaced.
        if clusters.total < count:
            clusters = refine(vectors, seed(vectors, clusters, count - clusters.total), MAX_ROUNDS)
            clusters = clusters.at_least(2)
    return clusters


def sum_of_squares(vectors: csr_array, clusters: Clusters) -> float:
    """The within-cluster sum of squared distances to the mean. The unassigned count as one more cluster."""
    groups = Clusters(clusters.labels + 1, clusters.total + 1)
    sums = sum_by_label(vectors, *groups).astype(np.float64)
    explained = np.square(sums).sum(axis=1) / np.maximum(groups.sizes, 1)
    return float(np.square(vectors.data, dtype=np.float64).sum() - explained.sum())


def elbow_curve(vectors: csr_array, counts: tuple[int, ...] = ELBOW_COUNTS) -> dict[int, float]:
    """The within-cluster sum of squares at each count of clusters."""
    return {count: sum_of_squares(vectors, spherical_kmeans(vectors, count)) for count in counts}


def elbow(curve: dict[int, float]) -> int:
    """The count at which the curve lies farthest below the straight line between its ends."""
    counts = sorted(curve)
    line = np.interp(counts, [counts[0], counts[-1]], [curve[counts[0]], curve[counts[-1]]])
    return counts[int(np.argmax(line - [curve[count] for count in counts]))]


def mine(task: Task, corpus: Corpus) -> Floats:
    counts = tuple(count for count in ELBOW_COUNTS if count <= len(corpus.posts) // 3)
    count = task.topics or elbow(elbow_curve(corpus.vectors, counts))
    return sum_by_label(corpus.counts, *spherical_kmeans(corpus.vectors, count))
