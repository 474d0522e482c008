"""Naive Bayes over one batch: predict a few posts, learn from them, and go on to the next few."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicstorm.classify.calibration import Calibration
from topicstorm.classify.classes import NO_CLASS, Flags, Indices
from topicstorm.classify.counts import (
    LABELLED,
    PSEUDO_LABEL_USES,
    PSEUDO_LABELLED,
    TAUGHT,
    USES,
    WEIGHT,
    Counts,
    Floats,
    Table,
)
from topicstorm.classify.features import Features, Keys, locate
from topicstorm.core.arrays import ranks

MAX_STEP = 2500
_STEP_GROWTH = 12  # A step adds up to a twelfth to what has been taught.


@dataclass
class Batch:
    """A batch, and what is known of its classes."""

    features: Features
    labels: Indices
    targets: Indices  # The label, or else the class of a post's seeds and hybrid hashtags.
    seeded: Flags  # The target is not a label.
    unique: Flags  # No earlier post of the batch has this text and label,
    fresh: Flags  # nor has a recent one.


@dataclass
class PseudoCounts:
    """What holds whatever has been learned: the terms of seeds and of corrected posts."""

    keys: Keys
    classes: Indices
    weights: Floats
    seed_terms: Keys  # The terms that make a post seeded, and so prove nothing about it.


@dataclass
class Step:
    """Some posts of a batch."""

    posts: slice
    terms: Indices  # The batch's terms that they use.
    uses: sparse.csr_array  # Posts by those terms.


class Learner(ABC):
    """Works on a copy of the counts of the batch's terms, and leaves the model as it was."""

    def __init__(
        self, table: Table, calibration: Calibration, pseudo_counts: PseudoCounts, batch: Batch
    ) -> None:
        self.batch, self.features = batch, batch.features
        self.calibration = calibration.fork()
        self.cells, self.frequencies = table.gather(self.features.keys)
        self.totals, self.read = table.totals.copy(), table.read
        self.width = self.totals.shape[1]
        places, used = locate(self.features.keys, pseudo_counts.keys)
        self._pseudo_counts = (
            places[used] * self.width + pseudo_counts.classes[used],
            pseudo_counts.weights[used],
        )
        np.add.at(self.cells[WEIGHT].ravel(), *self._pseudo_counts)
        self._has_pseudo_counts = (
            np.bincount(pseudo_counts.classes[pseudo_counts.classes >= 0], minlength=self.width) > 0
        )

        count = len(batch.labels)
        self.answers = np.full(count, NO_CLASS)
        self.confidence = np.zeros(count, np.float32)
        self.alarms: list[int] = []
        self._learned_as = np.zeros(count, np.intp)
        self._amounts = np.zeros((2, count), np.float32)  # What each post added to its terms' two counts.
        self._gained = np.zeros_like(self.totals)
        self._keep = 1.0
        self._settled = self.totals[TAUGHT].sum()  # Posts taught since the start, or the last drift.
        self._scratch = np.empty(len(self.features.keys), np.int32)

    def run(self) -> None:
        targets = np.where(self.batch.unique, self.batch.targets, NO_CLASS)
        teachers = np.flatnonzero(targets >= 0)
        classes = targets[teachers]
        # A step ends once a class has doubled, so that a new one is learned from its first post.
        doubles = (
            np.frexp(np.floor(self.totals[TAUGHT])[classes] + ranks(classes.astype(np.int16)) + 1)[0] == 0.5
        )
        doublings = np.append(teachers[doubles], len(targets))
        teachers = np.append(teachers, len(targets))
        start = 0
        while start < len(targets):
            quota = int(np.searchsorted(teachers, start)) + int(self._settled) // _STEP_GROWTH
            last = min(teachers[min(quota, len(teachers) - 1)], doublings[np.searchsorted(doublings, start)])
            start = self.advance(self._step(start, min(last + 1, start + MAX_STEP, len(targets))))

    @abstractmethod
    def advance(self, step: Step) -> int:
        """Answer and then learn the step's posts, or just its first ones. Returns where it stopped."""

    def counts(self, read: Flags) -> Counts:
        """All that the batch added. `read` marks the posts that count towards terms' frequencies."""
        rows, columns = self.features.rows, self.features.columns
        frequencies = np.bincount(columns, read.take(rows), len(self.features.keys)).astype(np.float32)
        places = columns * self.width + self._learned_as.take(rows)
        added = np.zeros((2, len(frequencies) * self.width), np.float32)
        for cells, amounts in zip(added, self._amounts, strict=True):
            np.add.at(cells, places, amounts.take(rows))
        filled = np.flatnonzero(added[WEIGHT] > 0)
        terms, classes = np.divmod(filled.astype(np.int32), self.width)
        wanted = frequencies > 0
        wanted[terms] = True
        return Counts(
            self.features.keys[wanted],
            frequencies[wanted],
            float(read.sum()),
            (np.cumsum(wanted, dtype=np.int32) - 1)[terms],
            classes.astype(np.int16),
            added.take(filled, 1),
            self._gained,
            self._keep,
        )

    def entries(self, posts: slice) -> slice:
        return slice(self.features.offsets[posts.start], self.features.offsets[posts.stop])

    def live(self) -> Flags:
        """The classes that can be given: not those whose first label is still to come."""
        live: Flags = self._has_pseudo_counts | (self.totals[TAUGHT] > 0)
        return live

    def learn(self, posts: slice, classes: Indices, weights: Floats, taught: Flags) -> None:
        """A post with a weight that is not `taught` is pseudo-labelled."""
        classes = self._learned_as[posts] = np.maximum(classes, 0)
        self._amounts[WEIGHT, posts], self._amounts[USES, posts] = (
            weights,
            np.maximum(taught, (weights > 0) * PSEUDO_LABEL_USES),
        )
        entries = self.entries(posts)
        rows = self.features.rows[entries]
        places = self.features.columns[entries] * self.width + self._learned_as.take(rows)
        for cells, amounts in zip(self.cells, self._amounts, strict=True):
            np.add.at(cells.ravel(), places, amounts.take(rows))
        lengths = np.diff(self.features.offsets[posts.start : posts.stop + 1])
        gains = {
            WEIGHT: weights * lengths,
            USES: self._amounts[USES, posts] * lengths,
            TAUGHT: taught,
            LABELLED: taught & ~self.batch.seeded[posts],
            PSEUDO_LABELLED: ~taught & (weights > 0),
        }
        for row, gain in gains.items():
            self.gain(row, np.bincount(classes, gain, self.width))
        self._settled += np.count_nonzero(taught)

    def gain(self, row: int, amounts: NDArray[np.number]) -> None:
        """Add to one of each class's totals."""
        self.totals[row] += amounts
        self._gained[row] += amounts

    def forget(self, keep: float) -> None:
        for counts in (self.cells, self.totals, self._gained, self._amounts):
            counts *= keep
        np.add.at(self.cells[WEIGHT].ravel(), self._pseudo_counts[0], self._pseudo_counts[1] * (1 - keep))
        self._keep *= keep
        self._settled = 20 * _STEP_GROWTH

    def _step(self, start: int, stop: int) -> Step:
        columns = self.features.columns[self.entries(slice(start, stop))].astype(np.intp)
        positions = np.arange(len(columns), dtype=np.int32)
        self._scratch[columns] = positions
        terms = columns[self._scratch.take(columns) == positions]
        self._scratch[terms] = positions[: len(terms)]
        offsets = self.features.offsets[start : stop + 1]
        uses = (np.ones(len(columns), np.float32), self._scratch.take(columns), offsets - offsets[0])
        return Step(slice(start, stop), terms, sparse.csr_array(uses, (stop - start, len(terms))))


def softmax(scores: NDArray[np.floating]) -> NDArray[np.floating]:
    """Of scores by class, by post."""
    odds = np.exp(np.maximum(scores - scores.max(0), -50))
    odds /= odds.sum(0)
    return odds  # type: ignore[no-any-return]
