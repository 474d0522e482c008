"""K-means on TF-IDF rows of unit length, with the count of clusters found at the elbow (Phan 2020)."""

import warnings

import numpy as np
from scipy.sparse import csr_array

from topicstorm.mining.corpus import Corpus
from topicstorm.mining.matrix import Clusters, Floats
from topicstorm.settings import Task

DIMENSIONS = 100
ELBOW_COUNTS = (2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50)


def _reduced(vectors: csr_array) -> Floats:
    """By LSI. Single short texts share too few words to be good seeds."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    left, values, _ = randomized_svd(vectors, min(DIMENSIONS, *vectors.shape), random_state=0)
    return np.asarray(normalize(left * values**2), np.float32)


def _cluster(points: Floats, count: int) -> tuple[Clusters, float]:
    """Also the within-cluster sum of squares."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Fewer distinct points.
        found = KMeans(min(count, len(points)), n_init=2, random_state=0).fit(points)
    return Clusters(found.labels_, count), float(found.inertia_)


def elbow_curve(vectors: csr_array) -> dict[int, float]:
    """The within-cluster sum of squares at each count of clusters."""
    points = _reduced(vectors)
    return {count: _cluster(points, count)[1] for count in ELBOW_COUNTS if count <= max(len(points) // 3, 2)}


def elbow(curve: dict[int, float]) -> int:
    """The count at which the curve lies farthest below the straight line between its ends."""
    counts = sorted(curve)
    line = np.interp(counts, [counts[0], counts[-1]], [curve[counts[0]], curve[counts[-1]]])
    return counts[int(np.argmax(line - [curve[count] for count in counts]))]


def mine(task: Task, corpus: Corpus) -> Floats:
    count = task.topics or elbow(elbow_curve(corpus.vectors))
    return np.asarray((_cluster(_reduced(corpus.vectors), count)[0].membership @ corpus.counts).toarray())
