"""What a model has learned about its own answers: how far to trust them, and when to give none."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from topicstorm.classify.classes import Indices

Reals = NDArray[np.floating]
Flags = NDArray[np.bool_]

_BINS = 24
# Histograms: the evidence in taught posts and in the others; answers checked and right, by probability.
_TAUGHT, _OTHERS, _CHECKED, _RIGHT = range(4)
_CHECKED_HALF_LIFE = 2000
_PRIOR_CHECKS = 5

_AMPLE_EVIDENCE = 0.35  # A post with this much is never turned away.
_TYPICAL = 0.75  # Taught posts above this quantile stand for those that surely belong to a class.
_COST_OF_SILENCE = 3.0  # Turning away a post that belongs is this much worse than keeping one that does not.
_COST_OF_NOT_LEARNING = 1.5
# Seeds pick out the most typical members of a broad class, so the rest always look weaker. No post is turned
# away unless weak posts are this many times commoner among the others, with this share of them to spare.
_CLEAR_RATIO, _CLEAR_SHARE = 2.0, 0.1
_LEAST_GAIN = 0.05  # Fewer strays than this share may be no more than the ways in which seeded posts differ.

_DRIFT_RATIO = 0.75  # A drift is a fall to this share of the expected accuracy,
_DRIFT_LOG_ODDS = 20.0  # shown with this much certainty.


class Judgement(Struct):
    """Histograms that fade. As part of a lesson, `keep` is the share of earlier counts that remains."""

    histograms: NDArray[np.float64]
    keep: NDArray[np.float64]
    surprise: float = 0.0  # Page's cumulative sum of the log odds of a drift.

    @classmethod
    def blank(cls) -> "Judgement":
        return cls(np.zeros((4, _BINS)), np.ones((4, 1)))

    def fork(self) -> "Judgement":
        return Judgement(self.histograms.copy(), np.ones((4, 1)), self.surprise)

    def since(self, parent: "Judgement") -> "Judgement":
        return Judgement(self.histograms - parent.histograms * self.keep, self.keep, self.surprise)

    def absorb(self, change: "Judgement") -> None:
        self.histograms = self.histograms * change.keep + change.histograms
        self.surprise = change.surprise

    def _count(self, row: int, bins: Indices, half_life: float, weights: Reals | None = None) -> None:
        self._fade(row, 0.5 ** (len(bins) / half_life))
        self.histograms[row] += np.bincount(bins, weights, _BINS)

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
        bins = _evidence_bins(evidence)
        self._count(_TAUGHT, bins[taught], min(max(ages[0] / 3, 40), 2000))
        self._count(_OTHERS, bins[~taught], min(max(ages[1] / 3, 300), 5000))

    def relevance(self, evidence: Reals) -> tuple[Flags, Flags]:
        """Which untaught posts may belong to a class, and which are safe to learn from.

        Taught posts show how much evidence a member of a class has. Where far more of the other posts have
        little than members could account for, those are about something else. Where the two are alike,
        as when every post has a class, none is turned away.
        """
        taught, others = self.histograms[[_TAUGHT, _OTHERS]].cumsum(1)
        if min(taught[-1], others[-1]) < 10:
            return np.ones(len(evidence), bool), np.zeros(len(evidence), bool)
        below = max(int(np.searchsorted(taught, taught[-1] * _TYPICAL)) - 1, 0)
        strong_taught, strong_others = (1 - (sums[below] - 1) / sums[-1] for sums in (taught, others))
        members = min(strong_others / strong_taught, 1) * (taught + np.sqrt(taught + 1)) / taught[-1]
        bins = _evidence_bins(evidence)

        def passes(cost: float) -> Flags:
            gain = (others / others[-1] - cost * members)[:-1]
            return bins > (gain.argmax() if gain.max() > _LEAST_GAIN else -1)

        clear = (others / others[-1] - _CLEAR_RATIO * taught / taught[-1]).max() > _CLEAR_SHARE
        return passes(_COST_OF_SILENCE) | ~clear, passes(_COST_OF_NOT_LEARNING)


def _probability_bins(probabilities: Reals) -> Indices:
    """Even steps of log odds, from 1 in 20 to 150 to 1."""
    bounded = np.minimum(np.maximum(probabilities, 0.05), 0.993)
    return np.asarray((np.log(bounded / (1 - bounded)) + 3) * (_BINS / 8), np.intp)


def _evidence_bins(evidence: Reals) -> Indices:
    """Steps of a factor of 1.4. The top bin is for ample evidence."""
    steps = 2 * np.log2(np.maximum(evidence, 1e-9) / _AMPLE_EVIDENCE) + _BINS - 1
    return np.asarray(np.minimum(np.maximum(steps, 0), _BINS - 1), np.intp)
