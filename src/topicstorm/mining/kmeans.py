"""Spherical K-means."""

import numpy as np
from scipy.sparse import csr_array

from topicstorm.mining.matrix import Floats, Labels, sum_by_label, unit_rows


def spherical_kmeans(vectors: csr_array, centres: Floats, rounds: int) -> Labels:
    for _ in range(rounds):
        labels: Labels = (vectors @ centres.T).argmax(axis=1).astype(np.int32)
        centres = unit_rows(sum_by_label(vectors, labels, len(centres)))
    return labels
