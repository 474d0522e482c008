"""The E step of online variational LDA (Hoffman, Blei and Bach 2010), on sparse matrices."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma

from topicstorm.mining.matrix import TINY, Floats, Labels, row_numbers


def expected_uses(counts: csr_array, topics: Floats, candidates: Labels, alpha: float, rounds: int) -> Floats:
    """How many uses of each term are expected to come from each topic.

    `topics` is the paper's lambda. Column i of `candidates` lists the topics that post i may draw on. With
    all of them this is the published step; with a few, its cost does not grow with the number of topics.
    """
    total, width = topics.shape
    rows = row_numbers(counts)
    owners = candidates[:, rows]
    cells = counts.indices.astype(np.int64) * total + owners
    chances = np.exp(digamma(topics.T.ravel()[cells]) - digamma(topics.sum(axis=1))[owners])
    by_post = csr_array((counts.data, np.arange(counts.nnz), counts.indptr), (counts.shape[0], counts.nnz))

    sources = chances / (chances.sum(axis=0) + TINY)
    for _ in range(rounds):
        mixtures = alpha + np.stack([by_post @ source for source in sources])  # The paper's gamma.
        sources = chances * np.repeat(np.exp(digamma(mixtures)), np.diff(counts.indptr), axis=1)
        sources /= sources.sum(axis=0) + TINY
    uses = np.zeros(width * total, np.float32)
    np.add.at(uses, cells.ravel(), (sources * counts.data).ravel())
    return uses.reshape(width, total).T
