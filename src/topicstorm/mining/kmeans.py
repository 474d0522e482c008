"""Spherical K-means on TF-IDF, with the count of clusters found at the elbow (Phan 2020)."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array

from topicstorm.mining.clusters import Clusters, find_shards, refine
from topicstorm.mining.corpus import Corpus
from topicstorm.mining.joining import join
from topicstorm.mining.matrix import UNASSIGNED, Floats, sum_by_label
from topicstorm.settings import Task

MAX_ROUNDS = 20
ELBOW_COUNTS = (2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50)


def spherical_kmeans(vectors: csr_array, counts: Iterable[int]) -> dict[int, Clusters]:
    """For each count, up to that many clusters. They start as joined shards: single posts are poor seeds."""
    counts, nothing = list(counts), Clusters(np.full(vectors.shape[0], UNASSIGNED, np.int32), 0)
    shards = find_shards(vectors, nothing, max(counts))
    return {
        count: refine(vectors, join(vectors, shards, nothing, count), MAX_ROUNDS).at_least(2)
        for count in counts
    }


def sum_of_squares(vectors: csr_array, clusters: Clusters) -> float:
    """The within-cluster sum of squared distances to the mean. The unassigned count as one more cluster."""
    groups = Clusters(clusters.labels + 1, clusters.total + 1)
    sums = sum_by_label(vectors, *groups).astype(np.float64)
    explained = np.square(sums).sum(axis=1) / np.maximum(groups.sizes, 1)
    return float(np.square(vectors.data, dtype=np.float64).sum() - explained.sum())


def elbow_curve(vectors: csr_array) -> dict[int, float]:
    """The within-cluster sum of squares at each count of clusters."""
    counts = (count for count in ELBOW_COUNTS if count <= max(vectors.shape[0] // 3, 2))
    return {
        count: sum_of_squares(vectors, found) for count, found in spherical_kmeans(vectors, counts).items()
    }


def elbow(curve: dict[int, float]) -> int:
    """The count at which the curve lies farthest below the straight line between its ends."""
    counts = sorted(curve)
    line = np.interp(counts, [counts[0], counts[-1]], [curve[counts[0]], curve[counts[-1]]])
    return counts[int(np.argmax(line - [curve[count] for count in counts]))]


def mine(task: Task, corpus: Corpus) -> Floats:
    count = task.topics or elbow(elbow_curve(corpus.vectors))
    return sum_by_label(corpus.counts, *spherical_kmeans(corpus.vectors, [count])[count])
