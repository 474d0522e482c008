"""Multinomial Naive Bayes as published: Laplace smoothing, and every use of a term counted for good."""

import numpy as np

from topicstorm.classify.calibration import Calibration
from topicstorm.classify.classes import Flags
from topicstorm.classify.counts import TAUGHT, WEIGHT, Counts, Table
from topicstorm.classify.features import locate
from topicstorm.classify.learner import Batch, Learner, PseudoCounts, Step, softmax


class MultinomialLearner(Learner):
    def __init__(
        self, table: Table, calibration: Calibration, pseudo_counts: PseudoCounts, batch: Batch
    ) -> None:
        super().__init__(table, calibration, pseudo_counts, batch)
        self._known = locate(table.keys, self.features.keys)[1]
        self._other_terms = len(table.keys) - np.count_nonzero(self._known)

    def advance(self, step: Step) -> int:
        if self.totals[TAUGHT].any():
            vocabulary = max(self._other_terms + np.count_nonzero(self._known), 1)
            counts = self.cells[WEIGHT].take(step.terms, 0)
            likelihoods = np.log((counts + 1) / (self.totals[WEIGHT] + vocabulary))
            with np.errstate(divide="ignore"):
                probabilities = softmax((step.uses @ likelihoods + np.log(self.totals[TAUGHT])).T)
            self.answers[step.posts] = probabilities.argmax(0)
            self.confidence[step.posts] = probabilities.max(0)
        targets = self.batch.targets[step.posts]
        taught = targets >= 0
        self.learn(step.posts, targets, taught.astype(np.float32), taught)
        entries = self.entries(step.posts)
        self._known[self.features.columns[entries][self.batch.targets[self.features.rows[entries]] >= 0]] = (
            True
        )
        return int(step.posts.stop)

    def counts(self, read: Flags) -> Counts:
        return super().counts(np.zeros_like(read))  # The vocabulary is that of the taught posts alone.
