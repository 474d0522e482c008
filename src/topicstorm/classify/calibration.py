"""A model's record of its own answers, which calibrates its confidence and abstention and shows a drift."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from topicstorm.classify.abstention import BINS, evidence_bins
from topicstorm.classify.classes import Flags, Indices, Reals

# Histograms: the evidence in taught posts and in the others; answers checked and right, by probability.
_TAUGHT, _OTHERS, _CHECKED, _RIGHT = range(4)
_CHECKED_HALF_LIFE = 2000
_PRIOR_CHECKS = 5

_DRIFT_RATIO = 0.75  # A drift is a fall to this share of the expected accuracy,
_DRIFT_LOG_ODDS = 20.0  # shown with this much certainty.


class Calibration(Struct):
    """Histograms that fade. As part of a lesson, `keep` is the share of earlier counts that remains."""

    histograms: NDArray[np.float64]
    keep: NDArray[np.float64]
    surprise: float = 0.0  # Page's cumulative sum of the log odds of a drift.

    @classmethod
    def blank(cls) -> "Calibration":
        return cls(np.zeros((4, BINS)), np.ones((4, 1)))

    def fork(self) -> "Calibration":
        return Calibration(self.histograms.copy(), np.ones((4, 1)), self.surprise)

    def since(self, parent: "Calibration") -> "Calibration":
        return Calibration(self.histograms - parent.histograms * self.keep, self.keep, self.surprise)

    def absorb(self, change: "Calibration") -> None:
        self.histograms = self.histograms * change.keep + change.histograms
        self.surprise = change.surprise

    def _count(self, row: int, bins: Indices, half_life: float, weights: Reals | None = None) -> None:
        self._fade(row, 0.5 ** (len(bins) / half_life))
        self.histograms[row] += np.bincount(bins, weights, BINS)

    def _fade(self, rows: int | slice, keep: float) -> None:
        self.histograms[rows] *= keep
        self.keep[rows] *= keep

    def confidence(self, probabilities: Reals) -> Reals:
        """How often answers with such a probability have lately been right."""
        bins = _probability_bins(probabilities)
        right, checked = self.histograms[_RIGHT].take(bins), self.histograms[_CHECKED].take(bins)
        confidence: Reals = (right + _PRIOR_CHECKS * probabilities) / (checked + _PRIOR_CHECKS)
        return confidence

    def error_rate(self) -> float:
        """Of the answers that were lately checked."""
        return float(1 - self.histograms[_RIGHT].sum() / (self.histograms[_CHECKED].sum() + 1))

    def note_answers(self, probabilities: Reals, right: Flags) -> None:
        bins = _probability_bins(probabilities)
        self._count(_CHECKED, bins, _CHECKED_HALF_LIFE)
        self._count(_RIGHT, bins, _CHECKED_HALF_LIFE, right.astype(float))

    def find_drift(self, confidence: Reals, right: Flags) -> int | None:
        """The first of these answers by which too many have been wrong, given their confidence."""
        if not len(right):
            return None
        expected = np.minimum(confidence, 0.95)
        odds = np.where(right, _DRIFT_RATIO, (1 - _DRIFT_RATIO * expected) / (1 - expected))
        sums = self.surprise + np.cumsum(np.log(odds))
        sums -= np.minimum.accumulate(np.minimum(sums, 0))
        if sums.max() < _DRIFT_LOG_ODDS:
            self.surprise = float(sums[-1])
            return None
        self.surprise = 0.0
        self._fade(slice(_CHECKED, None), 0.25)
        return int(np.argmax(sums >= _DRIFT_LOG_ODDS))

    def note_evidence(self, evidence: Reals, taught: Flags, ages: tuple[float, float]) -> None:
        """`ages` counts the posts taught and read so far: a young model's evidence dates quickly."""
        bins = evidence_bins(evidence)
        self._count(_TAUGHT, bins[taught], min(max(ages[0] / 3, 40), 2000))
        self._count(_OTHERS, bins[~taught], min(max(ages[1] / 3, 300), 5000))

    def evidence_histograms(self) -> Reals:
        return self.histograms[[_TAUGHT, _OTHERS]]


def _probability_bins(probabilities: Reals) -> Indices:
    """Even steps of log odds, from 1 in 20 to 150 to 1."""
    bounded = np.minimum(np.maximum(probabilities, 0.05), 0.993)
    return np.asarray((np.log(bounded / (1 - bounded)) + 3) * (BINS / 8), np.intp)
