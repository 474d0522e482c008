"""Posts as sparse matrices: a row for each post, a column for each term."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.posts import flatten

Terms = NDArray[np.uint64]
Floats = NDArray[np.float32]
Labels = NDArray[np.int32]

UNASSIGNED = -1


def find_terms(vocabulary: Terms, terms: Terms) -> Labels:
    """Each term's place in the vocabulary, or -1."""
    places = np.arange(len(vocabulary), dtype=np.int32)
    found = pl.Series(terms).replace_strict(vocabulary, places, default=-1, return_dtype=pl.Int32)
    return found.to_numpy()


def count_terms(terms: pl.Series, vocabulary: Terms) -> csr_array:
    """How often each post uses each term of the vocabulary."""
    values, offsets = flatten(terms)
    columns = find_terms(vocabulary, values.to_numpy())
    known = np.flatnonzero(columns >= 0)
    counts = csr_array(
        (np.ones(len(known), np.float32), columns[known], np.searchsorted(known, offsets).astype(np.int32)),
        (len(terms), len(vocabulary)),
    )
    counts.sum_duplicates()
    return counts


def unit_rows(weights: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", weights, weights))
    return np.asarray(weights / np.maximum(lengths, 1e-12)[:, None], np.float32)


def inverse_frequency(counts: csr_array) -> Floats:
    posts = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log((counts.shape[0] + 1) / (posts + 0.5)).astype(np.float32)


def tfidf(counts: csr_array, idf: Floats) -> csr_array:
    """Rows of unit length."""
    vectors = csr_array((idf[counts.indices], counts.indices, counts.indptr), counts.shape)
    lengths = np.sqrt(vectors.power(2) @ np.ones(len(idf), np.float32))
    vectors.data /= np.repeat(lengths, np.diff(counts.indptr))
    return vectors


def sum_by_label(rows: csr_array, labels: Labels, count: int) -> Floats:
    """The sum of each label's rows, leaving out the unassigned."""
    owners = np.repeat(labels.astype(np.int64) + 1, np.diff(rows.indptr))
    width = rows.shape[1]
    sums = np.bincount(owners * width + rows.indices, rows.data, (count + 1) * width)
    return sums.reshape(count + 1, width)[1:].astype(np.float32)
