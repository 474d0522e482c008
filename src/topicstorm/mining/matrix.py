"""Posts as sparse matrices: a row for each post, a column for each term."""

from copy import copy
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.core.arrays import first_of_runs, flatten

Integer = TypeVar("Integer", bound=np.integer)
Terms = NDArray[np.uint64]
Floats = NDArray[np.float32]
Labels = NDArray[np.int32]
Mask = NDArray[np.bool_]

UNASSIGNED = -1
TINY = 1e-12


class Clusters(NamedTuple):
    labels: Labels  # Each text's cluster, or -1.
    total: int

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.bincount(self.labels + 1, minlength=self.total + 1)[1:]

    @property
    def membership(self) -> csr_array:
        """A row for each cluster, with 1 in the columns of its members."""
        ends = np.cumsum(np.bincount(self.labels + 1, minlength=self.total + 1), dtype=np.int32)
        narrow = self.labels.astype(np.min_scalar_type(-1 - self.total))  # For a radix sort.
        members = np.argsort(narrow, kind="stable")[ends[0] :].astype(np.int32)
        ones = np.ones(len(members), np.float32)
        return csr_array((ones, members, ends - ends[0]), (self.total, len(self.labels)))

    def among(self, rows: slice | NDArray[np.intp]) -> "Clusters":
        return Clusters(self.labels[rows], self.total)

    def renamed(self, names: NDArray[np.integer], total: int) -> "Clusters":
        """Cluster i becomes names[i]. The unassigned stay so."""
        return Clusters(np.append(names, UNASSIGNED).astype(np.int32)[self.labels], total)

    def keep(self, kept: Mask) -> "Clusters":
        """Number the kept clusters from 0, and unassign the rest."""
        return self.renamed(np.where(kept, np.cumsum(kept) - 1, UNASSIGNED), int(kept.sum()))

    def where(self, staying: Mask) -> "Clusters":
        """With only these texts assigned."""
        return Clusters(np.where(staying, self.labels, np.int32(UNASSIGNED)), self.total)

    def own(self, values: Floats) -> Floats:
        """Each row's value in the column of its cluster, or 0."""
        members = np.flatnonzero(self.labels >= 0)
        own = np.zeros(len(self.labels), np.float32)
        own[members] = values[members, self.labels[members]]
        return own

    def means(self, values: Floats) -> Floats:
        sums = np.bincount(self.labels + 1, values, self.total + 1)[1:]
        return (sums / np.maximum(self.sizes, 1)).astype(np.float32)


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
    """SciPy's constructor would check the indices again, which costs more than most uses of the result."""
    changed = copy(rows)
    changed.data = values
    return changed


def unit_rows(weights: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", weights, weights))
    return np.asarray(weights / np.maximum(lengths, TINY)[:, None], np.float32)


def inverse_frequency(shares: Floats) -> Floats:
    """The weight of a term that this share of the posts use: next to nothing for one that all use."""
    return np.asarray(np.log(1.05 / shares), np.float32)


def best_fits(fits: Floats, least: float) -> Clusters:
    """Each row's best column, unless it fits no better than `least`."""
    if not fits.shape[1]:
        return Clusters(np.full(len(fits), UNASSIGNED, np.int32), 0)
    best = Clusters(fits.argmax(axis=1).astype(np.int32), fits.shape[1])
    return best.where(fits[np.arange(len(fits)), best.labels] > least)


def row_numbers(rows: csr_array) -> Labels:
    """The row of each stored value."""
    return np.repeat(np.arange(rows.shape[0], dtype=np.int32), np.diff(rows.indptr))


def row_sums(rows: csr_array, values: Floats) -> Floats:
    """`values` lies as `rows.data` does."""
    return np.asarray(with_values(rows, values) @ np.ones(rows.shape[1], np.float32))


def scale_rows(rows: csr_array, factors: NDArray[np.floating]) -> csr_array:
    return with_values(rows, rows.data * np.repeat(factors.astype(np.float32), np.diff(rows.indptr)))


def weigh(rows: csr_array, weights: Floats) -> csr_array:
    """Weigh each column, then bring each row to unit length."""
    values = rows.data * weights[rows.indices]
    return scale_rows(with_values(rows, values), 1 / np.sqrt(row_sums(rows, values * values) + TINY))


def exclusivity(uses: Floats, pairs: Floats, texts_using: Floats) -> Floats:
    """For each term, the chance that two texts with it share a topic. It starts from one half.

    `uses` and `pairs` are the sums over the topics of the term's uses and of their squares.
    "Killed" and "Calgary" can be equally rare, but only one of them says which story a post tells.
    """
    together = (np.maximum(pairs - uses, 0) + 2) / (texts_using * (texts_using - 1) + 4)
    return np.asarray(together + 0.01, np.float32)


def cosines(first: csr_array, second: csr_array, weights: Floats) -> Floats:
    """Between each row of the first and each of the second, with the columns weighed."""
    return np.asarray((weigh(first, weights) @ weigh(second, weights).T).toarray(), np.float32)


def first_of_each(groups: NDArray[np.integer], count: int) -> NDArray[np.intp]:
    """The places of each group's first `count` members."""
    order = np.argsort(groups.astype(np.uint16), kind="stable")  # A radix sort.
    sizes = np.bincount(groups)
    return order[np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes) < count]
