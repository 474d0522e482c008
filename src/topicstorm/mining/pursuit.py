"""Complexity pursuit (Hyvärinen, 2001), for chat: lines too short to mine, whose topics come and go in time.

It seeks directions in which the stream is simplest to code: easy to predict from a moment ago, and sparse.
"""

from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from topicstorm.mining.corpus import Corpus, TimedTopics
from topicstorm.settings import Task
from topicstorm.spans import window_end

PIECE_CHARACTERS = 750
LEAST_PIECES = 40  # A short stream is cut finer.
DIMENSIONS = 50
TOPICS = 10
TOPIC_TERMS = 30
ACTIVITY_STEPS = 96
MAX_ROUNDS = 500
SETTLED = 1e-7

Matrix = NDArray[np.float64]


def pursue(series: Matrix, count: int, *, deflation: bool = False, autoregression: bool = True) -> Matrix:
    """`count` orthonormal directions, as columns. `series` is whitened, with a row for each moment.

    Deflation finds them one by one. Without the autoregression, this is independent component analysis.
    """
    dimensions = series.shape[1]
    if not deflation:
        return _descend(series, np.eye(dimensions, count), autoregression)
    found, rest = [], np.eye(dimensions)
    for _ in range(count):
        direction = _descend(series @ rest, np.eye(rest.shape[1], 1), autoregression)
        found.append(rest @ direction)
        rest = rest @ np.linalg.svd(direction)[0][:, 1:]
    return np.hstack(found)


def _descend(series: Matrix, directions: Matrix, autoregression: bool) -> Matrix:
    """Gradient steps on the mean log cosh of each direction's residual."""
    now, before = series[1:], series[:-1]
    for _ in range(MAX_ROUNDS):
        sources = series @ directions
        memory = (sources[1:] * sources[:-1]).mean(axis=0) * autoregression
        slopes = np.tanh(sources[1:] - memory * sources[:-1])
        gradient = (now.T @ slopes - memory * (before.T @ slopes)) / len(now)
        left, _, right = np.linalg.svd(directions - gradient, full_matrices=False)
        earlier, directions = directions, left @ right
        if (1 - abs((earlier * directions).sum(axis=0))).max() < SETTLED:
            break
    return directions


def cut_pieces(posts: pl.DataFrame) -> csr_array:
    """A row for each piece of the stream, in order, with 1 for its posts. Each overlaps the next by half."""
    order = posts.select(pl.arg_sort_by("time", pl.col("id").str.len_bytes(), "id")).to_series().to_numpy()
    lengths = posts["text"].str.len_chars().to_numpy()[order]
    half = min(PIECE_CHARACTERS // 2, int(lengths.sum()) // LEAST_PIECES + 1)
    lengths = np.minimum(lengths, half)  # So that a long post leaves no piece empty.
    halves = ((np.cumsum(lengths) - lengths) // half).astype(np.int64)
    halved = csr_array((np.ones(len(order)), (halves, order)))
    return halved[1:] + halved[:-1]


def mine(task: Task, corpus: Corpus, *, deflation: bool = False, autoregression: bool = True) -> TimedTopics:
    from sklearn.utils.extmath import randomized_svd

    pieces = cut_pieces(corpus.posts)
    counts = pieces @ corpus.counts
    # Rare terms tell more, and a tenth use adds less than a second.
    weighted = counts.log1p().multiply(corpus.idf).tocsr()
    count = task.topics or min(TOPICS, max(2, pieces.shape[0] // 10))
    dimensions = min(max(count, min(DIMENSIONS, pieces.shape[0] // 5)) + 1, *weighted.shape)
    left, values, _ = randomized_svd(weighted, dimensions, random_state=0)
    reduced = left * values
    whitened, spread, _ = np.linalg.svd(reduced - reduced.mean(axis=0), full_matrices=False)
    series = whitened[:, spread > 1e-6 * values[0]] * np.sqrt(len(whitened))
    if not (count := min(count, series.shape[1])):  # Every piece is alike: one topic, always as active.
        return TimedTopics(corpus.counts.sum(axis=0)[None], np.zeros((1, ACTIVITY_STEPS), np.float32))
    sources = series @ pursue(series, count, deflation=deflation, autoregression=autoregression)
    sources *= np.where((sources**3).sum(axis=0) < 0, -1, 1)  # A topic is active in bursts, not in lulls.

    projections = (weighted.T @ sources).T
    cut = np.sort(projections, axis=1)[:, -min(TOPIC_TERMS, projections.shape[1])]
    # As a miner must answer: the uses of each of its terms that the topic accounts for, where it is active.
    uses = (counts.T @ sources).T * np.maximum(sources, 0).sum(axis=0)[:, None] / (2 * len(sources))
    topics = np.where(projections >= cut[:, None], np.maximum(uses, 0), 0)
    return TimedTopics(topics.astype(np.float32), _activity(task, corpus.posts, pieces, sources))


def _activity(task: Task, posts: pl.DataFrame, pieces: csr_array, sources: Matrix) -> NDArray[np.float32]:
    """Each source's mean in equal steps through the window. Where nobody speaks, it is at rest."""
    start = posts["window"][0]
    elapsed = (posts["time"].to_numpy() - 1000 * start) / (1000 * (window_end(task, start) - start))
    steps = np.clip((elapsed * ACTIVITY_STEPS).astype(np.int64), 0, ACTIVITY_STEPS - 1)
    members = csr_array((np.ones(len(steps)), (steps, np.arange(len(steps)))), (ACTIVITY_STEPS, len(steps)))
    weights = members @ pieces.T
    totals = weights.sum(axis=1)[:, None]
    means = np.where(totals > 0, weights @ sources / np.maximum(totals, 1), np.median(sources, axis=0))
    return means.T.astype(np.float32)


mine_by_deflation = partial(mine, deflation=True)
mine_independent = partial(mine, autoregression=False)
