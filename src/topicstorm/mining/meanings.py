"""What texts mean, as dense vectors of whole numbers.

BLAS adds in an order that varies with the machine and the batch. Whole numbers this small add up exactly in
any order, so the same posts give the same topics everywhere.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.mining.matrix import TINY, Floats, Terms
from topicstorm.posts import KIND_MASK, WORD
from topicstorm.text.vectors import DIMENSIONS, word_vectors

UNIT = 256  # The length of a rounded vector.
LENGTH_POWER = 0.6  # Of a word's vector. Under 1, one long rare word does not drown the others.
CACHED_WORDS = 30_000  # A kilobyte each. One window's words are mostly the last one's.

Meanings = NDArray[np.int8]

_known: dict[str, bytes] = {}


def lengths_of(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def rounded(vectors: Floats, length: float = UNIT) -> Floats:
    """Each row at this length, in whole numbers."""
    scaled = vectors * (length / (lengths_of(vectors) + np.float32(TINY)))[:, None]
    return np.asarray(np.rint(scaled, out=scaled), np.float32)


def meaning_cosines(first: Floats, second: Floats) -> Floats:
    """Between each row of the first and each of the second."""
    return np.asarray(rounded(first) @ rounded(second).T / UNIT**2)


def term_vectors(terms: Terms, spellings: list[str]) -> Floats:
    """A hashtag has none, since its words follow it, and the table knows no emoji."""
    global _known
    if len(_known) > CACHED_WORDS:
        _known = {}
    known = _known  # Another thread may start afresh meanwhile.
    if missing := list({*spellings} - known.keys()):
        vectors = word_vectors(missing)
        vectors *= ((lengths_of(vectors) + 1) ** np.float32(LENGTH_POWER - 1))[:, None]
        known.update(zip(missing, map(bytes, vectors), strict=True))
    rows = bytearray().join(map(known.__getitem__, spellings))
    vectors = np.frombuffer(rows, np.float32).reshape(-1, DIMENSIONS)
    vectors[terms & KIND_MASK != WORD] = 0
    return vectors


def text_meanings(counts: csr_array, vectors: Floats, length: float = UNIT) -> Meanings:
    return as_meanings(counts @ vectors, length)


def as_meanings(vectors: Floats, length: float) -> Meanings:
    return rounded(vectors, length).clip(-127, 127).astype(np.int8)
