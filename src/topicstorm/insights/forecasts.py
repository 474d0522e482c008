"""Forecasts with intervals, and the running score of whichever forecaster makes them."""

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from topicstorm.insights.blend import Blend
from topicstorm.insights.history import Floats, History
from topicstorm.insights.lstm import Lstm
from topicstorm.insights.pending import AHEAD, HORIZON, Cases, Pending
from topicstorm.insights.trends import LEAST_MOVE
from topicstorm.results import Direction, Forecast, ForecastScore

COVERAGE = 0.8
MISSES = np.geomspace(0.01, 10, 120)  # The upper edges of the bins in which misses are counted.
FIRST_REACH = 0.7  # Until there are misses to learn from.
LEAST_CASES = 10
MEMORY = 0.95
DIRECTION_WINDOWS = 7
SCORED_AHEAD = (0, 1, 7, 14)


class Forecasting(Struct, frozen=True):
    forecaster: Blend | Lstm = field(default_factory=Blend)
    pending: Pending = field(default_factory=Pending)
    # For each horizon: the recent misses by size, and the sums behind a ForecastScore.
    misses: NDArray[np.float64] = field(default_factory=lambda: np.zeros((HORIZON, len(MISSES))))
    sums: NDArray[np.float64] = field(default_factory=lambda: np.zeros((HORIZON, 5)))

    def scores(self) -> list[ForecastScore]:
        name = type(self.forecaster).__name__.lower()
        rows = [self.sums.sum(axis=0).tolist(), *self.sums.tolist()]
        return [
            ForecastScore(
                forecaster=name,
                ahead=ahead,
                cases=int(cases),
                error=round(error / cases, 2),
                last_window_error=round(last_window / cases, 2),
                season_ago_error=round(season_ago / cases, 2),
                coverage=round(covered / cases, 3),
            )
            for ahead in SCORED_AHEAD
            for cases, error, last_window, season_ago, covered in [rows[ahead]]
            if cases
        ]


def make_forecasts(state: Forecasting, history: History) -> tuple[Forecasting, list[Forecast]]:
    """Score what was forecast for the latest window of `history`, then forecast from it."""
    misses, sums = MEMORY * state.misses, state.sums.copy()
    if cases := state.pending.due(history):
        _score(cases, misses, sums)
    forecaster, expected = state.forecaster.forecast(history)

    known = history.posts[: history.live]
    last = np.repeat(known[:, -1:], HORIZON, axis=1)
    season_ago = known[:, history.a_season_before(AHEAD)]
    posts = expected.round()
    reach = _reach(misses) * _scale(posts, last)
    low, high = (np.maximum(np.sqrt(posts) + side * reach, 0) ** 2 for side in (-1, 1))
    figures = np.stack(
        [posts, last, np.where(np.isnan(season_ago), last, season_ago), low.round(), high.round()], axis=2
    ).astype(np.float32)

    rows = figures[:, :, [0, 3, 4]].astype(np.int64).transpose(0, 2, 1).tolist()
    forecasts = [
        Forecast(
            topic=topic, direction=forecast_direction(now, row[0]), posts=row[0], low=row[1], high=row[2]
        )
        for topic, now, row in zip(history.ids[: history.live], known[:, -1].tolist(), rows, strict=True)
    ]
    return Forecasting(forecaster, state.pending.added(history, figures), misses, sums), forecasts


def forecast_direction(now: float, coming: list[int]) -> Direction:
    """Whether the next few windows, on average, are further from `now` than chance would take them.

    A forecast often steps to a new level and stays there, so no straight line is asked of it.

    >>> forecast_direction(76, [284, 270, 120, 110, 260, 280, 275]), forecast_direction(4, [6] * 7)
    ('rising', 'fluctuating')
    """
    soon = coming[:DIRECTION_WINDOWS]
    expected = sum(soon) / len(soon)
    mean = (expected + now) / 2
    if abs(expected - now) <= max(LEAST_MOVE * mean, 2 * mean**0.5):
        return "fluctuating"
    return "rising" if expected > now else "falling"


def _scale(posts: Floats, last: Floats) -> Floats:
    """Misses are measured between square roots, in this unit, so that large and small topics compare."""
    return np.asarray((np.maximum(posts, last) + 1) ** 0.25)


def _score(cases: Cases, misses: NDArray[np.float64], sums: NDArray[np.float64]) -> None:
    ahead, figures, outcomes = cases
    posts, last, _, low, high = figures.T
    nearest = outcomes + np.sign(posts - outcomes) / 2  # A bound this near is rounded to the outcome.
    missed = abs(np.sqrt(nearest) - np.sqrt(posts)) / _scale(posts, last)
    np.add.at(misses, (ahead - 1, np.searchsorted(MISSES[:-1], missed)), 1)
    errors = abs(figures[:, :3] - outcomes[:, None])
    covered = (low <= outcomes) & (outcomes <= high)
    np.add.at(sums, ahead - 1, np.column_stack([np.ones(len(ahead)), errors, covered]))


def _reach(misses: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each horizon, the miss that COVERAGE of its forecasts stayed within, or a nearer horizon's."""
    counts = misses.cumsum(axis=1)
    found = MISSES[(counts >= COVERAGE * counts[:, -1:]).argmax(axis=1)]
    nearest_known = np.maximum.accumulate(np.where(counts[:, -1] >= LEAST_CASES, AHEAD, 0))
    return np.concatenate([[FIRST_REACH], found])[nearest_known]
