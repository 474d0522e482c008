"""Joining clusters that are shards of one story."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.mining.clusters import Clusters
from topicstorm.mining.matrix import keep_labels, membership, relabel, sum_by_label

MIN_AFFINITY = 0.12
# What clusters gain by descending from one topic of the previous window, and lose by descending from two.
KIN_BONUS = 0.15
STRANGER_PENALTY = 0.1


def join(vectors: csr_array, clusters: Clusters, ancestors: Clusters, wanted: int | None) -> Clusters:
    """Join the closest pair again and again, until `wanted` are left or, without that, none is close.

    The affinity of two clusters is how alike a post of one and a post of the other are, beyond what their
    likeness to the whole window explains, as a share of how alike two posts of the looser cluster are. So a
    tight knot of near-copies joins its story, and a word that all posts use joins nothing.
    Each cluster needs two posts. `ancestors` gives the previous window's topic that each post fits.
    """
    total = clusters.total
    if total <= (wanted or 1):
        return clusters
    members = membership(*clusters)
    sizes = clusters.sizes.astype(np.float64)
    dots = (members @ (vectors @ sum_by_label(vectors, *clusters).T)).astype(np.float64)
    window = vectors.sum(axis=0)
    common = members @ (vectors @ window) / np.sqrt(np.square(window, dtype=np.float64).sum())
    descent = members @ membership(*ancestors).T
    heirs = descent.sum(axis=1)
    # Each is a sum over pairs of posts, so a joined cluster's row is the sum of its parts' rows.
    excess = dots - np.outer(common, common)
    history = (KIN_BONUS + STRANGER_PENALTY) * (descent @ descent.T).toarray()
    history -= STRANGER_PENALTY * np.outer(heirs, heirs)
    cohesion = _cohesion(dots.diagonal(), sizes)

    affinity = (excess / np.minimum.outer(cohesion, cohesion) + history) / np.outer(sizes, sizes)
    np.fill_diagonal(affinity, -np.inf)
    roots, gone = np.arange(total), np.zeros(total, bool)
    sums = np.stack([excess, history])
    excess, history = sums
    for _ in range(total - (wanted or 1)):
        kept, lost = divmod(int(affinity.argmax()), total)
        if not wanted and affinity[kept, lost] < MIN_AFFINITY:
            break
        sums[:, kept] += sums[:, lost]
        sums[:, :, kept] += sums[:, :, lost]
        sizes[kept] += sizes[lost]
        common[kept] += common[lost]
        cohesion[kept] = _cohesion(excess[kept, kept] + common[kept] ** 2, sizes[kept])
        roots[roots == lost] = kept
        gone[lost] = True
        row = (excess[kept] / np.minimum(cohesion, cohesion[kept]) + history[kept]) / (sizes * sizes[kept])
        row[gone] = row[kept] = -np.inf
        affinity[kept] = affinity[:, kept] = row
        affinity[lost] = affinity[:, lost] = -np.inf
    return Clusters(*keep_labels(relabel(clusters.labels, roots), ~gone))


def _cohesion(squares: NDArray[np.float64], sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mean cosine of two different posts of a cluster, from the squared length of its sum."""
    return np.maximum((squares - sizes) / (sizes * (sizes - 1)), 1e-4)
