"""The E step of online variational LDA (Hoffman, Blei and Bach 2010), on sparse matrices."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma

from topicstorm.mining.matrix import TINY, Floats, row_sums


def expected_sources(counts: csr_array, words: Floats, totals: Floats, alpha: float, rounds: int) -> Floats:
    """For each use of a term, as `counts.data` lists them, the chance that each of a few topics gave it.

    `words` has a row for each of those topics, with the paper's lambda for that use's term, and `totals` has
    that lambda's sum over all terms. With every topic this is the published step; with a few for each text,
    its cost does not grow with the number of topics.
    """
    chances = np.exp(digamma(words) - digamma(totals))
    sources = chances / (chances.sum(axis=0) + TINY)
    for _ in range(rounds):
        mixtures = alpha + np.stack([row_sums(counts, counts.data * source) for source in sources])  # Gamma.
        sources = chances * np.repeat(np.exp(digamma(mixtures)), np.diff(counts.indptr), axis=1)
        sources /= sources.sum(axis=0) + TINY
    return np.asarray(sources, np.float32)
