"""The default forecaster: a blend of simple forecasts, with weights learned online from all topics at once.

A topic lives for too few windows to fit a model of its own. Together, topics show how much of a volume lasts,
whether growth goes on, and whether the season matters.
"""

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from topicstorm.insights.history import Floats, History
from topicstorm.insights.pending import AHEAD, HORIZON, Pending

RECENT = 12
FADING = 0.6 ** np.arange(RECENT)[::-1]
# An earlier share counts for at most this many times the latest, or a big day would seem to return.
SPIKE = 3
DAMPING = 0.8**AHEAD
MEMORY = 0.97  # Of the evidence, from one window to the next.
PRIOR = np.array([0.7, 0.3, 0, 0.3, 0.2])  # The weights before any evidence,
PRIOR_CASES = 1.0  # and how many cases they count for.
PARTS = len(PRIOR)


class Blend(Struct, frozen=True, tag=True):
    # For each horizon, the sums of a weighted regression of outcomes on the simple forecasts.
    products: NDArray[np.float64] = field(default_factory=lambda: np.zeros((HORIZON, PARTS, PARTS)))
    targets: NDArray[np.float64] = field(default_factory=lambda: np.zeros((HORIZON, PARTS)))
    pending: Pending = field(default_factory=Pending)

    def forecast(self, history: History) -> tuple["Blend", Floats]:
        """Learn from the latest window, then forecast each live topic (a row) at each horizon."""
        products, targets = MEMORY * self.products, MEMORY * self.targets
        if cases := self.pending.due(history):
            simple = cases.figures.astype(np.float64)
            weighted = simple / (simple[:, :1] + 1)  # Or the largest topic would decide for all.
            np.add.at(products, cases.ahead - 1, weighted[:, :, None] * simple[:, None, :])
            np.add.at(targets, cases.ahead - 1, weighted * cases.outcomes[:, None])
        parts = _simple_forecasts(history)
        trust = PRIOR_CASES * (float(history.totals[-1]) / (history.live + 1) + 1)
        weights = [PRIOR]
        for inverse, target in zip(np.linalg.inv(products + trust * np.eye(PARTS)), targets, strict=True):
            # Each horizon leans on the one before it, which has had outcomes for longer.
            weights.append(inverse @ (target + trust * weights[-1]))
        posts = np.maximum(np.einsum("thp,hp->th", parts, np.array(weights[1:])), 0)
        return Blend(products, targets, self.pending.added(history, parts)), posts.astype(np.float32)


def _simple_forecasts(history: History) -> Floats:
    """For each live topic and horizon, what the blend is made of.

    Its recent share of the stream's coming volume; that again, lowered once and twice by how often it has
    been absent; its latest gain in share; and what its own season adds.
    """
    posts = history.posts[: history.live]
    totals = _seasonal(history, history.totals[None])[0]
    seen = np.flatnonzero(~np.isnan(history.totals))[-RECENT:]
    shares, fading = posts[:, seen] / history.totals[seen], FADING[-len(seen) :]
    presence = (shares > 0) * fading
    shares = np.minimum(shares, SPIKE * shares[:, -1:])
    smoothed = (shares * fading).sum(axis=1) / np.maximum(presence.sum(axis=1), 1e-9)
    level = np.outer(smoothed, totals)
    steadiness = (shares > 0).mean(axis=1, keepdims=True)
    growth = np.outer(shares[:, -1] - smoothed, totals)
    own_season = _seasonal(history, np.where(posts > 0, posts, np.nan))
    parts = (level, level * steadiness, level * steadiness**2, growth, own_season - level)
    return np.stack(parts, axis=2).astype(np.float32)


def _seasonal(history: History, series: Floats) -> Floats:
    """The mean of earlier seasons, moved by how far the latest windows lie from theirs."""
    logs, season = np.log1p(series), history.season
    depth = logs.shape[1]
    recent = _mean(logs[:, -RECENT:], FADING)[:, None]
    if season == 1:
        return np.expm1(np.repeat(recent, HORIZON, axis=1))
    ends = np.concatenate([np.arange(depth - RECENT, depth) - season, history.a_season_before(AHEAD)])
    columns = ends[:, None] - season * np.arange(4)
    usual = _mean(np.where(columns >= 0, logs[:, np.maximum(columns, 0)], np.nan), 0.8 ** np.arange(4))
    lift = np.nan_to_num(_mean(logs[:, -RECENT:] - usual[:, :RECENT], FADING))
    ahead = usual[:, RECENT:] + np.outer(lift, (1 + DAMPING) / 2)
    return np.expm1(np.where(np.isnan(ahead), recent, ahead))


def _mean(values: Floats, weights: NDArray[np.floating]) -> Floats:
    """Weighted, along the last axis, without NaN. NaN where there is nothing else."""
    known = ~np.isnan(values)
    total = (known * weights).sum(axis=-1)
    return np.asarray((np.where(known, values, 0) * weights).sum(axis=-1) / np.where(total, total, np.nan))
