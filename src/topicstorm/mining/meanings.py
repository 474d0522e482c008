"""What texts mean, as dense vectors of whole numbers.

BLAS adds in an order that varies with the machine and the batch. Whole numbers this small add up exactly in
any order, so the same posts give the same topics everywhere.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.mining.matrix import TINY, Floats, Terms
from topicstorm.posts import KIND_MASK, WORD
from topicstorm.text.vectors import word_vectors

UNIT = 256  # The length of a rounded vector.
LENGTH_POWER = 0.6  # Of a word's vector. Under 1, one long rare word does not drown the others.

Meanings = NDArray[np.int8]


def lengths_of(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def rounded(vectors: Floats, length: float = UNIT) -> Floats:
    """Each row at this length, in whole numbers."""
    scaled = vectors * (length / (lengths_of(vectors) + np.float32(TINY)))[:, None]
    return np.asarray(np.rint(scaled, out=scaled), np.float32)


def meaning_cosines(first: Floats, second: Floats) -> Floats:
    """Between each row of the first and each of the second."""
    return np.asarray(rounded(first) @ rounded(second).T / UNIT**2)


def term_vectors(terms: Terms, spellings: Iterable[str]) -> Floats:
    """A hashtag has none, since its words follow it, and the table knows no emoji."""
    vectors = word_vectors(spellings)
    scales = (terms & KIND_MASK == WORD) * (lengths_of(vectors) + 1) ** np.float32(LENGTH_POWER - 1)
    vectors *= scales[:, None]
    return vectors


def text_meanings(counts: csr_array, vectors: Floats, length: float = UNIT) -> Meanings:
    return as_meanings(counts @ vectors, length)


def as_meanings(vectors: Floats, length: float) -> Meanings:
    return rounded(vectors, length).clip(-127, 127).astype(np.int8)
