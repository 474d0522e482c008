"""The LSTM forecaster of Phan (2020), on autograd. One network serves all topics and trains as it goes."""

from typing import Any

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from topicstorm.insights.history import Floats, History
from topicstorm.insights.pending import AHEAD, HORIZON

LOOKBACK = 14
INPUTS, HIDDEN = 2, 16
GATE_WEIGHTS = (INPUTS + HIDDEN + 1) * 4 * HIDDEN
WEIGHTS = GATE_WEIGHTS + (HIDDEN + 1) * HORIZON
STEPS, BATCH, LEARNING_RATE = 10, 64, 0.01

Doubles = NDArray[np.float64]


def _first_weights() -> Doubles:
    """The last layer starts at 0, where the network forecasts a topic's recent mean."""
    return np.append(np.random.default_rng(0).normal(0, 0.3, GATE_WEIGHTS), np.zeros(WEIGHTS - GATE_WEIGHTS))


class Lstm(Struct, frozen=True, tag=True):
    weights: Doubles = field(default_factory=_first_weights)

    def forecast(self, history: History) -> tuple["Lstm", Floats]:
        """Train on stretches of the past, then forecast each live topic (a row) at each horizon."""
        from autograd import grad
        from autograd.misc.optimizers import adam

        weights = self.weights
        rows, columns = np.nonzero(history.posts[:, :-1] > 0)
        if len(rows):
            random = np.random.default_rng(abs(history.index))
            future = np.pad(history.posts, ((0, 0), (0, HORIZON)), constant_values=np.nan)

            def loss(weights: Doubles, _step: int) -> Any:
                chosen = random.integers(len(rows), size=BATCH)
                inputs, scales = _inputs(history, rows[chosen], columns[chosen])
                outcomes = future[rows[chosen, None], columns[chosen, None] + AHEAD] / scales
                errors = (_network(weights, inputs) - np.nan_to_num(outcomes)) * ~np.isnan(outcomes)
                return ((errors**2 + 0.1) ** 0.5).mean()  # A smooth absolute error.

            weights = adam(grad(loss), weights, num_iters=STEPS, step_size=LEARNING_RATE)
        live = np.arange(history.live)
        inputs, scales = _inputs(history, live, np.full(history.live, len(history.totals) - 1))
        return Lstm(weights), np.maximum(_network(weights, inputs) * scales, 0).astype(np.float32)


def _inputs(history: History, rows: NDArray[np.intp], ends: NDArray[np.intp]) -> tuple[Doubles, Doubles]:
    """A topic's and the stream's posts up to each end, against their means. Also the topic's mean."""
    columns = ends[:, None] + np.arange(1 - LOOKBACK, 1)
    pairs = np.stack([history.posts[rows[:, None], columns], history.totals[columns]], axis=2)
    pairs = np.nan_to_num(pairs.astype(np.float64)) * (columns >= 0)[:, :, None]
    means = np.maximum(pairs.sum(axis=1) / np.maximum((pairs > 0).sum(axis=1), 1), 1)
    return pairs / means[:, None], means[:, :1]


def _network(weights: Any, inputs: Doubles) -> Any:
    import autograd.numpy as differentiable

    gates = weights[:GATE_WEIGHTS].reshape(-1, 4 * HIDDEN)
    ones = np.ones((len(inputs), 1))
    hidden = cell = np.zeros((len(inputs), HIDDEN))
    for step in range(LOOKBACK):
        signals = differentiable.tanh(differentiable.hstack([inputs[:, step], hidden, ones]) @ gates)
        opened = (signals[:, HIDDEN:] + 1) / 2  # The logistic function, by way of tanh.
        cell = opened[:, :HIDDEN] * cell + opened[:, HIDDEN:-HIDDEN] * signals[:, :HIDDEN]
        hidden = opened[:, -HIDDEN:] * differentiable.tanh(cell)
    return 1 + differentiable.hstack([hidden, ones]) @ weights[GATE_WEIGHTS:].reshape(-1, HORIZON)
