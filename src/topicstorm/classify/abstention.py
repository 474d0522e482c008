"""When to give no class: a post has far less evidence for its class than the class's members have."""

from typing import NamedTuple

import numpy as np

from topicstorm.classify.classes import Indices, Reals

BINS = 24

_AMPLE_EVIDENCE = 0.35  # A post with this much is never turned away.
_TYPICAL = 0.75  # Taught posts above this quantile stand for those that surely belong to a class.
# Turning away a post that belongs is this much worse than keeping one that does not.
_COST_OF_ABSTAINING = 3.0
_COST_OF_NOT_LEARNING = 1.5
# Seeds pick out the most typical members of a broad class, so the rest always look weaker. No post is turned
# away unless weak posts are this many times commoner among the others, with this share of them to spare.
_CLEAR_RATIO, _CLEAR_SHARE = 2.0, 0.1
_LEAST_GAIN = 0.05  # Fewer strays than this share may be no more than the ways in which seeded posts differ.


class Cutoffs(NamedTuple):
    """The least bin of evidence with which an untaught post is answered, and with which it is learned."""

    answer: int
    learn: int
    strays: bool  # Many posts are clearly about something else.


def find_cutoffs(histograms: Reals) -> Cutoffs:
    """From histograms of the evidence in recent taught posts, and in the others.

    Taught posts show how much evidence a member of a class has. Where far more of the other posts have
    little than members could account for, those are about something else. Where the two are alike,
    as when every post has a class, none is turned away.
    """
    taught, others = histograms.cumsum(1)
    if min(taught[-1], others[-1]) < 10:
        return Cutoffs(answer=0, learn=BINS, strays=False)
    below = max(int(np.searchsorted(taught, taught[-1] * _TYPICAL)) - 1, 0)
    strong_taught, strong_others = (1 - (sums[below] - 1) / sums[-1] for sums in (taught, others))
    members = min(strong_others / strong_taught, 1) * (taught + np.sqrt(taught + 1)) / taught[-1]

    def cutoff(cost: float) -> int:
        gain = (others / others[-1] - cost * members)[:-1]
        return int(gain.argmax()) + 1 if gain.max() > _LEAST_GAIN else 0

    strays = bool((others / others[-1] - _CLEAR_RATIO * taught / taught[-1]).max() > _CLEAR_SHARE)
    return Cutoffs(cutoff(_COST_OF_ABSTAINING) if strays else 0, cutoff(_COST_OF_NOT_LEARNING), strays)


def evidence_bins(evidence: Reals) -> Indices:
    """Steps of a factor of 1.4. The top bin is for ample evidence."""
    steps = 2 * np.log2(np.maximum(evidence, 1e-9) / _AMPLE_EVIDENCE) + BINS - 1
    return np.asarray(np.minimum(np.maximum(steps, 0), BINS - 1), np.intp)
