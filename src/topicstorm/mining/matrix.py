"""Posts as sparse matrices: a row for each post, a column for each term.

Every product here has a sparse factor, so none goes through BLAS, whose sums vary with its thread count.
"""

from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from topicstorm.core.arrays import first_of_runs, flatten

Integer = TypeVar("Integer", bound=np.integer)
Terms = NDArray[np.uint64]
Floats = NDArray[np.float32]
Labels = NDArray[np.int32]

UNASSIGNED = -1
TINY = 1e-12


def find_terms(vocabulary: Terms, terms: Terms) -> Labels:
    """Each term's place in the ascending vocabulary, or -1."""
    if not len(vocabulary):
        return np.full(len(terms), -1, np.int32)
    if len(terms) < 4 * len(vocabulary):
        places = np.searchsorted(vocabulary, terms).astype(np.int32)
    else:
        # Terms are hashes, so their leading bits give most of them a slot of their own.
        bits = len(vocabulary).bit_length() + 4
        own, slots = ((some >> np.uint64(64 - bits)).view(np.intp) for some in (vocabulary, terms))
        table = np.zeros(1 << bits, np.int32)
        table[own] = np.arange(len(vocabulary))
        table[own[1:][own[1:] == own[:-1]]] = -1
        places = table.take(slots)
        shared = np.flatnonzero(places < 0)
        places[shared] = np.searchsorted(vocabulary, terms[shared])
    return np.where(vocabulary.take(places, mode="clip") == terms, places, np.int32(-1))


def distinct(values: NDArray[Integer]) -> NDArray[Integer]:
    """Ascending. np.unique hashes before it sorts, which is several times slower."""
    ordered = np.sort(values)
    return ordered[first_of_runs(ordered)]


def look_up(vocabulary: Terms, values: Floats, terms: Terms) -> Floats:
    """Each term's value, or 0 where the vocabulary lacks it."""
    return np.append(values, np.float32(0))[find_terms(vocabulary, terms)]


def count_terms(terms: pl.Series, vocabulary: Terms) -> csr_array:
    """1 where a post uses a term of the vocabulary. Saying it twice in so short a text adds nothing."""
    values, offsets = flatten(terms)
    columns = find_terms(vocabulary, values.to_numpy())
    known = np.flatnonzero(columns >= 0)
    counts = csr_array(
        (np.ones(len(known), np.float32), columns[known], np.searchsorted(known, offsets).astype(np.int32)),
        (len(terms), len(vocabulary)),
    )
    counts.sum_duplicates()
    counts.data[:] = 1
    return counts


def with_values(rows: csr_array, values: Floats) -> csr_array:
    return csr_array((values, rows.indices, rows.indptr), rows.shape)


def unit_rows(weights: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", weights, weights))
    return np.asarray(weights / np.maximum(lengths, TINY)[:, None], np.float32)


def inverse_frequency(shares: Floats) -> Floats:
    """The weight of a term that this share of the posts use: next to nothing for one that all use."""
    return np.asarray(np.log(1.05 / shares), np.float32)


def sum_by_label(rows: csr_array, labels: Labels, count: int) -> Floats:
    """The sum of each label's rows, leaving out the unassigned. Its transpose is contiguous."""
    owners = np.repeat(labels, np.diff(rows.indptr))
    cells = rows.indices.astype(np.int64) * count + np.maximum(owners, 0)
    sums = np.zeros(rows.shape[1] * count, np.float32)
    if count:
        np.add.at(sums, cells, rows.data * (owners >= 0))
    return sums.reshape(rows.shape[1], count).T


def membership(labels: Labels, count: int) -> csc_array:
    """A row for each label, with 1 in the columns of its members."""
    member = labels >= 0
    starts = np.concatenate([[0], np.cumsum(member)])
    return csc_array((np.ones(starts[-1], np.float32), labels[member], starts), (count, len(labels)))


def label_sizes(labels: Labels, count: int) -> NDArray[np.int64]:
    return np.bincount(labels + 1, minlength=count + 1)[1:]


def relabel(labels: Labels, names: NDArray[np.integer]) -> Labels:
    """Label i becomes names[i]. The unassigned stay so."""
    return np.append(names, UNASSIGNED).astype(np.int32)[labels]


def keep_labels(labels: Labels, kept: NDArray[np.bool_]) -> tuple[Labels, int]:
    """Number the kept labels from 0 and unassign the rest. Also how many are left."""
    return relabel(labels, np.where(kept, np.cumsum(kept) - 1, UNASSIGNED)), int(kept.sum())


def best_fits(fits: Floats, least: float) -> tuple[Labels, Floats]:
    """Each row's best column, unless it fits no better than `least`, and how well that fits."""
    if not fits.shape[1]:
        return np.full(len(fits), UNASSIGNED, np.int32), np.zeros(len(fits), np.float32)
    best = fits.argmax(axis=1)
    fit = fits[np.arange(len(fits)), best]
    return np.where(fit > least, best, UNASSIGNED).astype(np.int32), fit


def row_numbers(rows: csr_array) -> Labels:
    """The row of each stored value."""
    return np.repeat(np.arange(rows.shape[0], dtype=np.int32), np.diff(rows.indptr))


def weigh(rows: csr_array, weights: Floats) -> csr_array:
    """Weigh each column, then bring each row to unit length."""
    values = rows.data * weights[rows.indices]
    lengths = np.sqrt(with_values(rows, values * values) @ np.ones(rows.shape[1], np.float32))
    return with_values(rows, values / np.repeat(lengths, np.diff(rows.indptr)))


def term_rates(counts: csr_array, labels: Labels, count: int) -> csr_array:
    """For each label, the share of its posts that use each term."""
    uses = membership(labels, count).tocsr() @ counts
    return with_values(uses, uses.data / label_sizes(labels, count).astype(np.float32)[row_numbers(uses)])


def cosines(first: csr_array, second: csr_array, weights: Floats) -> Floats:
    """Between each row of the first and each of the second, with the columns weighed."""
    return np.asarray((weigh(first, weights) @ weigh(second, weights).T).toarray(), np.float32)


def first_of_each(groups: NDArray[np.integer], count: int) -> NDArray[np.intp]:
    """The places of each group's first `count` members."""
    order = np.argsort(groups.astype(np.uint16), kind="stable")  # A radix sort.
    sizes = np.bincount(groups)
    return order[np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes) < count]
