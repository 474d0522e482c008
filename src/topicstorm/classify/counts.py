"""What Naive Bayes remembers: counts of terms by class, over a vocabulary that grows and forgets."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from topicstorm.classify.classes import Indices
from topicstorm.classify.features import Keys, locate

Floats = NDArray[np.float32]

MAX_TERMS = 150_000
MAX_CELLS = 12_000_000  # Terms times classes, so that many classes get a smaller vocabulary.
TAUGHT_HALF_LIFE = 50_000  # Posts with a label or a seed: a stream without them wipes out nothing.
READ_HALF_LIFE = 50_000  # Posts of any kind.
_FADES_PER_HALF_LIFE = 20

# A term has two counts in each class: its weight, and the learned posts that use it.
WEIGHT, USES = 0, 1
# A class has their totals, and counts of its posts: taught, labelled among those, and pseudo-labelled.
TAUGHT, LABELLED, PSEUDO_LABELLED = 2, 3, 4
# Its prior is a weighted mean of estimates, kept as a sum and a weight so that lessons add up.
PRIOR_SUM, PRIOR_WEIGHT = 5, 6
PSEUDO_LABEL_USES = 0.15  # What a pseudo-labelled post counts for among USES.


class Counts(Struct):
    """A sparse addition to a table, or all of one."""

    keys: Keys
    frequencies: Floats  # For each term, the posts that use it, taught or not.
    read: float  # Those posts.
    terms: NDArray[np.int32]  # Each cell's index into `keys`,
    classes: NDArray[np.int16]
    cells: Floats  # and its WEIGHT and USES.
    totals: NDArray[np.float64]  # WEIGHT to PRIOR_WEIGHT, by class.
    keep: float = 1.0  # The share of earlier counts that outlasts a drift.


class TableState(Struct):
    counts: Counts
    unfaded: tuple[float, float]


class Table:
    def __init__(self, state: TableState | None, *, forgets: bool) -> None:
        self._forgets = forgets
        self.keys: Keys = np.empty(0, np.uint64)  # Ascending,
        self._rows = np.empty(0, np.int32)  # with the row of each. Rows are in order of arrival.
        self._frequencies: Floats = np.empty(0, np.float32)
        self._cells: Floats = np.empty((2, 0, 0), np.float32)
        self.totals = np.zeros((PRIOR_WEIGHT + 1, 0))
        self.read = 0.0
        self._unfaded = (0.0, 0.0)  # Posts taught and read since their counts last faded.
        if state:
            self.widen(state.counts.totals.shape[1])
            self._add(state.counts, np.arange(state.counts.totals.shape[1]))
            self._unfaded = state.unfaded

    def widen(self, classes: int) -> None:
        if (more := classes - self.totals.shape[1]) > 0:
            self.totals = np.pad(self.totals, ((0, 0), (0, more)))
            if len(self.keys) > self._limit():
                self._evict()
            if classes > self._cells.shape[2]:
                self._resize(len(self.keys), classes + classes // 8)

    def gather(self, keys: Keys) -> tuple[Floats, Floats]:
        """Copies of these terms' cells (WEIGHT and USES, by term, by class) and frequencies."""
        width = self.totals.shape[1]
        if not len(self.keys):
            return np.zeros((2, len(keys), width), np.float32), np.zeros(len(keys), np.float32)
        places, known = locate(self.keys, keys)
        rows = np.where(known, self._rows.take(places, mode="clip"), -1)  # The last row is always empty.
        return np.ascontiguousarray(self._cells.take(rows, 1)[:, :, :width]), self._frequencies[rows]

    def absorb(self, counts: Counts, classes: Indices) -> None:
        """`classes` gives this table's class for each of those in `counts`."""
        self._fade(counts.keep)
        self._add(counts, classes)
        if self._forgets:
            taught, read = (
                self._unfaded[0] + float(counts.totals[TAUGHT].sum()),
                self._unfaded[1] + counts.read,
            )
            if taught * _FADES_PER_HALF_LIFE >= TAUGHT_HALF_LIFE:
                self._fade(0.5 ** (taught / TAUGHT_HALF_LIFE))
                taught = 0.0
            if read * _FADES_PER_HALF_LIFE >= READ_HALF_LIFE:
                self._frequencies *= np.float32(keep := 0.5 ** (read / READ_HALF_LIFE))
                self.read, read = self.read * keep, 0.0
            self._unfaded = taught, read
        if len(self.keys) > self._limit():
            self._evict()

    def unlearn(self, keys: Keys, label: int) -> None:
        """Forget that these terms mean a class, and all that classes without labels learned from seeds."""
        places, known = locate(self.keys, keys)
        self._cells[:, self._rows[places[known]], label] = 0
        unlabelled = np.flatnonzero(self.totals[LABELLED] == 0)
        self._cells[:, :, unlabelled] = self.totals[:, unlabelled] = 0

    def state(self) -> TableState:
        cells = self._cells.take(self._rows, 1)
        terms, classes = np.nonzero(cells[WEIGHT])
        counts = Counts(
            self.keys,
            self._frequencies[self._rows],
            self.read,
            terms.astype(np.int32),
            classes.astype(np.int16),
            cells[:, terms, classes],
            self.totals.copy(),
        )
        return TableState(counts, self._unfaded)

    def _limit(self) -> int:
        return min(MAX_TERMS, MAX_CELLS // max(self.totals.shape[1], 1))

    def _add(self, counts: Counts, classes: Indices) -> None:
        rows = self._admit(counts.keys)
        self._frequencies[rows] += counts.frequencies
        self.read += counts.read
        columns, theirs = classes[counts.classes], classes[: counts.totals.shape[1]]
        fits = columns >= 0
        places = (rows[counts.terms] * self._cells.shape[2] + columns)[fits]
        for table, cells in zip(self._cells, counts.cells, strict=True):
            np.add.at(table.ravel(), places, cells[fits])
        self.totals[:, theirs[theirs >= 0]] += counts.totals[:, theirs >= 0]

    def _admit(self, keys: Keys) -> NDArray[np.int32]:
        places, known = locate(self.keys, keys)
        rows = np.empty(len(keys), np.int32)
        rows[known] = self._rows[places[known]]
        if len(new := np.flatnonzero(~known)):
            size = len(self.keys) + len(new)
            if size >= len(self._frequencies):
                self._resize(size + min(size, self._limit()) // 4, self._cells.shape[2])
            rows[new] = np.arange(len(self.keys), size)
            self.keys = np.insert(self.keys, places[new], keys[new])
            self._rows = np.insert(self._rows, places[new], rows[new])
        return rows

    def _resize(self, rows: int, columns: int) -> None:
        size, cells, frequencies = len(self.keys), self._cells, self._frequencies
        self._cells = np.zeros((2, rows + 1, columns), np.float32)
        self._frequencies = np.zeros(rows + 1, np.float32)
        self._cells[:, :size, : cells.shape[2]] = cells[:, :size]
        self._frequencies[:size] = frequencies[:size]

    def _fade(self, keep: float) -> None:
        if keep < 1:
            self._cells *= np.float32(keep)
            self._cells[self._cells < 1e-20] = 0  # Arithmetic on subnormal numbers is slow.
            self.totals *= keep

    def _evict(self) -> None:
        """Keep the two thirds of the vocabulary that taught most, or else were commonest."""
        size, width = self._limit() * 2 // 3, self.totals.shape[1]
        taught = self._cells[USES, :, :width].sum(1, dtype=np.float64)[self._rows]
        common = self._frequencies[self._rows]
        worth = taught + common / (common + 10.0)  # Untaught posts, however many, displace little.
        kept = np.sort(np.argpartition(-worth, size)[:size])
        rows = self._rows[kept]
        for table in (*self._cells, self._frequencies):
            table[:size] = table[rows]
            table[size:] = 0
        self.keys, self._rows = self.keys[kept], np.arange(size, dtype=np.int32)
