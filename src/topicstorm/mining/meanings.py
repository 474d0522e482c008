"""What texts mean, as dense vectors of whole numbers.

BLAS adds in an order that varies with the machine and the batch. Whole numbers this small add up exactly in
any order, so the same posts give the same topics everywhere.
"""

import threading
from itertools import count, repeat

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.mining.matrix import TINY, Floats, Mask, Terms
from topicstorm.posts import KIND_MASK, WORD
from topicstorm.text.vectors import DIMENSIONS, word_vectors

UNIT = 256  # The length of a rounded vector.
LENGTH_POWER = 0.6  # Of a word's vector. Under 1, one long rare word does not drown the others.
CACHED_WORDS = 30_000  # A kilobyte each. One window's words are mostly the last one's.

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


class _Cache:
    """The vectors of the latest words. Its first row is of zeros."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rows: dict[str, int] = {}
        self._table = np.zeros((0, DIMENSIONS), np.float32)

    def vectors(self, spellings: list[str], is_word: Mask) -> Floats:
        with self._lock:
            rows = np.fromiter(map(self._rows.get, spellings, repeat(0)), np.intp, len(spellings))
            if len(self._rows) + np.count_nonzero(rows == 0) >= len(self._table):
                self._rows, rows[:] = {}, 0
                self._table = np.zeros((CACHED_WORDS + len(spellings), DIMENSIONS), np.float32)
            if len(absent := np.flatnonzero(is_word & (rows == 0))):
                missing = [spellings[place] for place in absent.tolist()]
                rows[absent] = self._add(missing)
            return self._table.take(rows * is_word, axis=0)

    def _add(self, spellings: list[str]) -> list[int]:
        first, new = len(self._rows) + 1, list(dict.fromkeys(spellings))
        vectors = word_vectors(new)
        vectors *= ((lengths_of(vectors) + 1) ** np.float32(LENGTH_POWER - 1))[:, None]
        self._table[first : first + len(new)] = vectors
        self._rows.update(zip(new, count(first)))
        return [self._rows[spelling] for spelling in spellings]


_cache = _Cache()


def term_vectors(terms: Terms, spellings: list[str]) -> Floats:
    """A hashtag has none, since its words follow it, and the table knows no emoji."""
    return _cache.vectors(spellings, terms & KIND_MASK == WORD)


def text_meanings(counts: csr_array, vectors: Floats, length: float = UNIT) -> Meanings:
    return as_meanings(counts @ vectors, length)


def as_meanings(vectors: Floats, length: float) -> Meanings:
    return rounded(vectors, length).clip(-127, 127).astype(np.int8)
